"""What is going on now. Each query reads unfinished runs alone, through their partial indexes."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select, text

from querybeat.metastore import runs as run_rows
from querybeat.metastore.tables import LEASED, UNPLACED, runs, schedules
from querybeat.model.run import Run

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
