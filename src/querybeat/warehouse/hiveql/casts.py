"""Conversions between types. Hive gives NULL for text that it cannot read, and cuts fractions."""

from dataclasses import replace

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import number_casts
from querybeat.warehouse.hiveql.from_text import from_text
from querybeat.warehouse.hiveql.number_casts import low_bits
from querybeat.warehouse.hiveql.to_text import as_text, padded
from querybeat.warehouse.hiveql.types import (
    BOOLEAN,
    DATE,
    INTEGER_BITS,
    STRING,
    TIMESTAMP,
    VOID,
    Kind,
    Type,
)
from querybeat.warehouse.hiveql.values import NULL, Value, fill, listed, text, try_cast, typed

__all__ = ["as_text", "cast", "convert", "low_bits", "padded", "try_cast"]


def cast(value: Value, to: Type, dialect: Dialect) -> Value:
    """What `CAST(value AS to)` gives, and what an INSERT stores."""
    source = value.type
    if dialect is Dialect.HIVE and source.is_time:
        if source.is_local and (to.is_integer or to.is_floating):
            return _nothing(value, to)
        if source == DATE and (to.is_integer or to.is_floating or to == BOOLEAN):
            return _nothing(value, to)
        if to.is_integer or to.is_floating:
            return try_cast(number_casts.whole_seconds(value), to)
    return convert(value, to, dialect)


def _nothing(value: Value, to: Type) -> Value:
    """NULL. The value stays in the SQL, since it may be the aggregate that makes one row."""
    return fill("if($1 IS NULL, NULL, $2)", to, value, typed(NULL, to))


def convert(value: Value, to: Type, dialect: Dialect) -> Value:
    """What an implicit conversion gives."""
    source = value.type
    if source == to:
        return replace(value, type=to)
    if source == VOID:
        return typed(value, to)
    if source.parts or to.parts:
        converted = _nested(value, to, dialect)
    elif to == STRING:
        converted = as_text(value, dialect)
    elif to.is_text:
        converted = _bounded(value if source.is_text else as_text(value, dialect), to)
    elif source.is_text:
        converted = from_text(value, to, dialect)
    else:
        converted = _between_scalars(value, to, dialect)
    if converted is None:
        raise StatementFailed(f"A value of type {source} cannot be converted to {to}.")
    if dialect is Dialect.PRESTO and converted.literal is None and _may_not_fit(source, to):
        failure = f"error('Cannot cast ''' || $1 || ''' to {to}. TRY_CAST would give NULL.')"
        checked = f"CASE WHEN $1 IS NOT NULL THEN coalesce($2, {failure}) END"
        return fill(checked, to, value, converted)
    return converted


def _may_not_fit(source: Type, to: Type) -> bool:
    if source.is_integer and to.is_integer:
        return INTEGER_BITS[source.kind] > INTEGER_BITS[to.kind]
    if source.is_text:
        return _counts(to) or to.is_time
    if source.kind is to.kind is Kind.DECIMAL:
        return source.precision - source.scale > to.precision - to.scale or source.scale > to.scale
    return to.is_integer or to.kind is Kind.DECIMAL


def _bounded(value: Value, to: Type) -> Value:
    source = value.type
    if isinstance(value.literal, str):
        cut = value.literal[: to.precision]
        return replace(text(cut.rstrip(" ") if to.kind is Kind.CHAR else cut), type=to)
    fits = source != STRING and source.precision <= to.precision
    if not fits:
        value = fill(f"left($1, {to.precision})", STRING, value)
    if to.kind is Kind.CHAR and value.type.kind is not Kind.CHAR:
        value = fill("rtrim($1, ' ')", STRING, value)
    return Value(value.sql, to)


def _between_scalars(value: Value, to: Type, dialect: Dialect) -> Value | None:
    source = value.type
    if source.is_time and to.is_time:
        return typed(value, to)
    if source == TIMESTAMP and _counts(to):
        return number_casts.from_timestamp(value, to, dialect)
    if _counts(source) and to == TIMESTAMP:
        return replace(number_casts.to_timestamp(value, dialect), type=to)
    if _counts(source) and _counts(to):
        return number_casts.between_numbers(value, to, dialect)
    return None


def _counts(of: Type) -> bool:
    return of.is_number or of == BOOLEAN


def _nested(value: Value, to: Type, dialect: Dialect) -> Value | None:
    source = value.type
    if source.kind is not to.kind or len(source.parts) != len(to.parts):
        return None
    if to.kind is Kind.ARRAY:
        element = convert(Value("element", source.parts[0]), to.parts[0], dialect)
        converted = f"list_transform({value.sql}, lambda element: {element.sql})"
        return typed(Value(converted, to), to)
    if to.kind is Kind.MAP:
        return _map(value, to, dialect)
    # Fields match by position, where DuckDB would match them by name.
    fields = [
        convert(Value(f"struct_extract(whole, {text(name).sql})", old), new, dialect)
        for name, old, new in zip(source.names, source.parts, to.parts, strict=True)
    ]
    body = f"CASE WHEN whole IS NOT NULL THEN CAST(row({listed(*fields)}) AS {to.sql}) END"
    return Value(f"invoke(lambda whole: {body}, {value.sql})", to)


def _map(value: Value, to: Type, dialect: Dialect) -> Value:
    """An entry goes if its key turns into NULL, or into that of an earlier entry."""
    key, item = (
        convert(Value(f"struct_extract(entry, '{half}')", old), new, dialect)
        for half, old, new in zip(("key", "value"), value.type.parts, to.parts, strict=True)
    )
    pair = f"{{'key': {key.sql}, 'value': {item.sql}}}"
    entries = f"list_transform(map_entries({value.sql}), lambda entry: {pair})"
    if value.type.parts[0] != to.parts[0]:
        keys = "list_transform(entries, lambda other: other['key'])"
        is_first = f"entry['key'] IS NOT NULL AND list_position({keys}, entry['key']) = place"
        kept = f"list_filter(entries, lambda entry, place: {is_first})"
        entries = f"invoke(lambda entries: {kept}, {entries})"
    return typed(Value(f"map_from_entries({entries})", to), to)
