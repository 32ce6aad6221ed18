"""The rows behind information_schema and sys, from every namespace."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select, text

from querybeat.metastore import runs as run_rows
from querybeat.metastore import runs_by_time, skipped
from querybeat.metastore import schedules as schedule_rows
from querybeat.metastore.db.batch import among
from querybeat.metastore.hidden_upstreams import Mask
from querybeat.metastore.tables import LEASED, auto_disables, clusters, runs, schedules
from querybeat.model.ledger import SkippedSlots
from querybeat.model.run import Run, RunState
from querybeat.model.schedule import Schedule, ScheduleRef
from querybeat.model.time_range import TimeRange

TIME_COLUMNS = ("nominal_time", "started_at", "finished_at")
_RUNS_AT_A_TIME = 5000


class TimeBound(NamedTuple):
    column: str  # One of `TIME_COLUMNS`.
    time: datetime
    is_start: bool  # A start is included, and an end is not.


@dataclass(slots=True)
class Narrowing:
    """What a query's WHERE clause demands. None is no demand."""

    names: Collection[str] | None = None
    schedule_ids: Collection[int] | None = None
    run_ids: Collection[int] | None = None
    states: Collection[RunState] | None = None
    bounds: list[TimeBound] = field(default_factory=list)


class Execution(NamedTuple):
    id: int
    schedule_id: int
    schedule_name: str
    namespace: str
    owner: str
    state: RunState | None  # None on the row that records an auto-disable.
    node: str | None
    query_id: str | None
    error: str | None
    started_at: datetime
    finished_at: datetime | None
    reported_at: datetime | None


def _of_schedules(wanted: Narrowing) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = [schedules.c.name_key.is_not(None)]
    if wanted.names is not None:
        # The index of names starts with the namespace, and each namespace in use has a cluster.
        conditions.append(schedules.c.namespace.in_(select(clusters.c.namespace)))
        conditions.append(schedules.c.name_key.in_([*map(schedule_rows.name_key, wanted.names)]))
    if wanted.schedule_ids is not None:
        conditions.append(among(schedules.c.id, wanted.schedule_ids))
    return conditions


def _of_runs(wanted: Narrowing) -> list[ColumnElement[bool]]:
    conditions = []
    if wanted.run_ids is not None:
        conditions.append(among(runs.c.id, wanted.run_ids))
    if wanted.states is not None:
        conditions.append(runs.c.state.in_(wanted.states))
    for column, time, is_start in wanted.bounds:
        conditions.append(runs.c[column] >= time if is_start else runs.c[column] < time)
    return conditions


def scheduled_runs(
    tx: Connection, wanted: Narrowing, may_read: Callable[[str, ScheduleRef], bool]
) -> Iterator[tuple[str, Run]]:
    """Each with its namespace, in the order of their ids."""
    every = select(schedules.c.namespace, schedules.c.id, schedules.c.name, schedules.c.owner)
    namespaces = {
        row.id: row.namespace
        for row in tx.execute(every.where(*_of_schedules(wanted))).all()
        if may_read(row.namespace, ScheduleRef(row.id, row.name, row.owner))
    }
    near = _started_near(tx, set(namespaces.values()), wanted.bounds)
    among_them = among(runs.c.schedule_id, namespaces) if near is None else among(runs.c.id, near)
    matching = select(runs.c.id, runs.c.schedule_id).where(among_them, *_of_runs(wanted))
    ids = sorted(row.id for row in tx.execute(matching) if row.schedule_id in namespaces)
    masks = {each: Mask(tx, each, partial(may_read, each)) for each in set(namespaces.values())}
    for start in range(0, len(ids), _RUNS_AT_A_TIME):
        for run in reversed(run_rows.several(tx, ids[start : start + _RUNS_AT_A_TIME])):
            namespace = namespaces[run.schedule_id]
            yield namespace, masks[namespace].run(run)


def _started_near(
    tx: Connection, namespaces: Collection[str], bounds: Sequence[TimeBound]
) -> set[int] | None:
    """A few ids that include all runs within the bounds on `started_at`, which has no index."""
    starts = [each.time for each in bounds if each.column == "started_at" and each.is_start]
    ends = [each.time for each in bounds if each.column == "started_at" and not each.is_start]
    if not starts:
        return None
    during = TimeRange(max(starts), min(ends)) if ends else TimeRange(max(starts))
    found: set[int] = set()
    for namespace in namespaces:
        if (ids := runs_by_time.candidates(tx, namespace, during)) is None:
            return None
        found |= ids
    return found


def skipped_slots(tx: Connection, wanted: Narrowing) -> Iterator[SkippedSlots]:
    return skipped.newest_first(tx, _of_schedules(wanted), TimeRange())


def scheduled_queries(tx: Connection, wanted: Narrowing) -> Iterator[tuple[Schedule, int | None]]:
    """Each schedule with its oldest live run, in the order of their ids."""
    # Not grouped in SQL, where SQLite would walk the whole history to spare itself a sort.
    live = tx.execute(select(runs.c.id, runs.c.schedule_id).where(text(LEASED))).all()
    active = {schedule_id: run_id for run_id, schedule_id in sorted(live, reverse=True)}
    rows = tx.execute(schedule_rows.SELECT.where(*_of_schedules(wanted))).all()
    for row in sorted(rows, key=lambda row: row.id):
        yield schedule_rows.from_row(row), active.get(row.id)


def executions(tx: Connection, wanted: Narrowing) -> list[Execution]:
    """Runs that have started or ended, and auto-disables, in the order of their ids."""
    of_schedule = (schedules.c.id, schedules.c.name, schedules.c.namespace, schedules.c.owner)
    started = func.coalesce(runs.c.started_at, runs.c.finished_at)
    outcome = (runs.c.state, runs.c.node, runs.c.query_id, runs.c.error)
    of_runs = (
        select(runs.c.id, *of_schedule, *outcome, started, runs.c.finished_at, runs.c.reported_at)
        .join_from(schedules, runs, runs.c.schedule_id == schedules.c.id)
        .where(*_of_schedules(wanted), *_of_runs(wanted), started.is_not(None))
    )
    notice = auto_disables.c
    of_disables = (
        select(notice.id, *of_schedule, notice.message, notice.happened_at)
        .join_from(auto_disables, schedules, notice.schedule_id == schedules.c.id)
        .where(*_of_schedules(wanted))
    )

    found = [Execution._make(row) for row in tx.execute(of_runs)]
    for *whose, message, at in tx.execute(of_disables):
        found.append(Execution._make([*whose, None, None, None, message, at, at, None]))
    return sorted(found)
