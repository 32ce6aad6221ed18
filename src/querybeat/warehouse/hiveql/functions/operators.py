"""Operators called by name, as in likeany(a, 'x%', 'y%') or `+`(1, 2)."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import arithmetic, predicates
from querybeat.warehouse.hiveql.coercion import unify
from querybeat.warehouse.hiveql.functions.bounded_literals import as_planned
from querybeat.warehouse.hiveql.functions.library import MANY, Call, Library
from querybeat.warehouse.hiveql.types import BOOLEAN
from querybeat.warehouse.hiveql.values import Value, fill

OPERATORS = Library()
function = OPERATORS.function

_IN_DUCKDB = {"<=>": "IS NOT DISTINCT FROM", "is_not_distinct_from": "IS NOT DISTINCT FROM"}


@function("+|-|*|/|%", 2)
def _arithmetic(call: Call) -> Value:
    return arithmetic.calculate(call.name, call.args[0], call.args[1], call.dialect)


@function("div", 2)
def _div(call: Call) -> Value:
    return arithmetic.whole_quotient(call.args[0], call.args[1], call.dialect)


@function("&|^", 2)
@function("~", 1)
def _bitwise(call: Call) -> Value:
    return arithmetic.bitwise(call.name, call.args, call.dialect)


OPERATORS.functions["|"] = OPERATORS.functions["&"]  # The bar is what parts synonyms.


@function("=|==|!=|<>|<|<=|>|>=|<=>|is_not_distinct_from", 2)
def _comparison(call: Call) -> Value:
    operator = _IN_DUCKDB.get(call.name, call.name)
    return predicates.compare(operator, call.args[0], call.args[1], call.dialect)


@function("and|or", 2, MANY)
def _connector(call: Call) -> Value:
    truths = [predicates.truth(value, call.dialect) for value in call.args]
    return predicates.joined(call.name.upper(), truths)


@function("not|!", 1)
def _not(call: Call) -> Value:
    return predicates.negated(predicates.truth(call.args[0], call.dialect))


@function("in", 2, MANY)
def _in(call: Call) -> Value:
    return predicates.among(call.args[0], call.args[1:], call.dialect)


@function("between", 4)
def _between(call: Call) -> Value:
    """The first argument says whether it is NOT BETWEEN."""
    _, value, low, high = call.args
    within = predicates.between(value, low, high, call.dialect)
    return fill("($1 <> $2)", BOOLEAN, call.arg(0, BOOLEAN), within)


@function("if", 3)
def _if(call: Call) -> Value:
    choices = unify(call.args[1:], call.dialect)
    return fill("if($1, $2, $3)", choices[0].type, call.arg(0, BOOLEAN), *choices)


@function("like", 2)
@function("likeany|likeall", 2, MANY)
def _like(call: Call) -> Value:
    value, *patterns = (as_planned(call) if call.dialect is Dialect.HIVE else call).args
    tests = [predicates.like("LIKE", value, each, None, call.dialect) for each in patterns]
    return predicates.like_several("AND" if call.name == "likeall" else "OR", tests, patterns)
