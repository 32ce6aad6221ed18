"""Spark's and Presto's functions that apply a lambda to each element of an array."""

from sqlglot import exp

from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.functions.library import Call
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.scope import Field, Scope, Translate
from querybeat.warehouse.hiveql.types import BOOLEAN, Kind, array_of
from querybeat.warehouse.hiveql.values import Value, fill

_ANY = "if(list_contains($1, TRUE), TRUE, if(list_count($1) = len($1), FALSE, NULL))"
_ALL = "if(list_contains($1, FALSE), FALSE, if(list_count($1) = len($1), TRUE, NULL))"
_VERDICTS = {"exists": _ANY, "any_match": _ANY, "forall": _ALL, "all_match": _ALL}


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
