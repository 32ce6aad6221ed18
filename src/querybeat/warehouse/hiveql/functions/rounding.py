"""floor, ceil, round and bround."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert, low_bits, try_cast
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    DOUBLE,
    INT,
    MAX_PRECISION,
    VOID,
    Kind,
    Type,
    decimal,
)
from querybeat.warehouse.hiveql.values import NULL, Value, build, fill, integer, typed

ROUNDING = Library()
function = ROUNDING.function

_MOST_PLACES = 400  # No double has a digit this far from the point, on either side.
_MOST_QUICK_PLACES = 22  # Up to here a power of ten is exact as a double.


@function("floor|ceil|ceiling", 1)
def _whole(call: Call) -> Value:
    value = call.number(0)
    source, is_hive = value.type, call.dialect is Dialect.HIVE
    if source.kind is Kind.DECIMAL:
        if not (source.scale or is_hive):
            return value
        return build(f"{call.name}($1)", decimal(source.precision - source.scale + 1, 0), value)
    if source == BIGINT and is_hive:  # By way of a double, which loses the last digits.
        return convert(typed(value, DOUBLE), BIGINT, call.dialect)
    whole = value if source.is_integer else fill(f"{call.name}($1)", source, value)
    return whole if call.dialect is Dialect.PRESTO else convert(whole, BIGINT, call.dialect)


@function("round|bround", 1, 2)
def _round(call: Call) -> Value:
    method = "round" if call.name == "round" else "round_even"
    value, places = call.number(0), call.args[1] if len(call.args) > 1 else integer(0)
    is_hive = call.dialect is Dialect.HIVE
    if is_hive and call.args[0].type == VOID:
        return NULL
    if places.type == VOID:
        value, places = typed(NULL, value.type), integer(0)
    if not places.type.is_integer:
        raise call.failure(f"takes a whole number of places, not {places.type}")

    source = value.type
    if source.kind is Kind.DECIMAL:
        if not isinstance(places.literal, int):
            raise call.failure("needs a written number of places for a decimal, to know its type")
        result = (_hive_type if is_hive else _spark_type)(source, places.literal)
        return try_cast(rounded_decimal(value, places.literal, method), result)
    if source.is_integer:
        return _rounded_integer(value, places, method, call.dialect)
    widened = typed(value, DOUBLE) if is_hive else value
    return typed(rounded_as_printed(widened, places, method), source)


def _hive_type(source: Type, places: int) -> Type:
    carry = 1 if places < source.scale else 0
    scale = min(max(places, 0), MAX_PRECISION)
    return decimal(source.precision - source.scale + carry + scale, scale)


def _spark_type(source: Type, places: int) -> Type:
    scale = min(max(places, 0), source.scale)
    return decimal(source.precision - source.scale + 1 + scale, scale)


def rounded_decimal(value: Value, places: int, method: str) -> Value:
    """By DuckDB's `round` or `round_even`."""
    source, distance = value.type, _within_reach(integer(places)).sql
    template = f"{method}($1, {distance})"
    if source == decimal(MAX_PRECISION, 0):  # The result may need a 39th digit.
        template = f"invoke(lambda exact: TRY({method}(exact, {distance})), $1)"
    wider = typed(value, decimal(source.precision + 1, source.scale))
    return build(template, _spark_type(source, places), wider)


def _rounded_integer(value: Value, places: Value, method: str, dialect: Dialect) -> Value:
    if isinstance(places.literal, int) and places.literal >= 0:
        return value
    exact = fill(f"{method}(CAST($1 AS HUGEINT), $2)", value.type, value, _within_reach(places))
    return typed(exact, value.type) if dialect is Dialect.PRESTO else low_bits(exact, value.type)


def _within_reach(places: Value) -> Value:
    if isinstance(places.literal, int):
        return integer(max(min(places.literal, _MOST_PLACES), -_MOST_PLACES))
    most = _MOST_PLACES
    clamped = f"CASE WHEN $1 > {most} THEN {most} WHEN $1 < -{most} THEN -{most} ELSE $1 END"
    return build(clamped, INT, typed(places, BIGINT))


def rounded_as_printed(value: Value, places: Value, method: str = "round") -> Value:
    """Java rounds the digits that a double prints: 1.005 gives 1.01, though it is stored as less.

    The point is moved in the text, which is exact. It has no negative zero.
    """
    if places.literal == 0:
        return build(f"({method}($1, 0) + 0)", value.type, value)
    exponent = "coalesce(TRY_CAST(split_part(printed, 'e', 2) AS INTEGER), 0)"
    moved = f"split_part(printed, 'e', 1) || 'e' || ({exponent} + places)"
    whole = f"{method}(TRY_CAST({moved} AS DECIMAL(38,19)), 0)"
    moved_back = f"CAST({whole} || 'e' || -places AS DOUBLE)"
    # Where the digits overflow, none lies so far behind the point. NaN and infinity stay too.
    result = f"if(places IS NULL, NULL, coalesce({moved_back}, CAST(printed AS DOUBLE)))"
    in_text = f"invoke(lambda printed, places: {result}, CAST($1 AS VARCHAR), $2)"
    is_usual = isinstance(places.literal, int) and 0 < places.literal <= _MOST_QUICK_PLACES
    if not is_usual or value.type != DOUBLE:
        return fill(in_text, DOUBLE, value, _within_reach(places))
    # Arithmetic is far quicker, and gives the same unless the value is great or close to a half.
    scaled = f"$1 * 1e{places.literal}"
    is_clear = f"abs({scaled}) < 1e12 AND abs({scaled} - round({scaled})) < 0.499"
    template = f"if({is_clear}, round({scaled}) / 1e{places.literal} + 0, {in_text})"
    return fill(template, DOUBLE, value, places)
