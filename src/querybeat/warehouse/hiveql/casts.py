"""Conversions between types. Hive gives NULL for text that it cannot read, and cuts fractions."""

from dataclasses import replace

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    INT,
    INTEGER_BITS,
    MAX_PRECISION,
    STRING,
    TIMESTAMP,
    VOID,
    Kind,
    Type,
    array_of,
    decimal,
)
from querybeat.warehouse.hiveql.values import Value, build, fill, listed, text, typed

# DuckDB reads more than Hive does: '1_000', '0x1F', 'epoch', '2020/01/01'.
_WHOLE = r"^\s*([+-]?\d+)(?:\.\d*)?\s*$"
_FRACTIONAL = r"^\s*([+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|Infinity|NaN))[dDfF]?\s*$"
_DAY = r"\d{4}-\d\d?-\d\d?"
_DATE = rf"^\s*({_DAY})(?:[ T].*)?\s*$"
_TIMESTAMP = rf"^\s*({_DAY}(?:[ T]\d\d?:\d\d?(?::\d\d?(?:\.\d*)?(?:Z|[+-][\d:]+)?)?)?)\s*$"

_TEXT_TO_BOOLEAN = {
    Dialect.HIVE: "(lower($1) NOT IN ('false', 'off', 'no', '0', ''))",
    Dialect.SPARK: (
        "CASE WHEN lower(trim($1)) IN ('true', 't', 'yes', 'y', '1') THEN TRUE "
        "WHEN lower(trim($1)) IN ('false', 'f', 'no', 'n', '0') THEN FALSE END"
    ),
}
# From DuckDB's shortest digits, such as 12300000.0 or 1.23e-05, to Java's 1.23E7 or 1.23E-5.
_SCIENTIFIC = r"""invoke(
    lambda whole, digits, exponent:
        regexp_replace(regexp_replace(trim(digits, '0'), '^.', '\0.'), '\.$', '.0') || 'E'
        || (exponent + length(whole) - 1 - length(regexp_extract(digits, '^0*'))),
    regexp_extract(CAST(abs($1) AS VARCHAR), '^\d+'),
    regexp_replace(CAST(abs($1) AS VARCHAR), '\.|e.*', '', 'g'),
    coalesce(TRY_CAST(split_part(CAST($1 AS VARCHAR), 'e', 2) AS INTEGER), 0))"""
_FLOATING = f"""CASE
    WHEN $1 = 0 OR (abs($1) >= 0.001 AND abs($1) < 10000000) THEN CAST($1 AS VARCHAR)
    WHEN isnan($1) THEN 'NaN'
    ELSE if($1 < 0, '-', '') || if(isinf($1), 'Infinity', {_SCIENTIFIC}) END"""
_DAY_TIME = """invoke(
    lambda micros: if(micros < 0, '-', '') || (abs(micros) // 86400000000)
        || strftime(make_timestamp(abs(micros)), ' %H:%M:%S.%f000'),
    epoch_us($1))"""
_YEAR_MONTH = """invoke(
    lambda months: if(months < 0, '-', '') || (abs(months) // 12) || '-' || (abs(months) % 12),
    year($1) * 12 + month($1))"""

_TEMPLATES = {
    Kind.FLOAT: _FLOATING,
    Kind.DOUBLE: _FLOATING,
    Kind.DAY_TIME: _DAY_TIME,
    Kind.YEAR_MONTH: _YEAR_MONTH,
    Kind.BINARY: "decode($1, 'replace')",
}


def convert(value: Value, to: Type, dialect: Dialect) -> Value:
    """What `CAST(value AS to)` gives, and what an implicit conversion does."""
    source = value.type
    if source == to:
        return value
    if source == VOID:
        return typed(value, to)
    if to.kind in (Kind.VARCHAR, Kind.CHAR):
        return _bounded(value if source.is_text else convert(value, STRING, dialect), to)
    if source.parts or to.parts:
        converted = _nested(value, to, dialect)
    elif to == STRING:
        converted = as_text(value, dialect)
    elif source.is_text:
        converted = _from_text(value, to, dialect)
    else:
        converted = _between_scalars(value, to, dialect)
    if converted is None:
        raise StatementFailed(f"A value of type {source} cannot be converted to {to}.")
    return converted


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


def padded(value: Value) -> Value:
    """Text as a string, with the trailing spaces that it has if it is a CHAR."""
    if value.type.kind is not Kind.CHAR:
        return replace(value, type=STRING)
    return fill(f"rpad($1, {value.type.precision}, ' ')", STRING, value)


def try_cast(value: Value, to: Type) -> Value:
    return Value(f"TRY_CAST({value.sql} AS {to.sql})", to)


def _from_text(value: Value, to: Type, dialect: Dialect) -> Value | None:
    if to.kind is Kind.BINARY:
        return fill("encode($1)", to, padded(value))
    if to.is_interval:
        return None
    if dialect is Dialect.PRESTO:
        return _from_text_or_fail(value, to)
    if to == BOOLEAN:
        return fill(_TEXT_TO_BOOLEAN[dialect], to, value)
    if to.is_time and dialect is Dialect.SPARK:
        # Spark also reads a year or a month alone, as its first day.
        first_day = r"regexp_replace(regexp_replace($1, '^\d{4}$', '\0-1'), '^\d{4}-\d+$', '\0-1')"
        value = fill(first_day, STRING, value)
    if to == TIMESTAMP:
        instant = f"TRY_CAST(regexp_extract($1, '{_TIMESTAMP}', 1) AS TIMESTAMPTZ)"
        return fill(f"timezone('UTC', {instant})", to, value)
    shape = _DATE if to.is_time else _WHOLE if to.is_integer else _FRACTIONAL
    return try_cast(fill(f"regexp_extract($1, '{shape}', 1)", STRING, value), to)


