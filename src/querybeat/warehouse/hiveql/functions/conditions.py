"""Functions that choose between values, or convert one."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.coercion import comparable, comparison_type, unify
from querybeat.warehouse.hiveql.functions.library import MANY, Call, Library
from querybeat.warehouse.hiveql.types import BOOLEAN, VOID, Kind, Type
from querybeat.warehouse.hiveql.values import Value, fill, listed

CONDITIONS = Library()
function = CONDITIONS.function


@function("coalesce", 1, MANY)
@function("nvl|ifnull", 2)
def _coalesce(call: Call) -> Value:
    choices = unify(call.args, call.dialect)
    return Value(f"coalesce({listed(*choices)})", choices[0].type)


@function("nvl2", 3)
def _nvl2(call: Call) -> Value:
    choices = unify(call.args[1:], call.dialect)
    return fill("if($1 IS NOT NULL, $2, $3)", choices[0].type, call.args[0], *choices)


@function("nullif", 2)
def _nullif(call: Call) -> Value:
    value = call.args[0]
    if value.type == call.args[1].type:
        return fill("if($1 = $2, NULL, $1)", value.type, *call.args)
    return fill("if($2 = $3, NULL, $1)", value.type, value, *comparable(call.args, call.dialect))


@function("isnull|isnotnull", 1)
def _is_null(call: Call) -> Value:
    test = "IS NULL" if call.name == "isnull" else "IS NOT NULL"
    return fill(f"($1 {test})", BOOLEAN, call.args[0])


@function("greatest|least", 2, MANY)
def _extreme(call: Call) -> Value:
    common = comparison_type([value.type for value in call.args])
    choices = call.all_as(common)
    slots = [f"${position}" for position, _ in enumerate(choices, 1)]
    template = f"{call.name}({', '.join(slots)})"
    if call.dialect is not Dialect.SPARK:  # Only Spark skips NULLs.
        template = f"if({' OR '.join(f'{slot} IS NULL' for slot in slots)}, NULL, {template})"
    return fill(template, common, *choices)


@function("assert_true", 1)
def _assert_true(call: Call) -> Value:
    return fill(
        "if($1, NULL, error('assert_true(): assertion failed'))", VOID, call.arg(0, BOOLEAN)
    )


@function("boolean|tinyint|smallint|int|bigint|float|double|string|binary|date|timestamp", 1)
def _cast(call: Call) -> Value:
    return call.arg(0, Type(Kind(call.name)))
