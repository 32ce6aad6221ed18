"""Which demands of a query's WHERE clause the metastore can meet first, to spare rows."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from sqlglot import exp

from querybeat.catalog.view import View
from querybeat.limits import MAX_ID, storable
from querybeat.metastore.catalog import Bound, Key, Narrowing
from querybeat.timing.wallclock import FIRST_YEAR, LAST_YEAR

_MOST_VALUES = 1000
# Any other spelling is left to the query's own cast.
_PLAIN_TIME = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d)?", re.ASCII)


def narrowing(table: exp.Table, view: View) -> Narrowing:
    """A comparison in WHERE rejects NULL, so it is safe on either side of an outer join."""
    wanted = Narrowing()
    select = table.parent_select
    is_direct = isinstance(table.parent, exp.From | exp.Join) and table.parent.parent is select
    if select is None or not is_direct or table.alias_column_names:
        return wanted
    for condition in _demands(select.args.get("where")):
        for side, literals in _equalities(condition):
            if name := own_name(side, table, view):
                _narrow(wanted, view, name, literals)
        for lower, higher in _orderings(condition):
            if name := own_name(higher, table, view):
                wanted.bounds += _bounds(view, name, lower, is_start=True)
            if name := own_name(lower, table, view):
                wanted.bounds += _bounds(view, name, higher, is_start=False)
    return wanted


def own_name(node: exp.Expr, table: exp.Table, view: View) -> str | None:
    """If it is a column of this table."""
    if not isinstance(node, exp.Column) or node.name.lower() not in view.types:
        return None
    return node.name.lower() if node.table.lower() in ("", table.alias_or_name.lower()) else None


def whole_number(node: exp.Expr) -> int | None:
    """If it is the literal of one that the metastore can hold."""
    is_whole = isinstance(node, exp.Literal) and node.is_int
    return int(node.name) if is_whole and len(node.name) < len(str(MAX_ID)) else None


def _bounds(view: View, column: str, side: exp.Expr, *, is_start: bool) -> Iterator[Bound]:
    """One that includes the value of `side`, if the metastore can compare with that."""
    key = view.history.keys.get(column) if view.history else None
    if key is Key.ID:
        if (number := whole_number(side)) is not None:
            yield Bound(key, number if is_start else number + 1, is_start)
    elif key:
        time = _time_of_epoch(side) if view.types[column] == "bigint" else _time_of(side)
        if time:
            # The table shows whole seconds, and the metastore holds their fractions too.
            yield Bound(key, time if is_start else time + timedelta(seconds=1), is_start)


def _narrow(wanted: Narrowing, view: View, column: str, literals: list[exp.Expr]) -> None:
    if all(literal.is_string for literal in literals):
        texts = {storable(literal.name) for literal in literals}
        if column == "schedule_name":
            wanted.names = texts
        elif column == "state" and view.history:
            words = view.history.state_words
            wanted.states = [state for state, word in words.items() if state and word in texts]
    elif all(whole_number(literal) is not None for literal in literals):
        ids = [int(literal.name) for literal in literals]
        if column in ("scheduled_query_id", "schedule_id"):
            wanted.schedule_ids = ids
        elif column in ("scheduled_execution_id", "run_id"):
            wanted.run_ids = ids


def _demands(where: exp.Where | None) -> Iterator[exp.Expr]:
    """The conditions that AND joins."""
    pending = [where.this] if where else []
    while pending:
        condition = pending.pop().unnest()
        if isinstance(condition, exp.And):
            pending += [condition.left, condition.right]
        else:
            yield condition


def _equalities(condition: exp.Expr) -> Iterator[tuple[exp.Expr, list[exp.Expr]]]:
    """As in `x = literal` and `x IN (literals)`."""
    sides = []
    if isinstance(condition, exp.EQ):
        sides = [(condition.left, [condition.right]), (condition.right, [condition.left])]
    elif isinstance(condition, exp.In):
        sides = [(condition.this, condition.expressions)]
    for side, values in sides:
        are_literals = all(isinstance(value, exp.Literal) for value in values)
        if are_literals and 0 < len(values) <= _MOST_VALUES:
            yield side, values


def _orderings(condition: exp.Expr) -> list[tuple[exp.Expr, exp.Expr]]:
    """Pairs of which the first is at most the second."""
    if isinstance(condition, exp.LT | exp.LTE):
        return [(condition.left, condition.right)]
    if isinstance(condition, exp.GT | exp.GTE):
        return [(condition.right, condition.left)]
    if isinstance(condition, exp.EQ):
        return [(condition.left, condition.right), (condition.right, condition.left)]
    if isinstance(condition, exp.Between) and not condition.args.get("symmetric"):
        return [(condition.args["low"], condition.this), (condition.this, condition.args["high"])]
    return []


def _time_of(side: exp.Expr) -> datetime | None:
    """Of a string, alone or after TIMESTAMP."""
    if isinstance(side, exp.Cast) and side.to.is_type("timestamp"):
        side = side.this
    if side.is_string and _PLAIN_TIME.fullmatch(side.name):
        with suppress(ValueError):
            time = datetime.fromisoformat(side.name).replace(tzinfo=UTC)
            return time if FIRST_YEAR <= time.year <= LAST_YEAR else None
    return None


def _time_of_epoch(side: exp.Expr) -> datetime | None:
    seconds = whole_number(side)
    if seconds is None or seconds >= datetime(LAST_YEAR, 1, 1, tzinfo=UTC).timestamp():
        return None
    return datetime.fromtimestamp(seconds, UTC)
