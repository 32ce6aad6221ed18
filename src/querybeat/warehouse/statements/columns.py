"""Reads column definitions and PARTITION clauses."""

import re
from collections.abc import Sequence
from dataclasses import replace

from querybeat import limits
from querybeat.engines.protocol import StatementFailed
from querybeat.errors import suggest
from querybeat.model.command import Dialect
from querybeat.sql.quoting import quote_name
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import Field, data_type
from querybeat.warehouse.files.locations import NULL_PARTITION
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.partitions import Term
from querybeat.warehouse.statements.reader import Reader

_TYPES = """
    tinyint smallint int bigint float double decimal string varchar char boolean binary date
    timestamp array map struct
"""
_SYNONYMS = {
    **{"integer": "int", "long": "bigint", "short": "smallint", "byte": "tinyint"},
    **{"numeric": "decimal", "dec": "decimal", "real": "float", "text": "string"},
    **{"varbinary": "binary", "timestamp_ntz": "timestamp"},
}
_KEYS = ("PRIMARY KEY", "FOREIGN KEY", "UNIQUE (", "CHECK (", "CONSTRAINT")
_HINTS = ("ENABLE", "ENFORCED", "NOVALIDATE", "RELY", "NORELY")
_AFTER_DEFAULT = (",", ")", "COMMENT", "NOT NULL", "DISABLE", *_HINTS)
_OPERATORS = ("=", "<>", "!=", "<=", ">=", "<", ">")


def read_columns(reader: Reader) -> list[Field]:
    def column_or_key() -> Field | None:
        if not reader.sees(*_KEYS):
            return read_column(reader)
        _skip_key(reader, ",", ")")
        return None

    return [column for column in reader.bracketed(column_or_key) if column]


def read_column(reader: Reader) -> Field:
    column = Field(reader.word("a column's name"), read_type(reader))
    while True:
        if reader.accept("COMMENT"):
            column = replace(column, comment=reader.string("a comment"))
        elif reader.accept("NOT NULL"):
            column = replace(column, required=not reader.accept("DISABLE"))
        elif reader.accept("DEFAULT"):
            column = replace(column, default=reader.up_to(*_AFTER_DEFAULT).strip())
            hiveql.parse(f"SELECT {column.default}", Dialect.HIVE)
        elif reader.sees("PRIMARY KEY", "UNIQUE", "REFERENCES", "CHECK"):
            _skip_key(reader, ",", ")", "COMMENT")
        elif reader.sees(*_HINTS):
            reader.take()
        else:
            return column


def read_type(reader: Reader, depth: int = 0) -> str:
    limits.check(depth, limits.NESTING, "levels in a type")
    name = reader.word("a type")
    name = _SYNONYMS.get(name, name)
    if name == "uniontype" or reader.sees("WITH LOCAL TIME ZONE"):
        raise unsupported("UNIONTYPE and TIMESTAMP WITH LOCAL TIME ZONE")
    if name not in _TYPES.split():
        raise StatementFailed(f"There is no type '{name}'. {suggest(name, _TYPES.split())}")
    if name in ("array", "map", "struct"):
        reader.expect("<")
        read = _read_member if name == "struct" else read_type
        name += f"<{','.join(reader.several(lambda: read(reader, depth + 1)))}>"
        reader.expect(">")
    elif name in ("decimal", "varchar", "char"):
        sizes = reader.bracketed(reader.number) if reader.sees("(") else []
        if name == "decimal":
            sizes += [10, 0][len(sizes) :]
        name = f"{name}({','.join(map(str, sizes))})" if sizes else "string"
    elif name == "double" and reader.sees("PRECISION"):
        reader.take()
    hiveql.duckdb_type(data_type(name))
    return name


def read_spec(reader: Reader) -> list[Term]:
    """What follows the word PARTITION."""

    def term() -> Term:
        column = reader.word("a partition column")
        operator = reader.accept(*_OPERATORS)
        return Term(column, operator, _read_value(reader) if operator else None)

    return reader.bracketed(term)


def optional_spec(reader: Reader) -> list[Term]:
    return read_spec(reader) if reader.accept("PARTITION") else []


def require_distinct(columns: Sequence[Field]) -> None:
    seen = set()
    for column in columns:
        if column.name in seen:
            raise StatementFailed(f"Two columns are named '{column.name}'. Rename one.")
        seen.add(column.name)


def require_plain_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9_]+", name):
        raise StatementFailed(f"The name '{name}' may hold only the letters a to z, digits and _.")


def _read_member(reader: Reader, depth: int) -> str:
    name = quote_name(reader.word("a field's name"))
    reader.accept(":")
    kind = read_type(reader, depth)
    if reader.accept("COMMENT"):
        reader.string("a comment")
    return f"{name}:{kind}"


def _read_value(reader: Reader) -> str:
    if reader.sees("DATE", "TIMESTAMP"):
        reader.take()
    if reader.sees_string:
        return reader.string()
    sign = reader.sign()
    text = reader.token.text.lower()
    if not re.fullmatch(r"[0-9.]+[lsy]?|true|false|null", text):
        raise reader.unexpected("a constant, such as '2027-01-31' or 12")
    reader.take()
    return NULL_PARTITION if text == "null" else sign + text.rstrip("lsy")


def _skip_key(reader: Reader, *stops: str) -> None:
    """Hive enforces no key, and makes each say so. There is then nothing to keep."""
    if not re.search(r"\b(DISABLE|NOT\s+ENFORCED)\b", reader.up_to(*stops), re.IGNORECASE):
        raise unsupported("enforced keys and CHECK constraints (add DISABLE NOVALIDATE)")
