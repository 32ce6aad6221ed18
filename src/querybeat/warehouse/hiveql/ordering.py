"""How a query ends: ORDER BY, SORT BY, CLUSTER BY, DISTRIBUTE BY and LIMIT."""

import re
from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.hiveql import placement, windows
from querybeat.warehouse.hiveql.expressions import translate
from querybeat.warehouse.hiveql.functions.arrays import sort_key
from querybeat.warehouse.hiveql.refusals import allow_only, unsupported
from querybeat.warehouse.hiveql.scope import Field, Scope
from querybeat.warehouse.hiveql.values import Value, typed

_SORTING = ("order", "sort", "cluster")
ENDING = (*_SORTING, "distribute", "limit", "offset")
_BARE_CONSTANT = re.compile(r"\(*(-?\d+|'.*'|NULL|TRUE|FALSE)\)*", re.DOTALL)


def position_in(node: exp.Expr) -> int | None:
    """A whole number in GROUP BY or ORDER BY counts the selected columns, from 1."""
    return int(node.name) if isinstance(node, exp.Literal) and node.is_int else None


def no_such_position(position: int) -> StatementFailed:
    return StatementFailed(f"There is no column at position {position} of the SELECT list.")


def as_key(value: Value) -> Value:
    """A constant is wrapped, or DuckDB would take it for a position."""
    return typed(value, value.type) if _BARE_CONSTANT.fullmatch(value.sql) else value


def keys(node: exp.Expr) -> list[exp.Expr]:
    """With one reducer, SORT BY and CLUSTER BY order all of the rows."""
    clause = next(filter(None, map(node.args.get, _SORTING)), None)
    return _listed_in(clause) if clause else []


def _listed_in(clause: exp.Expr) -> list[exp.Expr]:
    """Hive allows parentheses round the whole list."""
    first, *others = clause.expressions
    is_ordered = isinstance(first, exp.Ordered)
    row = first.this if is_ordered else first
    if others or not isinstance(row, exp.Tuple):
        return clause.expressions
    direction = first.args if is_ordered else {"nulls_first": True}
    return [exp.Ordered(**{**direction, "this": key.copy()}) for key in row.expressions]


def with_outputs(columns: Sequence[Field], scope: Scope) -> Scope:
    return replace(scope, outputs={column.name: column.value for column in reversed(columns)})


def ending(node: exp.Expr, columns: Sequence[Field], scope: Scope) -> str:
    scope = with_outputs(columns, scope)

    def sql_of(key: exp.Expr) -> str:
        place = _selected(key, columns)
        value = translate(key, scope) if place is None else columns[place].value
        if value.type.parts and _nulls_are_lowest(key.parent):
            return sort_key(value).sql
        return as_key(value).sql if place is None else str(place + 1)

    if distribute := node.args.get("distribute"):
        windows.order_by(_listed_in(distribute), sql_of)  # Only checked: all rows go to one place.
    clauses = [windows.order_by(keys(node), sql_of)] if keys(node) else []
    for keyword in ("limit", "offset"):
        if clause := node.args.get(keyword):
            clauses.append(f"{keyword.upper()} {_row_count(clause, scope)}")
    return " ".join(clauses)


def _selected(key: exp.Expr, columns: Sequence[Field]) -> int | None:
    """The index of the selected column that the key names or counts."""
    position = position_in(key)
    if position is not None:
        if not 1 <= position <= len(columns):
            raise no_such_position(position)
        return position - 1
    if not isinstance(key, exp.Column) or key.table:
        return None
    name = key.name.lower()
    places = [place for place, column in enumerate(columns) if column.name == name]
    places = [place for place in places if columns[place].shown_as == name] or places
    if len({columns[place].value for place in places}) > 1:
        raise StatementFailed(f"The column {key.name} in ORDER BY is ambiguous.")
    return places[0] if places else None


def _nulls_are_lowest(key: exp.Expr | None) -> bool:
    if not isinstance(key, exp.Ordered):
        return True
    return bool(key.args.get("nulls_first")) != bool(key.args.get("desc"))


def _row_count(clause: exp.Expr, scope: Scope) -> str:
    allow_only(clause, "expression", "count", "direction", "limit_options")
    if options := clause.args.get("limit_options"):
        allow_only(options, "rows")
    count = clause.args.get("expression") or clause.args.get("count") or exp.Literal.number(1)
    if isinstance(count, exp.Column) and count.name.upper() == "ALL":
        return "ALL"
    placement.require_row_by_row(count, clause.key.upper(), Scope(scope.context))
    value = translate(count, Scope(scope.context))
    if not value.type.is_integer:
        raise unsupported(f"a {clause.key.upper()} that is not a whole number")
    if isinstance(value.literal, int) and value.literal < 0:
        raise StatementFailed(f"{clause.key.upper()} cannot be negative.")
    return value.sql
