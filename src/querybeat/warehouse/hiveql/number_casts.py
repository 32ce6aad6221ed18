"""Conversions between numbers, booleans and timestamps."""

from decimal import Decimal

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.from_text import without_exponent
from querybeat.warehouse.hiveql.text_to_time import noting_cut
from querybeat.warehouse.hiveql.to_text import digits_of
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    FLOAT,
    INT,
    INTEGER_BITS,
    TIMESTAMP,
    Kind,
    Type,
    decimal,
)
from querybeat.warehouse.hiveql.values import Value, build, double, fill, try_cast, typed

_DIGITS_OF_DOUBLE = 15  # A double holds so many exactly.
_EXACT_POWERS_OF_TEN = 22  # Likewise.


def between_numbers(value: Value, to: Type, dialect: Dialect) -> Value:
    """Either side may be a boolean."""
    source = value.type
    if to == BOOLEAN:
        return fill("($1 <> 0)", to, value)
    if to.kind is Kind.DECIMAL:
        return _to_decimal(value, to, dialect)
    if source == BOOLEAN:
        return typed(value, to)
    if to.is_integer:
        return _to_integer(value, to, dialect)
    if source.kind is Kind.DECIMAL:
        nearest = _nearest_double(value)
        return nearest if to == DOUBLE else typed(nearest, to)
    if to == FLOAT and source == DOUBLE:  # DuckDB has no value for one that is too large.
        return fill("coalesce(TRY_CAST($1 AS FLOAT), CAST($1 * 'inf'::DOUBLE AS FLOAT))", to, value)
    return typed(value, to)


def _nearest_double(value: Value) -> Value:
    """DuckDB rounds twice where there are more digits than a double holds."""
    source = value.type
    if isinstance(value.literal, Decimal):
        return Value(double(float(value.literal)).sql, DOUBLE)
    if source.precision <= _DIGITS_OF_DOUBLE:
        return typed(value, DOUBLE)
    by_digits = "CAST(CAST($1 AS VARCHAR) AS DOUBLE)"
    if source.scale > _EXACT_POWERS_OF_TEN:
        return fill(by_digits, DOUBLE, value)
    is_short = f"abs(CAST($1 AS DOUBLE)) < 1e{_DIGITS_OF_DOUBLE - source.scale}"
    return fill(f"if({is_short}, CAST($1 AS DOUBLE), {by_digits})", DOUBLE, value)


def _to_decimal(value: Value, to: Type, dialect: Dialect) -> Value:
    if value.type.is_floating:  # Java goes by the digits that it prints, so 1.005 rounds up.
        value = digits_of(value, dialect)
        if dialect is Dialect.HIVE:  # It reads no exponent of three digits.
            value = fill(r"regexp_replace($1, 'e-\d{3}', '?')", value.type, value)
        value = without_exponent(value)
    return try_cast(value, to)


def _to_integer(value: Value, to: Type, dialect: Dialect) -> Value:
    source, half = value.type, 2 ** (INTEGER_BITS[to.kind] - 1)
    if source.is_integer:
        fits = isinstance(value.literal, int) and -half <= value.literal < half
        if fits or INTEGER_BITS[source.kind] < INTEGER_BITS[to.kind]:
            return Value(typed(value, to).sql, to, value.literal)
    if dialect is Dialect.PRESTO:
        return try_cast(fill("round($1)", source, value), to)
    if source.kind is Kind.DECIMAL:
        return try_cast(fill("trunc($1)", source, value), to)
    if source.is_floating and to in (INT, BIGINT):
        nearest = f"WHEN $1 >= {half} THEN {half - 1} WHEN $1 <= -{half} THEN -{half}"
        cut = f"CASE WHEN isnan($1) THEN 0 {nearest} ELSE CAST(trunc($1) AS BIGINT) END"
        return build(cut, to, value)
    return low_bits(_to_integer(value, INT, dialect) if source.is_floating else value, to)


def low_bits(value: Value, to: Type) -> Value:
    """Java's narrowing of an integer."""
    half = 2 ** (INTEGER_BITS[to.kind] - 1)
    return build(f"(xor(CAST($1 AS HUGEINT) & {2 * half - 1}, {half}) - {half})", to, value)


def whole_seconds(timestamp: Value) -> Value:
    return fill("(epoch_us(date_trunc('second', $1)) // 1000000)", BIGINT, timestamp)


def from_timestamp(value: Value, to: Type, dialect: Dialect) -> Value:
    """To the seconds since 1970."""
    if to == BOOLEAN:
        return fill("(epoch_us($1) <> 0)", to, value)
    seconds = whole_seconds(value) if to.is_integer else fill("epoch($1)", DOUBLE, value)
    return seconds if seconds.type == to else between_numbers(seconds, to, dialect)


def to_timestamp(value: Value, dialect: Dialect) -> Value:
    """Hive takes a whole number for milliseconds, and one with a fraction for seconds."""
    source, given = value.type, value.literal
    if source.is_integer or source == BOOLEAN:
        unit = 1000 if dialect is Dialect.HIVE else 1_000_000
        micros = fill(f"(CAST($1 AS HUGEINT) * {unit})", BIGINT, value)
    elif dialect is Dialect.HIVE:
        if source.is_floating:
            digits = without_exponent(digits_of(typed(value, DOUBLE), dialect))
            value = try_cast(digits, decimal(38, 24))
        nanos = try_cast(fill("trunc($1, 9)", value.type, value), decimal(22, 9))
        micros = fill("floor($1 * 1000000)", BIGINT, nanos)
    else:
        micros = fill("($1 * 1000000)", BIGINT, value)
    timestamp = fill("make_timestamp(TRY_CAST($1 AS BIGINT))", TIMESTAMP, micros)
    fraction = f"{Decimal(str(given)):.9f}" if isinstance(given, Decimal | float) else "000"
    return timestamp if fraction.endswith("000") else noting_cut(timestamp)
