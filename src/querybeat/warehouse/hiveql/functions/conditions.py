"""Functions that choose between values."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import predicates
from querybeat.warehouse.hiveql.coercion import comparison_type, unify
from querybeat.warehouse.hiveql.functions.conversions import CONVERSIONS
from querybeat.warehouse.hiveql.functions.library import MANY, Call, Library
from querybeat.warehouse.hiveql.functions.operators import OPERATORS
from querybeat.warehouse.hiveql.types import BOOLEAN, DOUBLE, STRING, VOID, Kind, Type
from querybeat.warehouse.hiveql.values import Value, fill, listed

CONDITIONS = Library(OPERATORS, CONVERSIONS)
function = CONDITIONS.function


@function("coalesce|nvl", 1, MANY)
@function("ifnull", 2)
def _coalesce(call: Call) -> Value:
    choices = unify(call.args, call.dialect)
    return Value(f"coalesce({listed(*choices)})", choices[0].type)


@function("nvl2", 3)
def _nvl2(call: Call) -> Value:
    choices = unify(call.args[1:], call.dialect)
    return fill("if($1 IS NOT NULL, $2, $3)", choices[0].type, call.args[0], *choices)


@function("nullif", 2)
def _nullif(call: Call) -> Value:
    value, other = call.args
    if call.dialect is Dialect.HIVE and _are_akin(value.type, other.type):
        other = call.arg(1, value.type)  # So nullif(1, 1.2) is NULL.
    if value.type == other.type and value.type.kind is not Kind.MAP:
        return fill("if($1 = $2, NULL, $1)", value.type, value, other)
    same = predicates.compare("=", value, other, call.dialect)
    return fill("if($2, NULL, $1)", value.type, value, same)


def _are_akin(one: Type, other: Type) -> bool:
    if one.is_number:
        return other.is_number
    return other.is_text if one.is_text else one.is_time and other.is_time


@function("isnull|isnotnull", 1)
def _is_null(call: Call) -> Value:
    test = "IS NULL" if call.name == "isnull" else "IS NOT NULL"
    return fill(f"($1 {test})", BOOLEAN, call.args[0])


@function("istrue|isnottrue|isfalse|isnotfalse", 1)
def _has_truth(call: Call) -> Value:
    test = predicates.has_truth(call.args[0], call.name.endswith("true"), call.dialect)
    return predicates.negated(test) if "not" in call.name else test


@function("greatest|least", 2, MANY)
def _extreme(call: Call) -> Value:
    types = [value.type for value in call.args]
    common = comparison_type(types)
    if call.dialect is Dialect.HIVE and common == BOOLEAN and any(each.is_text for each in types):
        common = DOUBLE
    choices = call.all_as(common)
    slots = [f"${position}" for position, _ in enumerate(choices, 1)]
    extreme = f"{call.name}({', '.join(slots)})"
    if call.dialect is Dialect.SPARK:  # Only Spark skips NULLs.
        return fill(extreme, common, *choices)
    spoilers = [f"{slot} IS NULL" for slot in slots]
    if call.dialect is Dialect.HIVE and not common.is_text:
        # Hive passes over text that it cannot read, until it has met a value.
        for place, value in enumerate(call.args):
            if value.type.is_text:
                choices.append(value)
                has_met = f"coalesce({', '.join([*slots[:place], 'NULL'])}) IS NOT NULL"
                spoilers[place] = f"${len(choices)} IS NULL OR ({spoilers[place]} AND {has_met})"
    return fill(f"if({' OR '.join(spoilers)}, NULL, {extreme})", common, *choices)


@function("assert_true", 1)
def _assert_true(call: Call) -> Value:
    failure = "error('assert_true(): assertion failed')"
    return fill(f"if($1, NULL, {failure})", VOID, call.arg(0, BOOLEAN))


@function("raise_error", 1)
def _raise_error(call: Call) -> Value:
    return fill("error(coalesce($1, 'raise_error() was given NULL.'))", VOID, call.arg(0, STRING))
