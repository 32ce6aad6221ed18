"""Aggregate and window functions."""

from dataclasses import replace

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import decimals
from querybeat.warehouse.hiveql.functions.library import MANY, Call, Library, Role
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    BOOLEAN,
    DOUBLE,
    INT,
    MAX_PRECISION,
    Kind,
    Type,
    array_of,
    decimal,
)
from querybeat.warehouse.hiveql.values import NULL, Value, build, fill, integer, listed, typed

AGGREGATES = Library()
function = AGGREGATES.function

SKIPPING_NULLS = frozenset(
    {"first_value", "last_value", "nth_value", "lag", "lead", "first", "last"}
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
    value = call.number(0)
    result = BIGINT if value.type.is_integer else DOUBLE
    if value.type.kind is Kind.DECIMAL:
        room = MAX_PRECISION if call.dialect is Dialect.PRESTO else 10
        result = decimal(value.type.precision + room, value.type.scale)
    return typed(call.aggregate("sum", result, value), result)


@function("avg|mean", 1, role=Role.AGGREGATE)
def _average(call: Call) -> Value:
    value = call.number(0)
    if value.type.kind is not Kind.DECIMAL:
        return call.aggregate("avg", DOUBLE, value)
    precision, scale = value.type.precision, value.type.scale
    more = 0 if call.dialect is Dialect.PRESTO else 4
    if call.dialect is Dialect.HIVE:  # The digits before the point are kept.
        more = min(more, MAX_PRECISION - precision)
    count = typed(call.aggregate("count", BIGINT, value), decimal(19, 0))
    return decimals.divide(_sum(call), count, decimal(precision + more, scale + more))


@function("min|max|any_value", 1, role=Role.AGGREGATE)
@function("min_by|max_by", 2, role=Role.AGGREGATE)
def _choice(call: Call) -> Value:
    name = f"arg_{call.name[:3]}_null" if call.name.endswith("_by") else call.name
    return call.aggregate(name, call.args[0].type, *call.args)


@function("first|last", 1, 2, Role.AGGREGATE)
def _first_or_last(call: Call) -> Value:
    value, skips = call.args[0], call.ignore_nulls or call.constant_int(1)
    call = replace(call, ignore_nulls=False)
    if not skips:
        return call.aggregate(call.name, value.type, value)
    position = 1 if call.name == "first" else -1
    return fill(f"list_extract($1, {position})", value.type, _collect(call))


@function("bool_and|every|bool_or", 1, role=Role.AGGREGATE)
def _logical(call: Call) -> Value:
    name = "bool_or" if call.name == "bool_or" else "bool_and"
    return call.aggregate(name, BOOLEAN, call.arg(0, BOOLEAN))


@function("var_pop|var_samp|variance|stddev_pop|stddev_samp|stddev|std", 1, role=Role.AGGREGATE)
def _spread(call: Call) -> Value:
    name = call.name
    if "_" not in name:  # Hive means the population, where Spark and Presto mean a sample.
        name = "var" if name == "variance" else "stddev"
        name += "_pop" if call.dialect is Dialect.HIVE else "_samp"
    return call.aggregate(name, DOUBLE, call.arg(0, DOUBLE))


@function("covar_pop|covar_samp|corr", 2, role=Role.AGGREGATE)
def _correlation(call: Call) -> Value:
    result = call.aggregate(call.name, DOUBLE, *call.all_as(DOUBLE))
    return fill("nullif($1, CAST('NaN' AS DOUBLE))", DOUBLE, result)


@function("collect_list|collect_set", 1, role=Role.AGGREGATE)
def _collect(call: Call) -> Value:
    """Without NULLs, and empty for no rows."""
    result, as_set = array_of(call.args[0].type), call.name == "collect_set"
    found = replace(call, distinct=call.distinct or as_set).aggregate("list", result, *call.args)
    kept = "coalesce(list_filter($1, lambda item: item IS NOT NULL), [])"
    return build(f"list_sort({kept})" if as_set else kept, result, found)


@function("array_agg", 1, role=Role.AGGREGATE)
def _array_agg(call: Call) -> Value:
    if call.dialect is not Dialect.PRESTO:
        return _collect(call)
    return call.aggregate("list", array_of(call.args[0].type), *call.args)


@function("percentile", 2, role=Role.AGGREGATE)
@function("percentile_approx|approx_percentile", 2, 3, Role.AGGREGATE)
def _percentile(call: Call) -> Value:
    """Exact, whatever accuracy is asked for. Spark's and Presto's estimates are actual values."""
    interpolates = call.name == "percentile" or call.dialect is Dialect.HIVE
    value = call.arg(0, DOUBLE) if interpolates else call.number(0)
    several = call.args[1].type.kind is Kind.ARRAY
    fractions = call.arg(1, array_of(DOUBLE) if several else DOUBLE)
    result = array_of(value.type) if several else value.type
    name = "quantile_cont" if interpolates else "quantile_disc"
    return call.aggregate(name, result, value, fractions)


@function("median", 1, role=Role.AGGREGATE)
def _median(call: Call) -> Value:
    return call.aggregate("median", DOUBLE, call.arg(0, DOUBLE))


def _rank_type(call: Call) -> Type:
    return BIGINT if call.dialect is Dialect.PRESTO else INT


@function("row_number|rank|dense_rank", 0, role=Role.WINDOW)
@function("ntile", 1, role=Role.WINDOW)
def _rank(call: Call) -> Value:
    return typed(call.aggregate(call.name, BIGINT, *call.all_as(INT)), _rank_type(call))


@function("percent_rank|cume_dist", 0, role=Role.WINDOW)
def _relative_rank(call: Call) -> Value:
    return call.aggregate(call.name, DOUBLE)


@function("lag|lead", 1, 3, Role.WINDOW)
def _neighbour(call: Call) -> Value:
    value = call.args[0]
    distance = call.arg(1, INT) if len(call.args) > 1 else integer(1)
    default = call.arg(2, value.type) if len(call.args) > 2 else NULL
    return call.aggregate(call.name, value.type, value, distance, default)


@function("first_value|last_value", 1, 2, Role.WINDOW)
def _edge(call: Call) -> Value:
    call = replace(call, ignore_nulls=call.ignore_nulls or bool(call.constant_int(1)))
    return call.aggregate(call.name, call.args[0].type, call.args[0])


@function("nth_value", 2, role=Role.WINDOW)
def _nth(call: Call) -> Value:
    return call.aggregate(call.name, call.args[0].type, call.args[0], call.arg(1, INT))
