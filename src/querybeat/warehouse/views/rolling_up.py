"""Works out a query's aggregates from those of a view that groups alike or more finely."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from sqlglot import exp

from querybeat.warehouse.hiveql import functions
from querybeat.warehouse.hiveql.functions.library import Role
from querybeat.warehouse.hiveql.types import MAX_PRECISION, Kind, Type, type_of
from querybeat.warehouse.views.blocks import Block, Unproven, require
from querybeat.warehouse.views.implication import text_of

_AGGREGATES = frozenset(
    name
    for library in functions.LIBRARIES.values()
    for name, overloads in library.functions.items()
    if any(overload.role is Role.AGGREGATE for overload in overloads)
)
_COUNTS = ("count", "count_if")
_IGNORING_REPEATS = ("min", "max", "bool_and", "bool_or", "every")
_OTHER_CALL_FORMS = (exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)

# The SUM of a decimal has 10 digits more than it, and its AVG has 4 more after the point.
_SUM_DIGITS, _AVERAGE_DIGITS = 10, 4
_WIDEST_TO_SUM = MAX_PRECISION - _SUM_DIGITS
# A wider sum leaves its quotient too few digits to be rounded a second time without harm.
_WIDEST_SUM_TO_AVERAGE = 22


class _Total(NamedTuple):
    column: exp.Column
    type: exp.DataType


def is_aggregate(node: exp.Expr) -> bool:
    """Also for the call of a window function, such as the `sum(x)` of `sum(x) OVER ()`."""
    call = _call(node)
    return isinstance(call, exp.Anonymous) and call.name.lower() in _AGGREGATES


def aggregates_in(tree: exp.Expr) -> list[exp.Expr]:
    return [node for node in tree.walk() if _aggregates_groups(node)]


def is_grouped(query: exp.Expr) -> bool:
    return bool(query.args.get("group") or aggregates_in(query))


def fineness(view_query: exp.Expr) -> float:
    group = view_query.args.get("group")
    return len(group.expressions) if group else 0 if is_grouped(view_query) else math.inf


class RollUp:
    """Raises Unproven if the query could tell a row of the view from the rows that made it."""

    def __init__(self, asked: Block, view: Block, further_conditions: Sequence[exp.Expr]) -> None:
        query = asked.select
        is_distinct = query.args.get("distinct") and not query.find(exp.Window)
        require(is_grouped(query) or is_distinct)
        require(not view.has_grouping_sets and not query.find(*_OTHER_CALL_FORMS))
        same_tables = asked.tables.keys() == view.tables.keys()
        if not view.group_keys:  # It has a row even where its source has none.
            require(same_tables and not further_conditions)
            require(aggregates_in(query) and not query.args.get("group"))
        self._is_same_grouping = (
            same_tables and not asked.has_grouping_sets and _keys(asked) == _keys(view)
        )
        self._asked = asked
        self._totals: dict[str, _Total] = {}

    def add(self, held: exp.Expr, column: exp.Column, declared: exp.DataType) -> None:
        """Tell it of a column of the view that holds an aggregate, or is computed from some."""
        self._totals[_text(held)] = _Total(column, declared)

    def total_for(self, node: exp.Expr) -> exp.Expr | None:
        """What stands for a node of the query. None if only its parts have to be looked at."""
        if not isinstance(node, exp.Condition | exp.Filter) or _is_call_of_window(node):
            return None
        total = self._totals.get(_text(node))
        if total and self._is_same_grouping:
            return _apply("min", total.column)  # Of the one row that the group has.
        if not _aggregates_groups(node):
            return None
        call = _call(node)
        name, is_distinct = call.name.lower(), call.find(exp.Distinct)
        if total and name in _IGNORING_REPEATS:
            return _apply(name, total.column)
        if is_distinct or name in _IGNORING_REPEATS:
            return None  # Its arguments must be among the view's keys.
        if total and name in _COUNTS:
            return _cast(_apply("coalesce", _sum(total), exp.Literal.number(0)), total.type)
        if total and name == "sum":
            # A group whose sum overflowed holds NULL, which a second sum would pass over.
            summed = self._argument_type(call)
            require(summed.kind is not Kind.DECIMAL or summed.precision <= _WIDEST_TO_SUM)
            return _sum(total)
        # SUM takes a text that is no number for 0, and AVG leaves it out.
        require(name == "avg" and self._argument_type(call).is_number)
        return self._average(node)

    def _argument_type(self, call: exp.Expr) -> Type:
        return self._asked.type_of(call.expressions[0])

    def _average(self, node: exp.Expr) -> exp.Expr:
        total = self._totals.get(_text(_renamed(node, "sum")))
        count = self._totals.get(_text(_renamed(node, "count")))
        if not (total and count):
            raise Unproven
        divisor = _apply("nullif", _sum(count), exp.Literal.number(0))
        summed = type_of(total.type)
        if summed.kind is not Kind.DECIMAL:
            parts: exp.Expr = total.column.copy()
            if summed.is_integer:  # Their sum may outgrow a BIGINT, which does not trouble AVG.
                parts = _cast(parts, exp.DataType.build("decimal(19, 0)"))
            dividend = _cast(_apply("sum", parts), exp.DataType.build("double"))
            return exp.paren(exp.Div(this=dividend, expression=divisor))
        require(summed.precision <= _WIDEST_SUM_TO_AVERAGE)
        precision = summed.precision - _SUM_DIGITS + _AVERAGE_DIGITS
        average = exp.DataType.build(f"decimal({precision}, {summed.scale + _AVERAGE_DIGITS})")
        return _cast(exp.Div(this=_sum(total), expression=divisor), average)


def _call(node: exp.Expr) -> exp.Expr:
    """Without its FILTER."""
    call: exp.Expr = node.this if isinstance(node, exp.Filter) else node
    return call


def _is_call_of_window(node: exp.Expr) -> bool:
    if node.arg_key == "this" and isinstance(node.parent, exp.Filter):
        node = node.parent
    return node.arg_key == "this" and isinstance(node.parent, exp.Window)


def _aggregates_groups(node: exp.Expr) -> bool:
    return is_aggregate(node) and not _is_call_of_window(node)


def _keys(block: Block) -> set[str]:
    return {text_of(key.unnest()) for key in block.group_keys}


def _text(expression: exp.Expr) -> str:
    """`count(1)` is `count(*)`. A call that stands before FILTER is not the call alone."""
    text = text_of(expression)
    if expression.arg_key == "this" and isinstance(expression.parent, exp.Filter):
        return f"{text} FILTER"
    return "COUNT(*)" if text == "COUNT(1)" else text


def _renamed(aggregate: exp.Expr, function: str) -> exp.Expr:
    renamed = aggregate.copy()
    _call(renamed).set("this", function)
    return renamed


def _sum(total: _Total) -> exp.Expr:
    return _cast(_apply("sum", total.column), total.type)


def _apply(function: str, *arguments: exp.Expr) -> exp.Expr:
    return exp.Anonymous(this=function, expressions=[each.copy() for each in arguments])


def _cast(value: exp.Expr, to: exp.DataType) -> exp.Expr:
    return exp.Cast(this=value, to=to.copy())
