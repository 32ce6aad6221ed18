"""Syntax that is another way to write a call, such as `a || b` or `EXTRACT(day FROM d)`."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.refusals import allow_only, unsupported

NameAndArguments = tuple[str, list[exp.Expr]]
Spelling = Callable[[Any, Dialect], NameAndArguments]

_FIELDS = ("year", "quarter", "month", "day", "hour", "minute", "second")
_HIVE_FIELDS = {
    "week": "weekofyear",
    "dayofweek": "dayofweek",
    "dow": "dayofweek",
    "doy": "dayofyear",
}
_PRESTO_FIELDS = ("week", "dow", "doy", "day_of_week", "day_of_month", "day_of_year")


def _call(name: str, *parts: str) -> Spelling:
    def spelling(node: exp.Expr, dialect: Dialect) -> NameAndArguments:
        allow_only(node, *parts)
        return name, [node.args[part] for part in parts if node.args.get(part)]

    return spelling


def _concatenation(node: exp.DPipe, dialect: Dialect) -> NameAndArguments:
    return "concat", list(node.flatten(unnest=False))


def _extract(node: exp.Extract, dialect: Dialect) -> NameAndArguments:
    field = node.name.lower()
    if field.removesuffix("s") in (*_FIELDS, "week"):
        field = field.removesuffix("s")
    if field in _FIELDS or (dialect is Dialect.PRESTO and field in _PRESTO_FIELDS):
        return field, [node.expression]
    if field not in _HIVE_FIELDS:
        raise unsupported(f"EXTRACT({field.upper()} FROM ...)")
    return _HIVE_FIELDS[field], [node.expression]


def _trim(node: exp.Trim, dialect: Dialect) -> NameAndArguments:
    allow_only(node, "this", "expression", "position")
    name = {"LEADING": "ltrim", "TRAILING": "rtrim"}.get(node.args.get("position") or "", "trim")
    arguments = [node.this, node.expression] if node.expression else [node.this]
    return name, arguments[::-1] if dialect is Dialect.SPARK else arguments


SPELLINGS: dict[type[exp.Expr], Spelling] = {
    exp.DPipe: _concatenation,
    exp.Concat: lambda node, dialect: ("concat", node.expressions),  # 'side' ' by side'
    exp.Tuple: lambda node, dialect: ("row", node.expressions),
    exp.Extract: _extract,
    exp.Trim: _trim,
    exp.Substring: _call("substr", "this", "start", "length"),
    exp.StrPosition: _call("position", "substr", "this"),
    exp.RegexpLike: _call("regexp_like", "this", "expression"),
    exp.Transform: _call("transform", "this", "expression"),
    exp.BitwiseLeftShift: _call("shiftleft", "this", "expression"),
    exp.BitwiseRightShift: _call("shiftright", "this", "expression"),
    exp.CurrentDate: _call("current_date"),
    exp.CurrentTimestamp: _call("current_timestamp"),
    exp.Localtimestamp: _call("current_timestamp"),
}