def _from_text_or_fail(value: Value, to: Type) -> Value:
    if to.is_integer:
        failure = f"error('Cannot cast ''' || $1 || ''' to {to}')"
        whole = rf"CASE WHEN NOT regexp_full_match($1, '\s*[+-]?\d+\s*') THEN {failure} ELSE $1 END"
        return build(whole, to, value)
    if to == TIMESTAMP:
        return fill("timezone('UTC', CAST($1 AS TIMESTAMPTZ))", to, value)
    return typed(value, to)


def _between_scalars(value: Value, to: Type, dialect: Dialect) -> Value | None:
    source = value.type
    if source.is_time and to.is_time:
        return typed(value, to)
    if source == TIMESTAMP and to.is_number:
        seconds = "floor(epoch($1))" if to.is_integer else "epoch($1)"
        return convert(fill(seconds, DOUBLE, value), to, dialect)
    if source.is_number and to == TIMESTAMP:
        # Hive takes a whole number for milliseconds, and one with a fraction for seconds.
        micros = 1000 if source.is_integer and dialect is Dialect.HIVE else 1_000_000
        wide = typed(value, decimal(38, 6)) if source.is_integer else value
        return fill(f"make_timestamp(TRY_CAST($1 * {micros} AS BIGINT))", to, wide)
    if not all(side.is_number or side == BOOLEAN for side in (source, to)):
        return None
    if to.kind is Kind.DECIMAL:
        # Java goes by the digits that a double prints, so 1.005 rounds up.
        digits = typed(value, STRING) if source.is_floating else value
        return typed(digits, to) if dialect is Dialect.PRESTO else try_cast(digits, to)
    if to.is_integer and source != BOOLEAN:
        return _to_integer(value, to, dialect)
    return typed(value, to)


def _to_integer(value: Value, to: Type, dialect: Dialect) -> Value:
    source, half = value.type, 2 ** (INTEGER_BITS[to.kind] - 1)
    if dialect is Dialect.PRESTO:
        return typed(value, to) if source.is_integer else build("round($1)", to, value)
    if source.kind is Kind.DECIMAL:
        return try_cast(fill("trunc($1)", source, value), to)
    if source.is_floating and to in (INT, BIGINT):
        nearest = f"WHEN $1 >= {half} THEN {half - 1} WHEN $1 <= -{half} THEN -{half}"
        cut = f"CASE WHEN isnan($1) THEN 0 {nearest} ELSE CAST(trunc($1) AS BIGINT) END"
        return build(cut, to, value)
    if source.is_floating:
        return _to_integer(_to_integer(value, INT, dialect), to, dialect)
    fits = isinstance(value.literal, int) and -half <= value.literal < half
    if fits or INTEGER_BITS[source.kind] < INTEGER_BITS[to.kind]:
        return Value(typed(value, to).sql, to, value.literal)
    return low_bits(value, to)


def low_bits(value: Value, to: Type) -> Value:
    """Java's narrowing of an integer."""
    half = 2 ** (INTEGER_BITS[to.kind] - 1)
    return build(f"(xor(CAST($1 AS HUGEINT) & {2 * half - 1}, {half}) - {half})", to, value)


def _nested(value: Value, to: Type, dialect: Dialect) -> Value | None:
    source = value.type
    if source.kind is not to.kind or len(source.parts) != len(to.parts):
        return None
    if to.kind is Kind.ARRAY:
        element = convert(Value("element", source.parts[0]), to.parts[0], dialect)
        converted = f"list_transform({value.sql}, lambda element: {element.sql})"
        return typed(Value(converted, to), to)
    if to.kind is Kind.MAP:
        keys = Value("map_keys(whole)", array_of(source.parts[0]))
        values = Value("map_values(whole)", array_of(source.parts[1]))
        keys = convert(keys, array_of(to.parts[0]), dialect)
        values = convert(values, array_of(to.parts[1]), dialect)
        rebuilt = f"map({listed(keys, values)})"
    else:  # Fields match by position, where DuckDB would match them by name.
        fields = [
            convert(Value(f"struct_extract(whole, {text(name).sql})", old), new, dialect)
            for name, old, new in zip(source.names, source.parts, to.parts, strict=True)
        ]
        rebuilt = f"row({listed(*fields)})"
    body = f"CASE WHEN whole IS NOT NULL THEN CAST({rebuilt} AS {to.sql}) END"
    return Value(f"invoke(lambda whole: {body}, {value.sql})", to)


def as_text(value: Value, dialect: Dialect) -> Value:
    source = value.type
    if source.is_text:
        return replace(value, type=STRING)
    if source.kind in _TEMPLATES:
        return fill(_TEMPLATES[source.kind], STRING, value)
    if source.kind is Kind.TIMESTAMP and dialect is Dialect.PRESTO:
        return fill("strftime($1, '%Y-%m-%d %H:%M:%S.%g')", STRING, value)
    if source.kind is Kind.BOOLEAN and dialect is Dialect.HIVE:
        return fill("upper(CAST($1 AS VARCHAR))", STRING, value)
    if source.kind is Kind.DECIMAL and source.precision == source.scale < MAX_PRECISION:
        value = typed(value, decimal(source.precision + 1, source.scale))  # Else 0.5 prints as .5
    return typed(value, STRING)
