"""Translates an expression. A kind of node that is not listed here is refused."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import (
    arithmetic,
    calls,
    cast_syntax,
    constants,
    intervals,
    literals,
    predicate_syntax,
    predicates,
    replanning,
    values,
)
from querybeat.warehouse.hiveql.casts import convert, padded
from querybeat.warehouse.hiveql.coercion import unify
from querybeat.warehouse.hiveql.functions import containers
from querybeat.warehouse.hiveql.refusals import unsupported, unsupported_node
from querybeat.warehouse.hiveql.scope import Scope, member
from querybeat.warehouse.hiveql.types import BINARY, BOOLEAN, STRING, Kind
from querybeat.warehouse.hiveql.values import NULL, Value, fill

_ARITHMETIC = {exp.Add: "+", exp.Sub: "-", exp.Mul: "*", exp.Div: "/", exp.Mod: "%"}
_BITWISE: dict[type[exp.Expr], str] = {
    exp.BitwiseAnd: "&",
    exp.BitwiseOr: "|",
    exp.BitwiseXor: "^",
    exp.BitwiseNot: "~",
}


def translate(node: exp.Expr, scope: Scope) -> Value:
    if translator := _TRANSLATORS.get(type(node)):
        value = translator(node, scope)
    elif predicate := predicate_syntax.TRANSLATORS.get(type(node)):
        value = predicate(node, scope, translate)
    elif calls.is_call(node):
        value = calls.translate(node, scope, translate)
    else:
        raise unsupported_node(node)
    return replanning.settle(node, value) if scope.dialect is Dialect.HIVE else value


def condition(node: exp.Expr, scope: Scope) -> Value:
    return predicates.truth(translate(node, scope), scope.dialect)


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
    if path == ["grouping__id"] and not scope.has("grouping__id"):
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


def _bitwise(node: exp.Expr, scope: Scope) -> Value:
    operands = [translate(operand, scope) for operand in node.iter_expressions()]
    return arithmetic.bitwise(_BITWISE[type(node)], operands, scope.dialect)


def _case(node: exp.Case | exp.If, scope: Scope) -> Value:
    if isinstance(node, exp.If):
        branches, default, subject = [node], node.args.get("false"), None
    else:
        branches, default, subject = node.args["ifs"], node.args.get("default"), node.this
    results = [translate(branch.args["true"], scope) for branch in branches]
    results.append(translate(default, scope) if default else NULL)
    *results, otherwise = unify(results, scope.dialect)
    if subject:
        tested = translate(subject, scope)
        tests = [_is_case(tested, branch.this, scope) for branch in branches]
    else:
        tests = [condition(branch.this, scope) for branch in branches]
    whens = " ".join(f"WHEN {a.sql} THEN {b.sql}" for a, b in zip(tests, results, strict=True))
    return Value(f"CASE {whens} ELSE {otherwise.sql} END", otherwise.type)


def _is_case(tested: Value, node: exp.Expr, scope: Scope) -> Value:
    """Hive casts a constant after WHEN to the type of what is tested, as it does not for `=`."""
    choice = translate(node, scope)
    has_fraction = not choice.type.is_integer and isinstance(constants.written(node), Decimal)
    if scope.dialect is Dialect.HIVE:
        if tested.type.is_text and not node.find(exp.Column):
            choice = (
                padded(choice) if choice.type.is_text else convert(choice, STRING, scope.dialect)
            )
            if tested.type.kind is Kind.CHAR:
                choice = fill("rtrim($1, ' ')", STRING, choice)
        elif tested.type.is_integer and has_fraction:
            choice = convert(choice, tested.type, scope.dialect)
    return predicates.compare("=", tested, choice, scope.dialect)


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
    **dict.fromkeys((exp.Cast, exp.TryCast), _cast),
    **dict.fromkeys((exp.Case, exp.If), _case),
    **dict.fromkeys((exp.Subquery, exp.Select), _scalar_query),
    exp.Literal: _literal,
    exp.Neg: _negative,
    exp.Column: _column,
    exp.Dot: _field,
    exp.Bracket: _subscript,
    exp.Interval: lambda node, scope: intervals.translate(node, scope, translate),
    exp.Array: _array,
    exp.Identifier: lambda node, scope: scope.resolve([node.name.lower()]),  # In a lambda.
    exp.Null: lambda node, scope: NULL,
    exp.Boolean: lambda node, scope: values.boolean(node.this),
    exp.RawString: lambda node, scope: values.text(node.name),
    exp.HexString: lambda node, scope: fill("unhex($1)", BINARY, values.text(node.name)),
    exp.Paren: lambda node, scope: translate(node.this, scope),
    exp.Exists: lambda node, scope: Value(f"(EXISTS ({scope.query(node.this).sql}))", BOOLEAN),
    exp.IntDiv: lambda node, scope: arithmetic.whole_quotient(*_sides(node, scope), scope.dialect),
}
