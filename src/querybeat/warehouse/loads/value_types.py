"""The warehouse's types as a load sees them, and the types that it gives to new columns."""

from dataclasses import replace
from typing import Any, cast

import duckdb
from duckdb.sqltypes import DuckDBPyType

from querybeat.engines.loading.types import (
    Family,
    Kind,
    TypedColumn,
    ValueType,
    bits_for,
    signed,
    unsigned,
)
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import Field, Table
from querybeat.warehouse.hiveql import types as hive
from querybeat.warehouse.work import Work

_BITS = {"tinyint": 8, "smallint": 16, "integer": 32, "bigint": 64, "hugeint": 128}
_PLAIN = {
    "boolean": Kind.BOOLEAN,
    "float": Kind.FLOAT,
    "double": Kind.DOUBLE,
    "varchar": Kind.TEXT,
    "blob": Kind.BINARY,
    "date": Kind.DATE,
}
_WITH_SECONDS = {
    "timestamp": (Kind.TIMESTAMP, 6),
    "timestamp_s": (Kind.TIMESTAMP, 0),
    "timestamp_ms": (Kind.TIMESTAMP, 3),
    "timestamp_ns": (Kind.TIMESTAMP, 9),
    "timestamp with time zone": (Kind.INSTANT, 6),
    **dict.fromkeys(["time", "time with time zone", "interval"], (Kind.OTHER, 6)),
}
_FOR_KIND = {
    Kind.BOOLEAN: hive.BOOLEAN,
    Kind.FLOAT: hive.FLOAT,
    Kind.DOUBLE: hive.DOUBLE,
    Kind.BINARY: hive.BINARY,
    Kind.DATE: hive.DATE,
    Kind.TIMESTAMP: hive.TIMESTAMP,
    Kind.INSTANT: hive.TIMESTAMP,
}
_INTEGERS = {16: hive.Type(hive.Kind.SMALLINT), 32: hive.INT, 64: hive.BIGINT}
_ANY_DECIMAL = hive.decimal(hive.MAX_PRECISION, 18)


def stored_types(work: Work, table: Table) -> dict[str, DuckDBPyType]:
    """By column. A table of the duckdb dialect can have types that Hive has no name for."""
    names = ", ".join(column.sql for column in table.fields.values())
    types = work.cursor.sql(f"SELECT {names} FROM {table.sql}").types
    return dict(zip(table.fields, types, strict=True))


def columns_of(work: Work, table: Table) -> list[TypedColumn]:
    return [
        TypedColumn(name, value_type(stored, table.fields[name].hive_type))
        for name, stored in stored_types(work, table).items()
    ]


def value_type(stored: DuckDBPyType, declared: hive.Type | None = None) -> ValueType:
    """`declared` adds the lengths of text, which DuckDB does not keep."""
    name = str(declared) if declared else hiveql.hive_type(stored)
    plain = ValueType(Kind.OTHER, str(stored), Family.DUCKDB, has_extremes=True)
    if str(stored) == "JSON":
        return replace(plain, kind=Kind.JSON)
    if stored.id in ("list", "array", "map", "struct"):
        return _nested(stored, declared, replace(plain, name=name))
    if stored.id in _BITS:
        return replace(plain, kind=Kind.INTEGER, name=name, bounds=signed(_BITS[stored.id]))
    if stored.id[0] == "u" and stored.id[1:] in _BITS:
        return replace(plain, kind=Kind.INTEGER, bounds=unsigned(_BITS[stored.id[1:]]))
    if stored.id == "decimal":
        size, scale = (cast(int, value) for _, value in stored.children)
        return ValueType(Kind.DECIMAL, name, Family.DUCKDB, size=size, scale=scale)
    if stored.id in _WITH_SECONDS:
        kind, scale = _WITH_SECONDS[stored.id]
        return replace(plain, kind=kind, name=plain.name.lower(), scale=scale)
    if declared and declared.kind in (hive.Kind.VARCHAR, hive.Kind.CHAR):
        is_padded = declared.kind is hive.Kind.CHAR
        return replace(
            plain, kind=Kind.TEXT, name=name, size=declared.precision, is_padded=is_padded
        )
    return replace(plain, kind=_PLAIN[stored.id], name=name) if stored.id in _PLAIN else plain


def _nested(stored: DuckDBPyType, declared: hive.Type | None, plain: ValueType) -> ValueType:
    children: list[tuple[str, Any]] = (
        stored.children[:1] if stored.id == "array" else stored.children
    )
    known = declared.parts if declared and len(declared.parts) == len(children) else None
    parts = tuple(
        value_type(child, known[place] if known else None)
        for place, (_, child) in enumerate(children)
    )
    if stored.id == "struct":
        fields = tuple(name.lower() for name, _ in children)
        return replace(plain, kind=Kind.STRUCT, parts=parts, fields=fields)
    return replace(plain, kind=Kind.MAP if stored.id == "map" else Kind.ARRAY, parts=parts)


def for_new_column(source: ValueType) -> ValueType:
    declared = _hive_type(source)
    return value_type(duckdb.sqltype(declared.sql), declared)


def field_of(column: TypedColumn) -> Field:
    """For a column that `for_new_column` typed."""
    return Field(column.name, column.type.name)


def _hive_type(source: ValueType) -> hive.Type:
    """What no type of Hive's holds is kept as text."""
    parts = [_hive_type(part) for part in source.parts]
    match source.kind:
        case Kind.INTEGER:
            bits = bits_for(source)
            return _INTEGERS[bits] if bits else hive.decimal(hive.MAX_PRECISION, 0)
        case Kind.DECIMAL:
            if source.size is None or source.scale is None:
                return _ANY_DECIMAL
            scale = max(source.scale, 0)
            size = max(source.size - source.scale, 0) + scale
            return hive.decimal(size, scale) if size <= hive.MAX_PRECISION else hive.STRING
        case Kind.ARRAY if parts:
            return hive.array_of(*parts)
        case Kind.MAP if parts:
            return hive.map_of(*parts)
        case Kind.STRUCT if parts and all(map(str.isidentifier, source.fields)):
            return hive.struct_of(list(zip(source.fields, parts, strict=True)))
    return _FOR_KIND.get(source.kind, hive.STRING)
