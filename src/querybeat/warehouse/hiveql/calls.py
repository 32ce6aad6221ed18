"""Translates a call, with its DISTINCT, FILTER, OVER or lambda."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.hiveql import constants, functions, hypothetical, sorting, windows
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.functions import percentiles
from querybeat.warehouse.hiveql.functions.aggregates import SKIPPING_NULLS
from querybeat.warehouse.hiveql.functions.library import Call, Role
from querybeat.warehouse.hiveql.generators import GENERATORS
from querybeat.warehouse.hiveql.refusals import allow_only, unsupported
from querybeat.warehouse.hiveql.scope import Field, Scope, Translate
from querybeat.warehouse.hiveql.spellings import SPELLINGS
from querybeat.warehouse.hiveql.types import BIGINT, BOOLEAN, Kind, array_of
from querybeat.warehouse.hiveql.values import Value, fill, listed, typed

_Clauses = dict[type[exp.Expr], exp.Expr]
_CLAUSES = (exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
_ORDERED_PERCENTILES = ("percentile_cont", "percentile_disc")
_PERCENTILES = (*_ORDERED_PERCENTILES, "percentile", "percentile_approx", "approx_percentile")
_ANY = "if(list_contains($1, TRUE), TRUE, if(list_count($1) = len($1), FALSE, NULL))"
_ALL = "if(list_contains($1, FALSE), FALSE, if(list_count($1) = len($1), TRUE, NULL))"
_VERDICTS = {"exists": _ANY, "any_match": _ANY, "forall": _ALL, "all_match": _ALL}


def is_call(node: exp.Expr) -> bool:
    return isinstance(node, (exp.Anonymous, *_CLAUSES)) or type(node) in SPELLINGS


def translate(node: exp.Expr, scope: Scope, translate_part: Translate) -> Value:
    clauses: _Clauses = {}
    node = _peel(node, _CLAUSES, clauses)
    if type(node) in SPELLINGS:
        name, arguments = SPELLINGS[type(node)](node, scope.dialect)
    elif isinstance(node, exp.Anonymous):
        name, arguments = node.name.lower(), node.expressions
    else:
        raise unsupported(f"{node.sql('hive')[:80]} as an aggregate or window function")
    if any(isinstance(argument, exp.Lambda) for argument in arguments) and not clauses:
        return higher_order(name, arguments, scope, translate_part)
    if name in ("grouping", "grouping_id") and not clauses:
        keys = [translate_part(argument, scope) for argument in arguments]
        return grouping_id(keys or scope.group_keys)
    if name in GENERATORS:
        raise StatementFailed(
            f"{name}() makes rows, so it stands alone after SELECT, or in a LATERAL VIEW."
        )

    arguments = _bare_arguments(name, arguments, clauses)
    if exp.WithinGroup in clauses:
        return _within_group(name, arguments, clauses, scope.without_outputs(), translate_part)
    overload = functions.find(name, len(arguments), scope.dialect)
    if name in _PERCENTILES:
        _check_fraction(name, arguments[1])
    _check_clauses(name, overload.role, clauses)
    if overload.role is Role.AGGREGATE and exp.Window not in clauses:
        scope = scope.without_outputs()
    values = [translate_part(argument, scope) for argument in arguments]
    if name in ("round", "bround") and len(values) == 2:
        values[1] = _folded(arguments[1], values[1])
    call = Call(name, values, scope.dialect)
    return overload.builder(_with_clauses(call, clauses, scope, translate_part))


def _folded(node: exp.Expr, value: Value) -> Value:
    """A rounded decimal's type depends on its places, so `1 + 1` has to be known for 2."""
    amount = constants.folded(node) if value.type.is_integer else None
    return value if amount is None else replace(value, literal=int(amount))


def _within_group(
    name: str, arguments: list[exp.Expr], clauses: _Clauses, scope: Scope, translate_part: Translate
) -> Value:
    if name not in (*hypothetical.RANKS, *_ORDERED_PERCENTILES):
        raise unsupported(f"WITHIN GROUP after {name}()")
    if clauses.keys() - {exp.WithinGroup, exp.Filter}:
        raise unsupported("WITHIN GROUP together with DISTINCT, IGNORE NULLS or OVER")
    order = clauses[exp.WithinGroup].expression
    if not isinstance(order, exp.Order):
        raise StatementFailed("WITHIN GROUP needs (ORDER BY ...) after it.")
    if not all(key.find(exp.Column) for key in order.expressions):
        raise unsupported("a constant as a key in WITHIN GROUP")
    keys = sorting.sort_keys(order.expressions, lambda key: translate_part(key, scope))
    call = Call(name, [translate_part(argument, scope) for argument in arguments], scope.dialect)
    call = _with_clauses(call, clauses, scope, translate_part)
    if name in hypothetical.RANKS:
        return hypothetical.rank(call, keys)
    if len(keys) != 1 or len(arguments) != 1:
        raise call.failure("takes one fraction, and one key in WITHIN GROUP")
    _check_fraction(name, arguments[0])
    call = replace(call, args=[keys[0].value, *call.args])
    return percentiles.ordered(call, keys[0].descending)


