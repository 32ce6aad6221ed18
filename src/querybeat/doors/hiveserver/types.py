"""Hive's column types: how each travels in Thrift, and what JDBC calls it."""

import re
from dataclasses import dataclass
from enum import Enum
from typing import Any

from TCLIService import ttypes


class Carrier(Enum):
    """The field of a Thrift column that holds the values."""

    BOOL = "boolVal"
    BYTE = "byteVal"
    I16 = "i16Val"
    I32 = "i32Val"
    I64 = "i64Val"
    DOUBLE = "doubleVal"
    STRING = "stringVal"
    BINARY = "binaryVal"


@dataclass(frozen=True, slots=True)
class Kind:
    name: str
    jdbc_code: int  # From java.sql.Types.
    carrier: Carrier = Carrier.STRING
    size: int | None = None  # The most digits or characters.
    is_number: bool = False
    scale: int | None = None  # The digits after the point, where the kind fixes them.

    @property
    def is_text(self) -> bool:
        return self.name in ("string", "varchar", "char")


KINDS = {
    kind.name: kind
    for kind in (
        Kind("boolean", 16, Carrier.BOOL, 1),
        Kind("tinyint", -6, Carrier.BYTE, 3, is_number=True, scale=0),
        Kind("smallint", 5, Carrier.I16, 5, is_number=True, scale=0),
        Kind("int", 4, Carrier.I32, 10, is_number=True, scale=0),
        Kind("bigint", -5, Carrier.I64, 19, is_number=True, scale=0),
        Kind("float", 6, Carrier.DOUBLE, 7, is_number=True),
        Kind("double", 8, Carrier.DOUBLE, 15, is_number=True),
        Kind("decimal", 3, size=38, is_number=True),
        Kind("string", 12, size=2**31 - 1),
        Kind("varchar", 12, size=65535),
        Kind("char", 1, size=255),
        Kind("date", 91, size=10),
        Kind("timestamp", 93, size=29, scale=9),
        Kind("binary", -2, Carrier.BINARY, 2**31 - 1),
        Kind("array", 2003),
        Kind("map", 2000),
        Kind("struct", 2002),
    )
}
# Results have this, and no table does. Intervals go as strings: impyla cannot read their types.
_RESULT_KINDS = {"null": Kind("null", 0)}
# As the information schemas of other databases spell them.
_SYNONYMS = {
    "integer": "int",
    "real": "float",
    "numeric": "decimal",
    "bytea": "binary",
    "varbinary": "binary",
    "datetime": "timestamp",
    "row": "struct",
    "void": "null",
}
_TYPE = re.compile(r"\s*([a-z]*)\s*(?:\((\d{1,9})(?:,\s*(\d{1,9}))?\))?")
_ANY_DECIMAL_SCALE = 18


@dataclass(frozen=True, slots=True)
class ColumnType:
    kind: Kind
    size: int | None
    scale: int | None

    @classmethod
    def named(cls, text: str) -> "ColumnType":
        """A type that Hive lacks is a string."""
        parts = _TYPE.match(text.lower())
        name, size, scale = parts.groups() if parts else ("", None, None)
        if text == "timestamp with local time zone":  # PyHive would fail on Hive's code for it.
            name = "string"
        name = _SYNONYMS.get(name, name)
        kind = KINDS.get(name) or _RESULT_KINDS.get(name, KINDS["string"])
        if kind.name == "decimal" and size:
            return cls(kind, int(size), int(scale or 0))
        if kind.name == "decimal":
            return cls(kind, kind.size, _ANY_DECIMAL_SCALE)
        return cls(kind, int(size) if size and kind.is_text else kind.size, None)

    def thrift(self) -> Any:
        entry = ttypes.TPrimitiveTypeEntry(
            getattr(ttypes.TTypeId, f"{self.kind.name.upper()}_TYPE")
        )
        if self.kind.name == "decimal":
            entry.typeQualifiers = _qualifiers(precision=self.size, scale=self.scale)
        elif self.kind.name in ("varchar", "char"):
            entry.typeQualifiers = _qualifiers(characterMaximumLength=self.size)
        return ttypes.TTypeDesc([ttypes.TTypeEntry(primitiveEntry=entry)])


def _qualifiers(**numbers: int | None) -> Any:
    return ttypes.TTypeQualifiers(
        {name: ttypes.TTypeQualifierValue(i32Value=number) for name, number in numbers.items()}
    )
