"""The functions that need OVER (...)."""

from dataclasses import replace

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.functions.library import Call, Library, Role
from querybeat.warehouse.hiveql.types import BIGINT, DOUBLE, INT, VOID, Type
from querybeat.warehouse.hiveql.values import NULL, Value, fill, integer, typed

WINDOW_FUNCTIONS = Library()
function = WINDOW_FUNCTIONS.function


def _rank_type(call: Call) -> Type:
    return BIGINT if call.dialect is Dialect.PRESTO else INT


@function("row_number|rank|dense_rank", 0, role=Role.WINDOW)
def _rank(call: Call) -> Value:
    return typed(call.aggregate(call.name, BIGINT), _rank_type(call))


@function("percent_rank|cume_dist", 0, role=Role.WINDOW)
def _relative_rank(call: Call) -> Value:
    return call.aggregate(call.name, DOUBLE)


@function("ntile", 1, role=Role.WINDOW)
def _tile(call: Call) -> Value:
    return typed(call.aggregate("ntile", BIGINT, _tile_count(call)), _rank_type(call))


def _tile_count(call: Call) -> Value:
    count = call.arg(0, INT)
    if isinstance(count.literal, int) and count.literal > 0:
        return count
    complaint = f"error('The function {call.name}() takes a number above 0.')"
    return fill(f"if($1 <= 0, {complaint}, $1)", INT, count)


@function("lag|lead", 1, 3, Role.WINDOW)
def _neighbour(call: Call) -> Value:
    value = call.args[0]
    distance = call.arg(1, INT) if len(call.args) > 1 else integer(1)
    default = call.arg(2, value.type) if len(call.args) > 2 and value.type != VOID else NULL
    return call.aggregate(call.name, value.type, value, distance, default)


@function("first_value|last_value", 1, 2, Role.WINDOW)
def _edge(call: Call) -> Value:
    call = replace(call, ignore_nulls=call.ignore_nulls or bool(call.constant_int(1)))
    return call.aggregate(call.name, call.args[0].type, call.args[0])


@function("nth_value", 2, role=Role.WINDOW)
def _nth(call: Call) -> Value:
    return call.aggregate(call.name, call.args[0].type, call.args[0], call.arg(1, INT))
