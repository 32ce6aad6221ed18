"""The runs behind information_schema and sys: their rows, their counts, and the first in an order.

`started_only` is for Hive's executions: the runs that have started or ended, and auto-disables.
"""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, ColumnElement, Connection, func, null, select, type_coerce

from querybeat.metastore import runs as run_rows
from querybeat.metastore import runs_by_time
from querybeat.metastore.catalog import Bound, Key, Narrowing, Selection
from querybeat.metastore.db.batch import among
from querybeat.metastore.hidden_upstreams import Mask
from querybeat.metastore.tables import auto_disables, runs
from querybeat.model.run import Run, RunState
from querybeat.model.time_range import TimeRange

_RUNS_AT_A_TIME = 5000
_FEW_SCHEDULES = 100
_SAMPLES_FOR_A_ROW = 4
_SECOND = timedelta(seconds=1)
_CLOCKS_DIFFER = timedelta(minutes=1)  # So a run may seem to end that much before it starts.

_KEYS: dict[Key, ColumnElement[Any]] = {
    Key.ID: runs.c.id,
    Key.NOMINAL: runs.c.nominal_time,
    Key.STARTED: runs.c.started_at,
    Key.FINISHED: runs.c.finished_at,
    Key.STARTED_OR_FINISHED: func.coalesce(runs.c.started_at, runs.c.finished_at),
}
_SEARCHES = {
    Key.FINISHED: [runs_by_time.ended],
    Key.STARTED: [runs_by_time.candidates],
    Key.STARTED_OR_FINISHED: [runs_by_time.candidates, runs_by_time.ended],
}
_IS_RECENT = runs.c.id > select(func.max(runs.alias().c.id) - 5000).scalar_subquery()
# No column shows these two, and they are the longest to read.
_UNSHOWN = ("rendered", "report")
_SHOWN_RUNS = run_rows.SELECT.with_only_columns(
    *(null() if each.key in _UNSHOWN else each for each in run_rows.SELECT.selected_columns)
)


class Execution(NamedTuple):
    """Its times are in whole seconds since 1970."""

    id: int
    schedule_id: int
    state: RunState | None  # None on the row that records an auto-disable.
    node: str | None
    query_id: str | None
    error: str | None
    start: int
    end: int | None
    last_report: int | None


class Tally(NamedTuple):
    schedule_id: int | None  # This and the state are None where they were not asked for.
    state: RunState | None  # None also for auto-disables.
    rows: int


def scheduled_runs(tx: Connection, selection: Selection) -> Iterator[Run]:
    """In the order of their ids, and without `rendered` and `report`."""
    ids = sorted(tx.scalars(select(runs.c.id).where(*_of_runs(tx, selection))))
    masks = {
        each: Mask(tx, each, partial(selection.may_read, each)) for each in selection.namespaces
    }
    for start in range(0, len(ids), _RUNS_AT_A_TIME):
        some = _SHOWN_RUNS.where(among(runs.c.id, ids[start : start + _RUNS_AT_A_TIME]))
        for row in tx.execute(some.order_by(runs.c.id)).all():
            yield masks[selection.schedules[row.schedule_id].namespace].run(run_rows.from_row(row))


def executions(tx: Connection, selection: Selection) -> list[Execution]:
    """In the order of their ids."""
    outcome = (runs.c.state, runs.c.node, runs.c.query_id, runs.c.error)
    times = (_KEYS[Key.STARTED_OR_FINISHED], runs.c.finished_at, runs.c.reported_at)
    query = select(runs.c.id, runs.c.schedule_id, *outcome, *map(_seconds, times))
    rows = tx.execute(query.where(*_of_runs(tx, selection, started_only=True))).all()
    found = _with_errors_masked(tx, selection, list(map(Execution._make, rows)))
    return sorted(found + _auto_disables(tx, selection))


def tallies(
    tx: Connection, selection: Selection, *, started_only: bool, by_schedule: bool, by_state: bool
) -> list[Tally]:
    asked = ((runs.c.schedule_id, by_schedule), (runs.c.state, by_state))
    query = (
        select(*(column if is_asked else null() for column, is_asked in asked), func.count())
        .select_from(runs)
        .where(*_of_runs(tx, selection, started_only=started_only))
        .group_by(*(column for column, is_asked in asked if is_asked))
    )
    found = list(map(Tally._make, tx.execute(query)))
    if started_only:
        found += [Tally(each.schedule_id, None, 1) for each in _auto_disables(tx, selection)]
    return found


