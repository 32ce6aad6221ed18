"""Finds what has gone wrong. Each query walks a partial index and stops at its limit."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select, text

from querybeat.metastore import runs as run_rows
from querybeat.metastore import schedules as schedule_rows
from querybeat.metastore.db.batch import among
from querybeat.metastore.tables import (
    AILING,
    CLAIMABLE,
    LEASED,
    TROUBLED,
    UNMENDED,
    runs,
    schedules,
    spans,
)
from querybeat.model.filters import RunFilter
from querybeat.model.run import Run
from querybeat.model.schedule import Schedule, ScheduleState


class Unmended(NamedTuple):
    """Neighbouring slots that failed or were lost, and have not succeeded since."""

    after: datetime
    last: datetime
    run_id: int | None  # The newest run of the last of them, until retention.


def unmended(tx: Connection, visible: RunFilter, limit: int) -> list[Unmended]:
    """Of enabled schedules, newest first. A cancelled slot was somebody's choice."""
    its_run = select(func.max(runs.c.id)).where(
        runs.c.schedule_id == spans.c.schedule_id,
        runs.c.nominal_time == spans.c.last_time,
        runs.c.rerun_number.is_not(None),
    )
    # A subquery and no join, or the planner might start from the schedules.
    its_state = select(schedules.c.state).where(
        schedules.c.id == spans.c.schedule_id, schedules.c.namespace == visible.namespace
    )
    query = (
        select(spans.c.after_time, spans.c.last_time, its_run.scalar_subquery())
        .where(text(UNMENDED), spans.c.reason != "cancelled")
        .where(its_state.scalar_subquery() == ScheduleState.ENABLED)
        .where(~among(spans.c.schedule_id, visible.hidden))
        .order_by(spans.c.after_time.desc())
    )
    return [Unmended(*row) for row in tx.execute(query.limit(limit))]


def ailing(tx: Connection, visible: RunFilter, state: ScheduleState, limit: int) -> list[Schedule]:
    """Those that are broken, or whose latest run failed."""
    ids = _schedules(visible).where(text(AILING), schedules.c.state == state)
    return schedule_rows.several(tx, tx.scalars(ids.order_by(schedules.c.id.desc()).limit(limit)))


def overdue(tx: Connection, visible: RunFilter, before: datetime, limit: int) -> list[Schedule]:
    """Those that a planner should have looked at."""
    ids = _schedules(visible).where(
        schedules.c.due_at < before, schedules.c.state == ScheduleState.ENABLED
    )
    return schedule_rows.several(tx, tx.scalars(ids.order_by(schedules.c.due_at).limit(limit)))


def _schedules(visible: RunFilter) -> Select[int]:
    return select(schedules.c.id).where(
        schedules.c.namespace == visible.namespace, ~among(schedules.c.id, visible.hidden)
    )


def latest_failures(tx: Connection, schedule_ids: Iterable[int]) -> list[Run]:
    latest = (
        select(runs.c.id)
        .where(runs.c.schedule_id == schedules.c.id, text(f"runs.{TROUBLED}"))
        .order_by(runs.c.id.desc())
        .limit(1)
    )
    ids = select(latest.scalar_subquery()).select_from(schedules)
    found = tx.scalars(ids.where(among(schedules.c.id, schedule_ids)))
    return run_rows.several(tx, filter(None, found))


def failures(tx: Connection, wanted: RunFilter, offset: int, limit: int) -> list[Run]:
    """The last to end comes first."""
    query = _runs(wanted).where(text(TROUBLED)).order_by(runs.c.finished_at.desc())
    found = _first(tx, query.offset(offset), limit)
    return sorted(found, key=lambda run: run.finished_at or run.created_at, reverse=True)


def waiting(tx: Connection, visible: RunFilter, limit: int) -> list[Run]:
    query = _runs(visible).where(runs.c.probe_at.is_not(None)).order_by(runs.c.probe_at)
    return _first(tx, query, limit)


def live(tx: Connection, visible: RunFilter, started_before: datetime, limit: int) -> list[Run]:
    query = _runs(visible).where(text(LEASED), runs.c.started_at < started_before)
    return _first(tx, query.order_by(runs.c.cluster), limit)


def unclaimed(tx: Connection, visible: RunFilter, ready_before: datetime, limit: int) -> list[Run]:
    """Backfill comes last by design, so it is never late."""
    query = _runs(visible).where(text(CLAIMABLE), runs.c.ready_at < ready_before)
    query = query.where(runs.c.backfill_id.is_(None))
    return _first(tx, query.order_by(runs.c.cluster, runs.c.priority, runs.c.ready_at), limit)


def _runs(wanted: RunFilter) -> Select[int]:
    return run_rows.filtered(select(runs.c.id), wanted)


def _first(tx: Connection, ids: Select[Any], limit: int) -> list[Run]:
    found = tx.scalars(ids.limit(limit)).all()
    return run_rows.several(tx, found) if found else []
