"""PostgreSQL's types as a load sees them, and the types that it gives to new columns."""

from collections.abc import Callable
from dataclasses import replace

from psycopg.pq.abc import PGresult

from querybeat.engines.database.postgres.connection import Connection
from querybeat.engines.database.postgres.rows import text_of
from querybeat.engines.loading.types import (
    NESTED,
    Family,
    Kind,
    TypedColumn,
    ValueType,
    bits_for,
    signed,
)

# A type that an extension or a user made has no name here, since another server may lack it.
_TYPES = """
    SELECT CASE WHEN t.typnamespace = 'pg_catalog'::regnamespace AND t.typtype <> 'p'
                THEN format_type(t.oid, given.modifier) END,
           t.typname, e.typname, format_type(e.oid, given.modifier)
    FROM unnest(ARRAY[{oids}]::oid[], ARRAY[{modifiers}]::int[])
         WITH ORDINALITY AS given(type, modifier, place)
    JOIN pg_type t ON t.oid = given.type
    LEFT JOIN pg_type e ON e.typarray = t.oid
    ORDER BY given.place
"""
_HEADER = 4  # What PostgreSQL adds to the size in a type's modifier.
_MICROSECONDS = 6
_PLAIN = {
    "bool": Kind.BOOLEAN,
    "float4": Kind.FLOAT,
    "float8": Kind.DOUBLE,
    "text": Kind.TEXT,
    "bytea": Kind.BINARY,
    "date": Kind.DATE,
    "json": Kind.JSON,
    "jsonb": Kind.JSON,
}
_BITS = {"int2": 16, "int4": 32, "int8": 64}
_WITH_SECONDS = {
    "timestamp": Kind.TIMESTAMP,
    "timestamptz": Kind.INSTANT,
    **dict.fromkeys(["time", "timetz", "interval"], Kind.OTHER),
}
_CUT_SILENTLY = {"name": 63, "char": 1}


def columns_of(connection: Connection, description: PGresult) -> list[TypedColumn]:
    places = range(description.nfields)
    modifiers = [description.fmod(place) for place in places]
    oids = ", ".join(str(description.ftype(place)) for place in places)
    rows = connection.table(_TYPES.format(oids=oids, modifiers=", ".join(map(str, modifiers))))
    columns = []
    for place, (name, short_name, element, element_name) in zip(places, rows, strict=True):
        if element:
            parts = (_scalar(element, element_name or element, modifiers[place]),)
            of = ValueType(Kind.ARRAY, name or "text[]", Family.POSTGRES, parts=parts)
        else:
            of = _scalar(short_name or "", name or "text", modifiers[place])
        columns.append(TypedColumn(text_of(description.fname(place)), of))
    return columns


def _scalar(short_name: str, name: str, modifier: int) -> ValueType:
    plain = ValueType(_PLAIN.get(short_name, Kind.OTHER), name, Family.POSTGRES, has_extremes=True)
    size = modifier - _HEADER if modifier >= 0 else None
    if short_name in _BITS:
        return replace(plain, kind=Kind.INTEGER, bounds=signed(_BITS[short_name]))
    if short_name == "numeric" and size is not None:
        scale = ((size & 0x7FF) ^ 0x400) - 0x400  # Eleven bits with a sign.
        return replace(plain, kind=Kind.DECIMAL, size=size >> 16, scale=scale)
    if short_name == "numeric":
        return replace(plain, kind=Kind.DECIMAL)
    if short_name == "money":
        return replace(plain, kind=Kind.DECIMAL, size=19, scale=2, has_extremes=False)
    if short_name in ("varchar", "bpchar"):
        return replace(plain, kind=Kind.TEXT, size=size, is_padded=short_name == "bpchar")
    if short_name in _CUT_SILENTLY:
        return replace(plain, kind=Kind.TEXT, size=_CUT_SILENTLY[short_name])
    if short_name in _WITH_SECONDS:
        scale = min(modifier & 0xFFFF, _MICROSECONDS)  # An interval keeps its fields above that.
        return replace(plain, kind=_WITH_SECONDS[short_name], scale=scale)
    return plain


def for_new_column(source: ValueType) -> ValueType:
    if source.family is Family.POSTGRES:
        return source
    if source.kind is Kind.ARRAY and source.parts and source.parts[0].kind not in NESTED:
        element = for_new_column(source.parts[0])
        return ValueType(Kind.ARRAY, f"{element.name}[]", Family.POSTGRES, parts=(element,))
    return _FOR_KIND.get(source.kind, lambda _: _named("text"))(source)


def _named(short_name: str, name: str | None = None) -> ValueType:
    return _scalar(short_name, name or short_name, -1)


def _integer(source: ValueType) -> ValueType:
    names = {16: "smallint", 32: "integer", 64: "bigint"}
    bits = bits_for(source)
    return _named(f"int{bits // 8}", names[bits]) if bits else _named("numeric")


def _decimal(source: ValueType) -> ValueType:
    if source.size is None or source.scale is None:
        return _named("numeric")
    name = f"numeric({source.size},{source.scale})"
    return replace(_named("numeric", name), size=source.size, scale=source.scale)


_FOR_KIND: dict[Kind, Callable[[ValueType], ValueType]] = {
    Kind.BOOLEAN: lambda _: _named("bool", "boolean"),
    Kind.INTEGER: _integer,
    Kind.DECIMAL: _decimal,
    Kind.FLOAT: lambda _: _named("float4", "real"),
    Kind.DOUBLE: lambda _: _named("float8", "double precision"),
    Kind.BINARY: lambda _: _named("bytea"),
    Kind.DATE: lambda _: _named("date"),
    Kind.TIMESTAMP: lambda _: _named("timestamp"),
    Kind.INSTANT: lambda _: _named("timestamptz"),
    **dict.fromkeys([Kind.JSON, *NESTED], lambda _: _named("jsonb")),
}
