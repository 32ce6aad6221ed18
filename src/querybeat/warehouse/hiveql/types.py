"""Hive's types and DuckDB's."""

from dataclasses import dataclass, field, replace
from enum import StrEnum

import duckdb
from duckdb.sqltypes import DuckDBPyType
from sqlglot import exp
from sqlglot.expressions import DType

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.refusals import unsupported

MAX_PRECISION = 38
_KNOWN = "type"


class Kind(StrEnum):
    """The values are Hive's names."""

    VOID = "void"
    BOOLEAN = "boolean"
    TINYINT = "tinyint"
    SMALLINT = "smallint"
    INT = "int"
    BIGINT = "bigint"
    DECIMAL = "decimal"
    FLOAT = "float"
    DOUBLE = "double"
    STRING = "string"
    VARCHAR = "varchar"
    CHAR = "char"
    BINARY = "binary"
    DATE = "date"
    TIMESTAMP = "timestamp"
    YEAR_MONTH = "interval_year_month"
    DAY_TIME = "interval_day_time"
    ARRAY = "array"
    MAP = "map"
    STRUCT = "struct"


INTEGER_BITS = {Kind.TINYINT: 8, Kind.SMALLINT: 16, Kind.INT: 32, Kind.BIGINT: 64}
_DUCKDB_NAMES = {
    Kind.VOID: "VARCHAR",
    Kind.INT: "INTEGER",
    Kind.STRING: "VARCHAR",
    Kind.CHAR: "VARCHAR",
    Kind.BINARY: "BLOB",
    Kind.YEAR_MONTH: "INTERVAL",
    Kind.DAY_TIME: "INTERVAL",
}


@dataclass(frozen=True, slots=True)
class Type:
    kind: Kind
    precision: int = 0  # Of a decimal; or the length of a varchar or char.
    scale: int = 0
    parts: tuple["Type", ...] = ()  # The element; the key and the value; or the fields.
    names: tuple[str, ...] = ()  # Of the fields.
    # Of a timestamp WITH LOCAL TIME ZONE. The zone is UTC, so it differs only in its text.
    is_local: bool = field(default=False, compare=False)

    @property
    def is_integer(self) -> bool:
        return self.kind in INTEGER_BITS

    @property
    def is_floating(self) -> bool:
        return self.kind in (Kind.FLOAT, Kind.DOUBLE)

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.is_floating or self.kind is Kind.DECIMAL

    @property
    def is_text(self) -> bool:
        """A CHAR is held without its trailing spaces, and padded only where it is shown."""
        return self.kind in (Kind.STRING, Kind.VARCHAR, Kind.CHAR)

    @property
    def is_time(self) -> bool:
        return self.kind in (Kind.DATE, Kind.TIMESTAMP)

    @property
    def is_interval(self) -> bool:
        return self.kind in (Kind.YEAR_MONTH, Kind.DAY_TIME)

    def unbounded(self) -> "Type":
        """With `string` for varchar and char."""
        return self.with_string_for(Kind.VARCHAR, Kind.CHAR)

    def with_string_for(self, *kinds: Kind) -> "Type":
        """At any depth."""
        if self.kind in kinds:
            return STRING
        if not self.parts:
            return self
        return replace(self, parts=tuple(part.with_string_for(*kinds) for part in self.parts))

    def seen_in(self, dialect: Dialect) -> "Type":
        """Only in Hive does a value keep the length of its varchar or char, or its zone."""
        return self if dialect is Dialect.HIVE else self.unbounded().without_zone()

    def without_zone(self) -> "Type":
        return replace(self, is_local=False, parts=tuple(map(Type.without_zone, self.parts)))

    @property
    def sql(self) -> str:
        """As DuckDB spells it."""
        match self.kind:
            case Kind.DECIMAL:
                return f"DECIMAL({self.precision},{self.scale})"
            case Kind.ARRAY:
                return f"{self.parts[0].sql}[]"
            case Kind.MAP:
                return f"MAP({self.parts[0].sql}, {self.parts[1].sql})"
            case Kind.STRUCT:
                fields = zip(self.names, self.parts, strict=True)
                return f"STRUCT({', '.join(f'{quoted(name)} {part.sql}' for name, part in fields)})"
        return _DUCKDB_NAMES.get(self.kind, self.kind.upper())

    def __str__(self) -> str:
        """As Hive spells it."""
        match self.kind:
            case Kind.DECIMAL:
                return f"decimal({self.precision},{self.scale})"
            case Kind.VARCHAR | Kind.CHAR:
                return f"{self.kind}({self.precision})"
            case Kind.ARRAY | Kind.MAP:
                return f"{self.kind}<{','.join(map(str, self.parts))}>"
            case Kind.STRUCT:
                fields = zip(self.names, self.parts, strict=True)
                return f"struct<{','.join(f'{name}:{part}' for name, part in fields)}>"
        return "timestamp with local time zone" if self.is_local else self.kind.value


VOID = Type(Kind.VOID)
BOOLEAN = Type(Kind.BOOLEAN)
INT = Type(Kind.INT)
BIGINT = Type(Kind.BIGINT)
FLOAT = Type(Kind.FLOAT)
DOUBLE = Type(Kind.DOUBLE)
STRING = Type(Kind.STRING)
BINARY = Type(Kind.BINARY)
DATE = Type(Kind.DATE)
TIMESTAMP = Type(Kind.TIMESTAMP)
YEAR_MONTH = Type(Kind.YEAR_MONTH)
DAY_TIME = Type(Kind.DAY_TIME)


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def decimal(precision: int, scale: int) -> Type:
    """Digits past the 38 that a decimal can hold are taken from before the point."""
    return Type(Kind.DECIMAL, min(precision, MAX_PRECISION), min(scale, MAX_PRECISION))


