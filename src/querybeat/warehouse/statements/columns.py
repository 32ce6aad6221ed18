"""Reads column definitions and PARTITION clauses."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace

from querybeat import limits
from querybeat.engines.protocol import StatementFailed
from querybeat.errors import suggest
from querybeat.sql.quoting import quote_name
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import Constraint, ConstraintKind, Field, data_type
from querybeat.warehouse.files.locations import NULL_PARTITION
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.partitions import Term
from querybeat.warehouse.statements.constraint_syntax import (
    OF_A_COLUMN,
    OF_A_TABLE,
    read_constraint,
)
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
_OPERATORS = ("=", "<>", "!=", "<=", ">=", "<", ">")


def read_columns(reader: Reader, constraints: list[Constraint]) -> list[Field]:
    """`constraints` gains those that stand among the columns."""

    def column_or_constraint() -> Field | None:
        if not reader.sees(*OF_A_TABLE):
            return read_column(reader, constraints)
        constraints.append(read_constraint(reader))
        return None

    return [column for column in reader.bracketed(column_or_constraint) if column]


def read_column(reader: Reader, constraints: list[Constraint]) -> Field:
    column = Field(reader.word("a column's name"), read_type(reader))
    while True:
        if reader.accept("COMMENT"):
            column = replace(column, comment=reader.string("a comment"))
        elif reader.sees(*OF_A_COLUMN):
            constraints.append(constraint := read_constraint(reader, column.name))
            if constraint.enabled and constraint.kind is ConstraintKind.NOT_NULL:
                column = replace(column, required=True)
            elif constraint.enabled and constraint.kind is ConstraintKind.DEFAULT:
                column = replace(column, default=constraint.text)
        else:
            reader.refuse("GENERATED")
            return column


def read_type(reader: Reader, depth: int = 0) -> str:
    limits.check(depth, limits.NESTING, "levels in a type")
    name = reader.word("a type")
    name = _SYNONYMS.get(name, name)
    if name in ("uniontype", "timestamplocaltz") or reader.sees("WITH LOCAL TIME ZONE"):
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
        reader.refuse("LIKE", within="PARTITION")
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


def require_among(names: Iterable[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise StatementFailed(f"There is no column '{name}'. Known: {', '.join(known)}.")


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
    # Hive would take the number's value, and name the partition `hour = 07` of strings '7'.
    return NULL_PARTITION if text == "null" else sign + text.rstrip("lsy")
