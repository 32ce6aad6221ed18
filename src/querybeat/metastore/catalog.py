"""The rows behind information_schema and sys, from every namespace."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select, text

from querybeat.metastore import schedules as schedule_rows
from querybeat.metastore.db.batch import among
from querybeat.metastore.tables import LEASED, auto_disables, clusters, runs, schedules
from querybeat.model.run import RunState
from querybeat.model.schedule import Schedule


@dataclass(slots=True)
class Narrowing:
    """What a query's WHERE clause demands. None is no demand."""

    names: Collection[str] | None = None
    schedule_ids: Collection[int] | None = None
    run_ids: Collection[int] | None = None
    states: Collection[RunState] | None = None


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
        .where(*_of_schedules(wanted), started.is_not(None))
    )
    notice = auto_disables.c
    of_disables = (
        select(notice.id, *of_schedule, notice.message, notice.happened_at)
        .join_from(auto_disables, schedules, notice.schedule_id == schedules.c.id)
        .where(*_of_schedules(wanted))
    )
    if wanted.run_ids is not None:
        of_runs = of_runs.where(among(runs.c.id, wanted.run_ids))
    if wanted.states is not None:
        of_runs = of_runs.where(runs.c.state.in_(wanted.states))

    found = [Execution._make(row) for row in tx.execute(of_runs)]
    for *whose, message, at in tx.execute(of_disables):
        found.append(Execution._make([*whose, None, None, None, message, at, at, None]))
    return sorted(found)
