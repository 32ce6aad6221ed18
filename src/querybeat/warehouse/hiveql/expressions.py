"""Translates an expression. A kind of node that is not listed here is refused."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.hiveql import (
    arithmetic,
    calls,
    cast_syntax,
    intervals,
    literals,
    predicates,
    values,
)
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.coercion import comparable, unify
from querybeat.warehouse.hiveql.functions import containers
from querybeat.warehouse.hiveql.refusals import allow_only, unsupported, unsupported_node
from querybeat.warehouse.hiveql.scope import Scope, member
from querybeat.warehouse.hiveql.types import BINARY, BOOLEAN
from querybeat.warehouse.hiveql.values import NULL, Value, fill

_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
_BITWISE = {exp.BitwiseAnd: "$1 & $2", exp.BitwiseOr: "$1 | $2", exp.BitwiseXor: "xor($1, $2)"}
_COMPARISONS = {
    exp.EQ: "=",
    exp.NEQ: "<>",
    exp.LT: "<",
    exp.LTE: "<=",
    exp.GT: ">",
    exp.GTE: ">=",
    exp.NullSafeEQ: "IS NOT DISTINCT FROM",
    exp.NullSafeNEQ: "IS DISTINCT FROM",
}


def translate(node: exp.Expr, scope: Scope) -> Value:
    translator = _TRANSLATORS.get(type(node))
    if translator:
        return translator(node, scope)
    if calls.is_call(node):
        return calls.translate(node, scope, translate)
    raise unsupported_node(node)


def condition(node: exp.Expr, scope: Scope) -> Value:
    return convert(translate(node, scope), BOOLEAN, scope.dialect)


def _sides(node: exp.Binary, scope: Scope) -> tuple[Value, Value]:
    return translate(node.left, scope), translate(node.right, scope)


def _literal(node: exp.Literal, scope: Scope) -> Value:
    return values.text(node.name) if node.is_string else literals.number(node.name, scope.dialect)


def _negative(node: exp.Neg, scope: Scope) -> Value:
    if isinstance(node.this, exp.Literal) and node.this.is_number:
        return literals.number(f"-{node.this.name}", scope.dialect)
    return arithmetic.negate(translate(node.this, scope), scope.dialect)


def _column(node: exp.Column, scope: Scope) -> Value:
    if node.is_star:
        raise StatementFailed(f"{node.sql()} stands only in the list after SELECT.")
    path = [part.name.lower() for part in node.parts]
    if path == ["grouping__id"]:
        return calls.grouping_id(scope.group_keys)
    return scope.resolve(path)


def _field(node: exp.Dot, scope: Scope) -> Value:
    if not isinstance(node.expression, exp.Identifier):
        raise unsupported(f"the function {node.sql('hive')[:80]}")
    return member(translate(node.this, scope), node.name.lower())


def _subscript(node: exp.Bracket, scope: Scope) -> Value:
    if len(node.expressions) != 1:
        raise StatementFailed(f"{node.sql('hive')[:80]} needs one index between its brackets.")
    container, index = translate(node.this, scope), translate(node.expressions[0], scope)
    return containers.subscript(container, index, scope.dialect)


def _cast(node: exp.Cast, scope: Scope) -> Value:
    return cast_syntax.translate(node, translate(node.this, scope), scope.dialect)


def _arithmetic(node: exp.Binary, scope: Scope) -> Value:
    return arithmetic.calculate(_ARITHMETIC[type(node)], *_sides(node, scope), scope.dialect)


def _bitwise(node: exp.Binary, scope: Scope) -> Value:
    # SQLGlot gives these operators one precedence, which is not Hive's.
    rivals = (*_BITWISE, *(_ARITHMETIC if isinstance(node, exp.BitwiseXor) else ()))
    if any(
        type(side) in rivals and type(side) is not type(node) for side in node.iter_expressions()
    ):
        raise StatementFailed(
            f"Add parentheses to {node.sql('hive')[:80]} to say what comes first."
        )
    return arithmetic.bitwise(_BITWISE[type(node)], list(_sides(node, scope)), scope.dialect)


def _connector(node: exp.And | exp.Or, scope: Scope) -> Value:
    parts = [condition(part, scope) for part in node.flatten(unnest=False)]
    return predicates.joined(node.key.upper(), parts)


def _row(node: exp.Expr, scope: Scope) -> list[Value]:
    parts = node.expressions if isinstance(node, exp.Tuple) else [node]
    return [translate(part, scope) for part in parts]


def _comparison(node: exp.Binary, scope: Scope) -> Value:
    operator, right = _COMPARISONS[type(node)], node.right
    if isinstance(right, exp.Any | exp.All):
        quantified, query = f"{operator} {right.key.upper()}", scope.query(right.this)
        return predicates.against_query(_row(node.left, scope), quantified, query, scope)
    if isinstance(node, exp.EQ) and isinstance(node.left, exp.Tuple):
        return predicates.among(_row(node.left, scope), [_row(right, scope)], scope.dialect)
    return predicates.compare(operator, *_sides(node, scope), scope.dialect)


def _between(node: exp.Between, scope: Scope) -> Value:
    allow_only(node, "this", "low", "high")
    value, low, high = (translate(node.args[part], scope) for part in ("this", "low", "high"))
    return predicates.between(value, low, high, scope.dialect)


def _in(node: exp.In, scope: Scope) -> Value:
    allow_only(node, "this", "expressions", "query")
    row = _row(node.this, scope)
    if query := node.args.get("query"):
        return predicates.against_query(row, "IN", scope.query(query), scope)
    return predicates.among(row, [_row(each, scope) for each in node.expressions], scope.dialect)


def _is(node: exp.Is, scope: Scope) -> Value:
    allow_only(node, "this", "expression")
    if isinstance(node.right, exp.Null):
        return fill("($1 IS NULL)", BOOLEAN, translate(node.left, scope))
    truths = condition(node.left, scope), condition(node.right, scope)
    return fill("($1 IS NOT DISTINCT FROM $2)", BOOLEAN, *truths)


def _like(node: exp.Expr, scope: Scope) -> Value:
    escape = None
    if isinstance(node, exp.Escape):
        node, escape = node.this, translate(node.expression, scope)
    if not isinstance(node, exp.Like | exp.ILike):
        raise unsupported_node(node)
    operator = ("NOT " if node.args.get("negate") else "") + node.key.upper()
    value, right = translate(node.left, scope), node.right
    patterns = _row(right.this if isinstance(right, exp.Any | exp.All) else right, scope)
    tests = [predicates.like(operator, value, each, escape, scope.dialect) for each in patterns]
    return predicates.joined("AND" if isinstance(right, exp.All) else "OR", tests)


def _case(node: exp.Case | exp.If, scope: Scope) -> Value:
    if isinstance(node, exp.If):
        branches, default, subject = [node], node.args.get("false"), None
    else:
        branches, default, subject = node.args["ifs"], node.args.get("default"), node.this
    results = [translate(branch.args["true"], scope) for branch in branches]
    results.append(translate(default, scope) if default else NULL)
    *results, otherwise = unify(results, scope.dialect)
    if subject:
        compared = [translate(each, scope) for each in (subject, *(b.this for b in branches))]
        tested, *tests = comparable(compared, scope.dialect)
        opening = f"CASE {tested.sql}"
    else:
        opening, tests = "CASE", [condition(branch.this, scope) for branch in branches]
    whens = " ".join(f"WHEN {a.sql} THEN {b.sql}" for a, b in zip(tests, results, strict=True))
    return Value(f"{opening} {whens} ELSE {otherwise.sql} END", otherwise.type)


def _scalar_query(node: exp.Expr, scope: Scope) -> Value:
    query = scope.query(node)
    if len(query.types) != 1:
        raise StatementFailed(f"A subquery used as a value gives {len(query.types)} columns.")
    return Value(f"({query.sql})", query.types[0])


def _array(node: exp.Array, scope: Scope) -> Value:
    return containers.array([translate(each, scope) for each in node.expressions], scope.dialect)


_TRANSLATORS: dict[type[exp.Expr], Callable[[Any, Scope], Value]] = {
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    **dict.fromkeys(_BITWISE, _bitwise),
    **dict.fromkeys(_COMPARISONS, _comparison),
    **dict.fromkeys((exp.And, exp.Or), _connector),
    **dict.fromkeys((exp.Cast, exp.TryCast), _cast),
    **dict.fromkeys((exp.Like, exp.ILike, exp.Escape), _like),
    **dict.fromkeys((exp.Case, exp.If), _case),
    **dict.fromkeys((exp.Subquery, exp.Select), _scalar_query),
    exp.Literal: _literal,
    exp.Neg: _negative,
    exp.Column: _column,
    exp.Dot: _field,
    exp.Bracket: _subscript,
    exp.Between: _between,
    exp.In: _in,
    exp.Is: _is,
    exp.Interval: lambda node, scope: intervals.translate(node, scope, translate),
    exp.Array: _array,
    exp.Identifier: lambda node, scope: scope.resolve([node.name.lower()]),  # In a lambda.
    exp.Null: lambda node, scope: NULL,
    exp.Boolean: lambda node, scope: values.boolean(node.this),
    exp.RawString: lambda node, scope: values.text(node.name),
    exp.HexString: lambda node, scope: fill("unhex($1)", BINARY, values.text(node.name)),
    exp.Paren: lambda node, scope: translate(node.this, scope),
    exp.Not: lambda node, scope: fill("(NOT $1)", BOOLEAN, condition(node.this, scope)),
    exp.Exists: lambda node, scope: Value(f"(EXISTS ({scope.query(node.this).sql}))", BOOLEAN),
    exp.IntDiv: lambda node, scope: arithmetic.whole_quotient(*_sides(node, scope), scope.dialect),
    exp.BitwiseNot: lambda node, scope: arithmetic.bitwise(
        "~ $1", [translate(node.this, scope)], scope.dialect
    ),
}
