"""The rank that one more row would have in a group: `rank(5) WITHIN GROUP (ORDER BY x)`."""

from collections.abc import Sequence
from dataclasses import replace

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.coercion import comparable
from querybeat.warehouse.hiveql.functions.library import Call
from querybeat.warehouse.hiveql.sorting import SortKey
from querybeat.warehouse.hiveql.types import BIGINT, BOOLEAN, DOUBLE
from querybeat.warehouse.hiveql.values import Value, boolean, fill, listed

RANKS = ("rank", "dense_rank", "percent_rank", "cume_dist")


def rank(call: Call, keys: Sequence[SortKey]) -> Value:
    if len(call.args) != len(keys):
        raise call.failure("takes one argument for each key in WITHIN GROUP")
    is_before = boolean(call.name == "cume_dist")  # Whether an equal row counts.
    for key, wanted in reversed(list(zip(keys, call.args, strict=True))):
        is_before = _precedes(key, wanted, is_before, call.dialect)

    row = f"row({listed(*(key.value for key in keys))})" if call.name == "dense_rank" else "1"
    counted = Value(f"CASE WHEN {is_before.sql} THEN {row} END", BIGINT)
    before = replace(call, distinct=call.name == "dense_rank").aggregate("count", BIGINT, counted)
    rows = call.aggregate("count", BIGINT)
    if call.name == "percent_rank":
        return fill("($1 / $2)", DOUBLE, before, rows)
    if call.name == "cume_dist":
        return fill("(($1 + 1) / ($2 + 1))", DOUBLE, before, rows)
    return fill("($1 + 1)", BIGINT, before)


def _precedes(key: SortKey, wanted: Value, if_equal: Value, dialect: Dialect) -> Value:
    # Here Hive takes NULLS FIRST to mean that NULL is the least value, also with DESC.
    null_precedes = key.nulls_first != key.descending
    template = f"""CASE
        WHEN $1 IS NOT DISTINCT FROM $2 THEN $3
        WHEN $1 IS NULL THEN {null_precedes}
        WHEN $2 IS NULL THEN {not null_precedes}
        ELSE $1 {">" if key.descending else "<"} $2 END"""
    return fill(template, BOOLEAN, *comparable([key.value, wanted], dialect), if_equal)
