"""What is going on now. Runs are read through partial indexes, so history costs nothing."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, func, select, text

from querybeat.metastore import codecs
from querybeat.metastore import runs as run_rows
from querybeat.metastore import schedules as schedule_rows
from querybeat.metastore.db.batch import Batch, among
from querybeat.metastore.tables import (
    AUTO_DISABLED,
    CLAIMABLE,
    LEASED,
    TROUBLED,
    UNPLACED,
    runs,
    schedules,
    versions,
)
from querybeat.model.definition import Definition
from querybeat.model.filters import RunFilter
from querybeat.model.lock_wait import LockWait
from querybeat.model.run import Priority, Run, RunState
from querybeat.model.schedule import Schedule, ScheduleState

_WAITING_WITHOUT_PLACE = "probe_at IS NOT NULL AND NOT placed"
_UNFINISHED = ("placed", _WAITING_WITHOUT_PLACE, UNPLACED)  # Each part has its own index.
_ENDED_AS = Batch(
    """
    SELECT (
        SELECT id FROM runs
        WHERE schedule_id = batch.schedule_id AND nominal_time = batch.slot
          AND rerun_number IS NOT NULL AND state = batch.state
        ORDER BY rerun_number DESC LIMIT 1)
    FROM {batch}
    """,
    schedule_id=int,
    slot=datetime,
    state=str,
)


class Load(NamedTuple):
    """A schedule's unfinished runs."""

    places_held: int
    waiting_without_place: int  # Backfill, while its inputs are missing.
    unplaced: int  # They wait for a place, and have not looked at their inputs.

    @property
    def active(self) -> int:
        return self.places_held + self.waiting_without_place


def namespaces(tx: Connection) -> list[str]:
    return list(tx.scalars(select(schedules.c.namespace).distinct()))


class LiveRun(NamedTuple):
    cluster: str
    node: str | None
    owner: str
    priority: int
    lock_wait: LockWait | None


def live_runs(tx: Connection, namespace: str) -> list[LiveRun]:
    query = select(*(runs.c[name] for name in LiveRun._fields))
    rows = tx.execute(query.where(runs.c.namespace == namespace, text(LEASED)))
    return [LiveRun(*row) for row in rows]


def load_of(tx: Connection, schedule_id: int) -> Load:
    own = select(func.count()).where(runs.c.schedule_id == schedule_id)
    return Load(*(tx.execute(own.where(text(part))).scalar_one() for part in _UNFINISHED))


def slots_under_way(tx: Connection, schedule_id: int) -> set[datetime]:
    slots = select(runs.c.nominal_time).where(
        runs.c.schedule_id == schedule_id, runs.c.uuid.is_(None)
    )
    return {slot for part in _UNFINISHED for slot in tx.scalars(slots.where(text(part)))}


def active_runs(tx: Connection, schedule_id: int, limit: int) -> list[Run]:
    """The oldest that hold a place, and then the oldest that wait without one."""
    found = _oldest(tx, schedule_id, "placed", limit)
    return found + _oldest(tx, schedule_id, _WAITING_WITHOUT_PLACE, limit - len(found))


def waiting_runs(tx: Connection, schedule_id: int, limit: int) -> list[Run]:
    return _oldest(tx, schedule_id, "probe_at IS NOT NULL", limit)


def _oldest(tx: Connection, schedule_id: int, condition: str, limit: int) -> list[Run]:
    ids = select(runs.c.id).where(runs.c.schedule_id == schedule_id, text(condition))
    # Sorted here: an ORDER BY would tempt the database to walk the schedule's whole history.
    return run_rows.several(tx, sorted(tx.scalars(ids))[:limit])[::-1]


def unfinished_counts(tx: Connection, namespace: str) -> Counter[tuple[str, RunState]]:
    """By cluster and state."""
    counts: Counter[tuple[str, RunState]] = Counter()
    query = select(runs.c.cluster, runs.c.state, func.count(), runs.c.namespace).group_by(
        runs.c.cluster, runs.c.state, runs.c.namespace
    )
    for part in _UNFINISHED:
        # The namespace is left to the end, or a database might choose an index that begins with it.
        for cluster, state, count, of_namespace in tx.execute(query.where(text(part))):
            if of_namespace == namespace:
                counts[cluster, state] += count
    return counts


def oldest_ready(tx: Connection, namespace: str, now: datetime) -> dict[str, datetime]:
    """By cluster, since when a run has needed only a worker. Backfill is meant to wait."""
    query = (
        select(runs.c.cluster, func.min(runs.c.ready_at))
        .where(runs.c.namespace == namespace, text(CLAIMABLE))
        .where(runs.c.priority < Priority.BACKFILL, runs.c.ready_at <= now)
        .group_by(runs.c.cluster)
    )
    return dict(tx.execute(query).all())


def troubled_counts(tx: Connection, namespace: str, since: datetime) -> Counter[RunState]:
    query = select(runs.c.state, func.count()).where(
        runs.c.namespace == namespace, text(TROUBLED), runs.c.finished_at >= since
    )
    return Counter(dict(tx.execute(query.group_by(runs.c.state)).all()))


class ScheduleCounts(NamedTuple):
    """Those in one state."""

    total: int
    broken: int
    oldest_next_slot: datetime | None


def schedule_counts(tx: Connection, namespace: str) -> dict[ScheduleState, ScheduleCounts]:
    column = schedules.c
    query = select(
        column.state,
        func.count(),
        func.count(column.broken),
        func.min(column.next_slot),
    ).where(column.namespace == namespace, column.name_key.is_not(None))
    rows = tx.execute(query.group_by(column.state))
    return {row[0]: ScheduleCounts(*row[1:]) for row in rows}


def endings(
    tx: Connection, namespace: str, hidden: Collection[int], start: datetime, end: datetime
) -> tuple[int, int]:
    """How many runs ended in [start, end), and how many of those failed, expired or were lost."""
    ended = select(func.count()).where(
        runs.c.namespace == namespace, runs.c.finished_at >= start, runs.c.finished_at < end
    )
    if hidden:
        ended = ended.where(runs.c.schedule_id.is_(None) | ~among(runs.c.schedule_id, hidden))
    both = select(ended.scalar_subquery(), ended.where(text(TROUBLED)).scalar_subquery())
    total, failed = tx.execute(both).one()
    return total, failed


def firing(tx: Connection, namespace: str, hidden: Collection[int]) -> list[Definition]:
    """Of every schedule that will fire again."""
    query = (
        select(versions.c.definition)
        .join_from(schedules, versions, schedule_rows.CURRENT_VERSION)
        .where(schedules.c.namespace == namespace, schedules.c.state == ScheduleState.ENABLED)
        .where(schedules.c.next_slot.is_not(None), schedules.c.broken.is_(None))
        .where(~among(schedules.c.id, hidden))
    )
    # Past the cache of definitions, which the scheduler needs for its own.
    return [codecs.load_or_unreadable(codecs.DEFINITION, each) for each in tx.scalars(query).all()]


def auto_disabled(tx: Connection, visible: RunFilter, limit: int) -> list[Schedule]:
    ids = _schedules(visible).where(text(AUTO_DISABLED))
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


def ended_as(tx: Connection, slots: Sequence[tuple[int, datetime, RunState]]) -> list[Run]:
    """For each schedule's slot, its latest run that ended in that state. Newest first."""
    ids = [run_id for (run_id,) in _ENDED_AS.execute(tx, slots)] if slots else []
    return run_rows.several(tx, filter(None, ids))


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
