"""What is going on now. Runs are read through partial indexes, so history costs nothing."""

from collections import Counter
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select, text

from querybeat.metastore import runs as run_rows
from querybeat.metastore.tables import CLAIMABLE, LEASED, TROUBLED, UNPLACED, runs, schedules
from querybeat.model.run import Priority, Run, RunState
from querybeat.model.schedule import ScheduleState

_WAITING_WITHOUT_PLACE = "probe_at IS NOT NULL AND NOT placed"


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


def live_runs(tx: Connection, namespace: str) -> list[tuple[str, str]]:
    """The cluster and the node of each."""
    query = select(runs.c.cluster, runs.c.node).where(runs.c.namespace == namespace, text(LEASED))
    return [(cluster, node) for cluster, node in tx.execute(query)]


def load_of(tx: Connection, schedule_id: int) -> Load:
    own = select(func.count()).where(runs.c.schedule_id == schedule_id)
    parts = ("placed", _WAITING_WITHOUT_PLACE, UNPLACED)
    return Load(*(tx.execute(own.where(text(part))).scalar_one() for part in parts))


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
    for part in ("placed", _WAITING_WITHOUT_PLACE, UNPLACED):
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
    failing: int
    oldest_next_slot: datetime | None


def schedule_counts(tx: Connection, namespace: str) -> dict[ScheduleState, ScheduleCounts]:
    column = schedules.c
    query = select(
        column.state,
        func.count(),
        func.count(column.broken),
        func.count().filter(column.failure_streak > 0),
        func.min(column.next_slot),
    ).where(column.namespace == namespace, column.name_key.is_not(None))
    rows = tx.execute(query.group_by(column.state))
    return {row[0]: ScheduleCounts(*row[1:]) for row in rows}
