"""The links that `AFTER` makes, for many schedules at once."""

from collections.abc import Collection
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from querybeat.metastore.db.batch import among
from querybeat.metastore.tables import links, runs, schedules, spans
from querybeat.model.ledger import SlotState
from querybeat.model.schedule import ScheduleState

_PAIRS = select(links.c.upstream_id, links.c.schedule_id)


class Pair(NamedTuple):
    upstream_id: int
    dependant_id: int


def all_in(tx: Connection, namespace: str) -> list[Pair]:
    query = _PAIRS.join_from(links, schedules, schedules.c.id == links.c.schedule_id).where(
        schedules.c.namespace == namespace, schedules.c.state != ScheduleState.DROPPED
    )
    return sorted(Pair(*row) for row in tx.execute(query))


def with_unsuccessful_slots(tx: Connection, ids: Collection[int]) -> set[int]:
    """Those of the schedules whose ledger holds anything but successes."""
    any_other = select(spans.c.schedule_id).where(
        spans.c.schedule_id == schedules.c.id, spans.c.outcome != SlotState.SUCCEEDED
    )
    query = select(schedules.c.id).where(among(schedules.c.id, ids), any_other.exists())
    return set(tx.scalars(query))


def waiting_runs(tx: Connection, namespace: str, ids: Collection[int]) -> set[int]:
    """Of each of the schedules, the first and the last run that waits for its inputs."""
    schedule_id = runs.c.schedule_id + 0  # An expression, so that no history is walked.
    query = select(func.min(runs.c.id), func.max(runs.c.id)).where(
        runs.c.namespace == namespace, runs.c.probe_at.is_not(None), among(schedule_id, ids)
    )
    return {each for row in tx.execute(query.group_by(schedule_id)) for each in row}
