"""count, sum and avg."""

from dataclasses import replace
from decimal import Decimal

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import decimals
from querybeat.warehouse.hiveql.casts import convert, try_cast
from querybeat.warehouse.hiveql.digits import unscaled
from querybeat.warehouse.hiveql.functions.library import MANY, Call, Library, Role
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    MAX_PRECISION,
    TIMESTAMP,
    Kind,
    array_of,
    decimal,
)
from querybeat.warehouse.hiveql.values import Value, fill, listed, typed

TOTALS = Library()
function = TOTALS.function

_SUM_DIGITS = 10  # More than a decimal has.
_AVERAGE_PLACES = 4  # Likewise.


def is_window(call: Call) -> bool:
    """Hive's planner rewrites an average or a variance as sums, but not over a window."""
    return call.suffix.startswith(" OVER")


def double(call: Call, position: int = 0) -> Value:
    """An aggregate reads a timestamp as seconds with their fraction."""
    value = call.args[position]
    return (
        fill("epoch($1)", DOUBLE, value) if value.type == TIMESTAMP else call.arg(position, DOUBLE)
    )


@function("count", 0, MANY, Role.AGGREGATE)
def _count(call: Call) -> Value:
    if len(call.args) <= 1:
        return call.aggregate("count", BIGINT, *call.args)
    complete = " AND ".join(f"{value.sql} IS NOT NULL" for value in call.args)
    row = Value(f"if({complete}, row({listed(*call.args)}), NULL)", BOOLEAN)
    return call.aggregate("count", BIGINT, row)


@function("count_if", 1, role=Role.AGGREGATE)
def _count_if(call: Call) -> Value:
    return call.aggregate("count", BIGINT, fill("nullif($1, FALSE)", BOOLEAN, call.arg(0, BOOLEAN)))


@function("approx_count_distinct|approx_distinct", 1, 2, Role.AGGREGATE)
def _count_distinct(call: Call) -> Value:
    """Exact, which is within any error that the second argument allows."""
    return replace(call, distinct=True).aggregate("count", BIGINT, call.args[0])


@function("sum", 1, role=Role.AGGREGATE)
def _sum(call: Call) -> Value:
    value = call.args[0]
    if value.type.is_integer:
        return typed(call.aggregate("sum", BIGINT, value), BIGINT)
    if value.type.kind is Kind.DECIMAL:
        return _sum_of_decimals(call, value)
    if value.type.is_text and call.dialect is Dialect.HIVE:
        return _sum_of_texts(call, value)
    return call.aggregate("sum", DOUBLE, double(call))


def _sum_of_texts(call: Call, value: Value) -> Value:
    """A text that is no number counts as 0, and DISTINCT tells '1' from '1.0'."""

    def amount(of: Value) -> Value:
        template = "if($1 IS NULL, NULL, coalesce($2, 0))"
        return fill(template, DOUBLE, of, convert(of, DOUBLE, call.dialect))

    if not call.distinct:
        return call.aggregate("sum", DOUBLE, amount(value))
    texts = call.aggregate("list", array_of(value.type), value)
    template = "list_aggregate(list_transform($1, lambda summand: $2), 'sum')"
    return fill(template, DOUBLE, texts, amount(Value("summand", value.type)))


def _sum_of_decimals(call: Call, value: Value) -> Value:
    precision, scale = value.type.precision, value.type.scale
    room = MAX_PRECISION if call.dialect is Dialect.PRESTO else _SUM_DIGITS
    result = decimal(precision + room, scale)
    if precision + _SUM_DIGITS <= MAX_PRECISION or call.dialect is not Dialect.HIVE:
        return typed(call.aggregate("sum", result, value), result)

    # DuckDB fails where Hive gives NULL. So the rare values that could make the sum overflow are
    # added up apart, as whole numbers of any size.
    def power_of_ten(digits: int) -> str:
        return f"CAST('{Decimal(1).scaleb(digits - scale):f}' AS DECIMAL(38,{scale}))"

    is_small = f"abs($1) < {power_of_ten(MAX_PRECISION - _SUM_DIGITS)}"
    small = fill(f"CASE WHEN {is_small} THEN $1 END", value.type, value)
    whole = unscaled(Value("$1", value.type)).sql
    large = fill(f"CASE WHEN NOT {is_small} THEN CAST({whole} AS BIGNUM) END", BIGINT, value)
    both = f"CAST($2 + CAST(coalesce({whole}, 0) AS BIGNUM) AS VARCHAR)"
    template = f"if($2 IS NULL, $1, TRY_CAST({both} AS DECIMAL(38,0)) * {power_of_ten(0)})"
    sums = call.aggregate("sum", result, small), call.aggregate("sum", BIGINT, large)
    return typed(fill(template, result, *sums), result)


def average(call: Call, as_sums: bool = True) -> Value:
    value = call.args[0]
    if value.type.kind is not Kind.DECIMAL:
        return call.aggregate("avg", DOUBLE, value if value.type.is_number else double(call))
    precision, scale = value.type.precision, value.type.scale
    more = 0 if call.dialect is Dialect.PRESTO else _AVERAGE_PLACES
    if call.dialect is Dialect.HIVE:  # The digits before the point are kept.
        more = min(more, MAX_PRECISION - precision)
    result = decimal(precision + more, scale + more)
    total, count = _sum(call), typed(call.aggregate("count", BIGINT, value), decimal(19, 0))
    if call.dialect is not Dialect.HIVE:
        return decimals.divide(total, count, result)
    if is_window(call) or not as_sums:
        return decimals.divide(_unless_overflowed(call, total, count), count, result)
    # Hive's planner divides the sum, keeping all of its whole digits and what places remain.
    places = MAX_PRECISION - (total.type.precision - scale)
    if places < result.scale:
        return try_cast(decimals.divide(total, count, decimal(MAX_PRECISION, places)), result)
    return decimals.divide(total, count, result)


def _unless_overflowed(call: Call, total: Value, count: Value) -> Value:
    """Here Hive goes on, by dropping the last places of its running total."""
    if call.args[0].type.precision + _SUM_DIGITS <= MAX_PRECISION:
        return total
    complaint = f"The sum inside {call.name}() needs over 38 digits. Cast to fewer places."
    return fill(f"if($1 IS NULL AND $2 > 0, error('{complaint}'), $1)", total.type, total, count)


function("avg|mean", 1, role=Role.AGGREGATE)(average)