def cutoff(
    tx: Connection,
    selection: Selection,
    key: Key,
    rows: int,
    *,
    descending: bool,
    started_only: bool,
) -> Bound | None:
    """A bound that takes in the first `rows` in that order, and few more. None if there are fewer.

    Times mostly rise with the ids, so it is chosen among the runs at that end of the ids.
    """
    conditions = _of_runs(tx, selection, started_only=started_only, reads_by_id=True)
    sample = (
        select(_KEYS[key])
        .where(*conditions, _KEYS[key].is_not(None))
        .order_by(runs.c.id.desc() if descending else runs.c.id)
        .limit(rows if key is Key.ID else rows * _SAMPLES_FOR_A_ROW)
    )
    # Among the newest first, or SQLite would sort the whole history of several schedules.
    values = tx.scalars(sample.where(_IS_RECENT)).all() if descending else []
    if len(values) < rows:
        values = tx.scalars(sample).all()
    if len(values) < rows:
        return None
    last = sorted(values, reverse=descending)[rows - 1]
    if key is Key.ID:
        return Bound(key, last if descending else last + 1, is_start=descending)
    # The tables show whole seconds, so all runs of that second are tied.
    second = last.replace(microsecond=0)
    return Bound(key, second if descending else second + _SECOND, is_start=descending)


def _seconds(time: ColumnElement[Any]) -> ColumnElement[int]:
    return type_coerce(time, BigInteger) // 1_000_000


def _with_errors_masked(
    tx: Connection, selection: Selection, found: list[Execution]
) -> list[Execution]:
    """An expiry's error names what was awaited, which may be a schedule that is hidden."""
    expired = [each.id for each in found if each.state is RunState.EXPIRED]
    if not expired:
        return found
    masked = scheduled_runs(tx, replace(selection, wanted=Narrowing(run_ids=expired)))
    errors = {run.id: run.error for run in masked}
    return [
        each._replace(error=errors.get(each.id)) if each.state is RunState.EXPIRED else each
        for each in found
    ]


def _auto_disables(tx: Connection, selection: Selection) -> list[Execution]:
    notice = auto_disables.c
    query = select(notice.id, notice.schedule_id, notice.message, _seconds(notice.happened_at))
    for bound in selection.wanted.bounds:
        query = query.where(_meets(notice.id if bound.key is Key.ID else notice.happened_at, bound))
    return [
        Execution(number, schedule_id, None, None, None, message, at, at, None)
        for number, schedule_id, message, at in tx.execute(query)
        if schedule_id in selection.schedules
    ]


def _meets(column: ColumnElement[Any], bound: Bound) -> ColumnElement[bool]:
    return column >= bound.value if bound.is_start else column < bound.value


def _of_runs(
    tx: Connection, selection: Selection, *, started_only: bool = False, reads_by_id: bool = False
) -> list[ColumnElement[bool]]:
    wanted = selection.wanted
    conditions = [_meets(_KEYS[bound.key], bound) for bound in wanted.bounds]
    if started_only:
        conditions.append(_KEYS[Key.STARTED_OR_FINISHED].is_not(None))
    if wanted.states is not None:
        conditions += run_rows.in_states(wanted.states)
    ids = _near_in_time(tx, selection) if wanted.run_ids is None else wanted.run_ids
    if ids is not None:
        conditions.append(among(runs.c.id, ids))
    keys = {bound.key for bound in wanted.bounds}
    is_by_slot = Key.NOMINAL in keys and Key.ID not in keys and not reads_by_id

    # Neither planner knows how many ids a list has, so this settles whether each is looked up.
    are_few = len(selection.schedules) <= _FEW_SCHEDULES and not selection.has_every_schedule
    if ids is None and are_few:
        return [*conditions, runs.c.schedule_id.in_(selection.schedules)]
    of_schedules = among(runs.c.schedule_id, selection.schedules)
    if ids is None and is_by_slot:
        return [*conditions, of_schedules]
    return [*conditions, of_schedules.is_(True)]  # No index serves this form.


def _near_in_time(tx: Connection, selection: Selection) -> set[int] | None:
    """A few ids that include all runs within the bounds on a start or an end. None if many."""
    bounds = selection.wanted.bounds
    for key in _SEARCHES:
        starts, ends = _times(bounds, key, is_start=True), _times(bounds, key, is_start=False)
        if starts:
            break
    else:
        return None
    start = max(starts) if key is Key.FINISHED else max(starts) - _CLOCKS_DIFFER
    during = TimeRange(start, min(ends)) if ends else TimeRange(start)
    found: set[int] = set()
    for namespace in selection.namespaces:
        for search in _SEARCHES[key]:
            if (ids := search(tx, namespace, during)) is None:
                return None
            found |= ids
    return found


def _times(bounds: list[Bound], key: Key, *, is_start: bool) -> list[datetime]:
    values = (each.value for each in bounds if each.key is key and each.is_start is is_start)
    return [value for value in values if isinstance(value, datetime)]