def _check_fraction(name: str, fraction: exp.Expr) -> None:
    calls = {call.name.lower() for call in fraction.find_all(exp.Anonymous)}
    if fraction.find(exp.Column, exp.Query) or calls & functions.RANDOM:
        raise unsupported(f"{name}() with a fraction that is no constant")


def grouping_id(keys: Sequence[Value]) -> Value:
    if not keys:
        raise StatementFailed("GROUPING__ID and grouping() need a GROUP BY.")
    return typed(Value(f"grouping({listed(*keys)})", BIGINT), BIGINT)


def _peel(node: exp.Expr, kinds: tuple[type[exp.Expr], ...], clauses: _Clauses) -> exp.Expr:
    """What the clauses wrap. They are noted in `clauses`."""
    while isinstance(node, kinds):
        clauses[type(node)] = node
        node = node.this
    return node


def _bare_arguments(name: str, arguments: list[exp.Expr], clauses: _Clauses) -> list[exp.Expr]:
    arguments = [
        _peel(argument, (exp.IgnoreNulls, exp.RespectNulls, exp.Order), clauses)
        if isinstance(argument, exp.Order) or name in SKIPPING_NULLS
        else argument
        for argument in arguments
    ]
    if arguments and isinstance(arguments[0], exp.Distinct):
        allow_only(arguments[0], "expressions")
        clauses[exp.Distinct] = arguments[0]
        return [*arguments[0].expressions, *arguments[1:]]
    if name == "count" and len(arguments) == 1 and isinstance(arguments[0], exp.Star):
        return []
    return arguments


def _check_clauses(name: str, role: Role, clauses: _Clauses) -> None:
    if role is Role.SCALAR and clauses:
        raise StatementFailed(f"{name}() is no aggregate, so it takes no DISTINCT, FILTER or OVER.")
    if role is Role.WINDOW and exp.Window not in clauses:
        raise StatementFailed(f"{name}() needs OVER (...) after it.")
    if role is Role.WINDOW and clauses.keys() & {exp.Distinct, exp.Filter}:
        raise StatementFailed(f"{name}() is no aggregate, so it takes no DISTINCT or FILTER.")
    if exp.IgnoreNulls in clauses and name not in SKIPPING_NULLS:
        raise unsupported(f"IGNORE NULLS on {name}()")


def _with_clauses(call: Call, clauses: _Clauses, scope: Scope, translate_part: Translate) -> Call:
    order = suffix = ""
    if written := clauses.get(exp.Order):
        keys = sorting.sort_keys(written.expressions, lambda key: translate_part(key, scope))
        if exp.Distinct in clauses and any(key.value not in call.args for key in keys):
            raise call.failure("can sort DISTINCT values only by those values")
        order = " " + sorting.clause(keys)
    if only := clauses.get(exp.Filter):
        wanted = convert(translate_part(only.expression.this, scope), BOOLEAN, scope.dialect)
        suffix += f" FILTER (WHERE {wanted.sql})"
    call = replace(
        call,
        distinct=exp.Distinct in clauses,
        ignore_nulls=exp.IgnoreNulls in clauses,
        order=order,
        suffix=suffix,
    )
    if window := clauses.get(exp.Window):
        return windows.applied(call, windows.translate(window, scope, translate_part))
    return call


def higher_order(name: str, arguments: list[exp.Expr], scope: Scope, translate: Translate) -> Value:
    known = name in ("transform", "filter", *_VERDICTS) and len(arguments) == 2
    if not known or not isinstance(arguments[1], exp.Lambda) or len(arguments[1].expressions) != 1:
        raise unsupported(f"{name}() with such a lambda")
    whole = Call(name, [translate(arguments[0], scope)], scope.dialect).container(0, Kind.ARRAY)
    element = Value(scope.context.new_name("element"), whole.type.parts[0])
    parameter = Field("", arguments[1].expressions[0].name.lower(), element)
    body = translate(arguments[1].this, scope.inner([parameter]))
    if name != "transform":
        body = convert(body, BOOLEAN, scope.dialect)
    applied = f"({whole.sql}, lambda {element.sql}: {body.sql})"
    if name == "filter":
        return Value(f"list_filter{applied}", whole.type)
    results = Value(f"list_transform{applied}", array_of(body.type))
    return results if name == "transform" else fill(_VERDICTS[name], BOOLEAN, results)
