"""Aggregates that choose or collect values. The library has all others too."""

from dataclasses import replace

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.functions.arrays import sort_key
from querybeat.warehouse.hiveql.functions.library import Call, Library, Role
from querybeat.warehouse.hiveql.functions.percentiles import PERCENTILES
from querybeat.warehouse.hiveql.functions.statistics import STATISTICS
from querybeat.warehouse.hiveql.functions.totals import TOTALS, is_window
from querybeat.warehouse.hiveql.functions.window_functions import WINDOW_FUNCTIONS
from querybeat.warehouse.hiveql.types import BOOLEAN, array_of
from querybeat.warehouse.hiveql.values import Value, build, fill

AGGREGATES = Library(TOTALS, STATISTICS, PERCENTILES, WINDOW_FUNCTIONS)
function = AGGREGATES.function

SKIPPING_NULLS = frozenset(
    {"first_value", "last_value", "nth_value", "lag", "lead", "first", "last"}
)

# Finding where each value first came takes time for each, so a large set is sorted instead.
_LARGEST_SET_IN_ORDER = 1000
_IN_ORDER_OF_COMING = f"""invoke(
    lambda members: if(len(members) > {_LARGEST_SET_IN_ORDER}, list_sort(members), list_select(
        collected,
        list_sort(list_transform(members, lambda member: list_position(collected, member))))),
    list_distinct(collected))"""


@function("min|max|any_value", 1, role=Role.AGGREGATE)
@function("min_by|max_by", 2, role=Role.AGGREGATE)
def _choice(call: Call) -> Value:
    name = f"arg_{call.name[:3]}_null" if call.name.endswith("_by") else call.name
    value = call.args[0]
    if name != "max" or call.dialect is not Dialect.HIVE or not value.type.parts:
        return call.aggregate(name, value.type, *call.args)
    # A NULL inside a container loses in Hive: it is least to `max`, and greatest to `min`.
    template = "CASE WHEN $1 IS NOT NULL THEN struct_pack(place := $2, chosen := $1) END"
    ranked = fill(template, value.type, value, sort_key(value))
    return fill(
        "struct_extract($1, 'chosen')", value.type, call.aggregate(name, value.type, ranked)
    )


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


@function("collect_list|collect_set", 1, role=Role.AGGREGATE)
def _collect(call: Call) -> Value:
    """Without NULLs, and empty for no rows."""
    value, as_set = call.args[0], call.name == "collect_set"
    result = array_of(value.type)
    keeps_order = call.order or (call.dialect is Dialect.HIVE and not is_window(call))
    if as_set and keeps_order and not call.distinct:
        template = f"invoke(lambda collected: coalesce({_IN_ORDER_OF_COMING}, []), $1)"
        return build(template, result, call.aggregate("list", result, value))
    found = replace(call, distinct=call.distinct or as_set).aggregate("list", result, value)
    kept = "coalesce(list_filter($1, lambda item: item IS NOT NULL), [])"
    is_sorted = as_set or (call.distinct and not call.order and call.dialect is Dialect.HIVE)
    return build(f"list_sort({kept})" if is_sorted else kept, result, found)


@function("array_agg", 1, role=Role.AGGREGATE)
def _array_agg(call: Call) -> Value:
    if call.dialect is not Dialect.PRESTO:
        return _collect(call)
    return call.aggregate("list", array_of(call.args[0].type), *call.args)