def varchar(length: int) -> Type:
    return Type(Kind.VARCHAR, length)


def char(length: int) -> Type:
    return Type(Kind.CHAR, length)


def array_of(element: Type) -> Type:
    return Type(Kind.ARRAY, parts=(element,))


def map_of(key: Type, value: Type) -> Type:
    return Type(Kind.MAP, parts=(key, value))


def struct_of(fields: list[tuple[str, Type]]) -> Type:
    names = tuple(name.lower() for name, _ in fields)
    if not names or len(set(names)) < len(names):
        raise StatementFailed("A struct needs one field or more, each with a name of its own.")
    return Type(Kind.STRUCT, parts=tuple(part for _, part in fields), names=names)


_PLAIN = {
    DType.NULL: VOID,
    DType.BOOLEAN: BOOLEAN,
    DType.TINYINT: Type(Kind.TINYINT),
    DType.SMALLINT: Type(Kind.SMALLINT),
    DType.INT: INT,
    DType.BIGINT: BIGINT,
    DType.FLOAT: FLOAT,
    DType.DOUBLE: DOUBLE,
    DType.TEXT: STRING,
    DType.VARCHAR: STRING,
    DType.CHAR: STRING,
    DType.BINARY: BINARY,
    DType.VARBINARY: BINARY,
    DType.DATE: DATE,
    DType.TIMESTAMP: TIMESTAMP,
    DType.TIMESTAMPNTZ: TIMESTAMP,
    DType.TIMESTAMPTZ: TIMESTAMP,
    DType.TIMESTAMPLTZ: Type(Kind.TIMESTAMP, is_local=True),
}


def declared(of: Type) -> exp.DataType:
    """What `type_of` reads as this type, even where no statement could name it."""
    data_type = exp.DataType(this=DType.USERDEFINED, kind=str(of))
    data_type.meta[_KNOWN] = of
    return data_type


def type_of(data_type: exp.DataType) -> Type:
    """The type that a statement names."""
    if isinstance(known := data_type.meta.get(_KNOWN), Type):
        return known
    parts = data_type.expressions
    match data_type.this:
        case DType.DECIMAL:
            return _declared_decimal(data_type)
        case DType.VARCHAR | DType.CHAR | DType.TEXT if parts:
            kind = Kind.CHAR if data_type.this is DType.CHAR else Kind.VARCHAR
            return Type(kind, _sizes(data_type)[0])
        case DType.ARRAY if len(parts) == 1:
            return array_of(type_of(parts[0]))
        case DType.MAP if len(parts) == 2:
            return map_of(type_of(parts[0]), type_of(parts[1]))
        case DType.STRUCT if all(each.args.get("kind") for each in parts):
            return struct_of([(each.name, type_of(each.args["kind"])) for each in parts])
        case DType() as plain if plain in _PLAIN:
            return _PLAIN[plain]
    raise unsupported(f"the type {data_type.sql()}")


def _sizes(data_type: exp.DataType) -> list[int]:
    sizes = [part.name for part in data_type.expressions]
    if not all(size.isdecimal() for size in sizes):
        raise StatementFailed(f"The size in {data_type.sql()} must be a whole number.")
    return [int(size) for size in sizes]


def _declared_decimal(data_type: exp.DataType) -> Type:
    precision, scale, *_ = *(_sizes(data_type) or [10]), 0
    if not 1 <= precision <= MAX_PRECISION or scale > precision:
        raise StatementFailed(
            f"{data_type.sql()} is not a type: the precision is from 1 to {MAX_PRECISION}, "
            "and the scale is at most the precision."
        )
    return decimal(precision, scale)


# DuckDB's types whose name is not Hive's. Those that Hive lacks, such as UUID, are strings.
_FROM_DUCKDB = {
    "null": VOID,
    "integer": INT,
    "utinyint": Type(Kind.SMALLINT),
    "usmallint": INT,
    "uinteger": BIGINT,
    "ubigint": decimal(20, 0),
    "hugeint": decimal(MAX_PRECISION, 0),
    "uhugeint": decimal(MAX_PRECISION, 0),
    "varchar": STRING,
    "blob": BINARY,
    "interval": DAY_TIME,
}


def _from_duckdb(found: DuckDBPyType) -> Type:
    name = found.id.lower()
    if name == "decimal":
        precision, scale = (int(str(size)) for _, size in found.children)
        return decimal(precision, scale)
    if name in ("list", "array", "map", "struct", "tuple"):
        parts = [
            (label or f"col{position}", _from_duckdb(part))
            for position, (label, part) in enumerate(found.children, 1)
            if isinstance(part, DuckDBPyType)
        ]
        if name in ("list", "array"):
            return array_of(parts[0][1])
        return map_of(parts[0][1], parts[1][1]) if name == "map" else struct_of(parts)
    if name.startswith("timestamp"):
        return TIMESTAMP
    if name in list(Kind) and name not in _FROM_DUCKDB:
        return Type(Kind(name))
    return _FROM_DUCKDB.get(name, STRING)


def duckdb_type(data_type: exp.DataType) -> str:
    """The DuckDB type that stores a column of this Hive type."""
    return type_of(data_type).sql


def hive_type(duckdb_type: object) -> str:
    """Hive's name for a DuckDB type, given as a cursor describes it or as text."""
    if not isinstance(duckdb_type, DuckDBPyType):
        duckdb_type = duckdb.sqltype(str(duckdb_type))
    return str(_from_duckdb(duckdb_type))
