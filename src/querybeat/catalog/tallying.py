"""Lets the metastore count, where a query tells runs apart only by their schedule and state.

Each tally becomes that many like rows in the copy, so the query itself needs no rewriting.
"""

from collections.abc import Iterator, Sequence

from sqlglot import exp

from querybeat.catalog.view import History, View
from querybeat.metastore import Transaction, catalog_runs
from querybeat.metastore.catalog import Key, Selection
from querybeat.model.result import Column, Row, Value
from querybeat.warehouse.queries.trees import function_name

_OF_A_SCHEDULE = {"schedule_id", "scheduled_query_id", "schedule_name", "namespace"}


def tallied_columns(query: exp.Expr, table: exp.Table, view: View) -> list[Column] | None:
    """All that the query can mean of this table's columns. None if tallies cannot give them."""
    select = table.parent_select
    if (
        not (view.history and select and any(map(_is_count, select.walk())))
        or table.alias_column_names
    ):
        return None
    if any(not _is_count(star.parent) for star in query.find_all(exp.Star)):
        return None
    if any(join.method for join in query.find_all(exp.Join)):  # NATURAL names no column.
        return None
    named = set()
    for name in query.find_all(exp.Identifier):
        column = name.name.lower()
        if column not in view.types:
            continue
        is_counted_id = view.history.keys.get(column) is Key.ID and _is_only_counted(name)
        if not (column == "state" or column in _OF_A_SCHEDULE or is_counted_id):
            return None
        named.add(column)
    return [column for column in view.columns if column.name in named]


def _is_count(node: exp.Expr | None) -> bool:
    return function_name(node) == "count"


def _is_only_counted(name: exp.Identifier) -> bool:
    """As in `count(run_id)`, for which any id will do."""
    return isinstance(name.parent, exp.Column) and _is_count(name.parent.parent)


def tallies(
    tx: Transaction, selection: Selection, history: History, columns: Sequence[Column]
) -> Iterator[Row]:
    """The values of these columns, and then the number of rows that have them."""
    names = [column.name for column in columns]
    for tally in catalog_runs.tallies(
        tx,
        selection,
        started_only=history.started_only,
        by_schedule=not _OF_A_SCHEDULE.isdisjoint(names),
        by_state="state" in names,
    ):
        values: dict[str, Value] = {"state": history.state_words.get(tally.state)}
        if tally.schedule_id is not None:
            values["schedule_id"] = values["scheduled_query_id"] = tally.schedule_id
            values["schedule_name"], values["namespace"] = selection.schedules[tally.schedule_id]
        yield (*(values.get(name, 0) for name in names), tally.rows)
