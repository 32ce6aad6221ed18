"""The links that `AFTER` makes, for many schedules at once."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, select

from querybeat.metastore.db.batch import Batch, among, id_list
from querybeat.metastore.tables import links, runs, schedules, spans
from querybeat.model.ledger import SlotState
from querybeat.model.schedule import ScheduleState

_PAIRS = select(links.c.upstream_id, links.c.schedule_id)
_UPSTREAM_KEYS = (
    select(links.c.schedule_id, schedules.c.name_key)
    .join_from(links, schedules, schedules.c.id == links.c.upstream_id)
    .where(among(links.c.schedule_id))
)
_LOCK = 0x71626C6B  # Any number that other programs are unlikely to use.
_ADD = Batch(
    "INSERT INTO schedule_links (upstream_id, schedule_id) SELECT * FROM {batch}",
    upstream_id=int,
    schedule_id=int,
)


class Pair(NamedTuple):
    upstream_id: int
    dependant_id: int


def lock(tx: Connection) -> None:
    """One change of links at a time, or two could each add half of a cycle."""
    if tx.dialect.name == "postgresql":
        tx.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LOCK})")


def set_upstreams(tx: Connection, upstream_ids: Mapping[int, Collection[int]]) -> None:
    """They are given by their dependant's id, and replace those that it had."""
    tx.execute(delete(links).where(among(links.c.schedule_id, upstream_ids)))
    pairs = [Pair(each, dependant) for dependant, ids in upstream_ids.items() for each in ids]
    if pairs:
        _ADD.execute(tx, pairs)


def upstream_keys(tx: Connection, ids: Collection[int]) -> dict[int, set[str]]:
    """For each of the schedules, the keys of the names that it is linked to."""
    keys: dict[int, set[str]] = defaultdict(set)
    if ids:
        for dependant_id, key in tx.execute(_UPSTREAM_KEYS, {"ids": id_list(ids)}).all():
            keys[dependant_id].add(key)
    return keys


def awaited(tx: Connection, ids: Collection[int]) -> set[int]:
    """Those of the schedules that have a dependant."""
    return set(tx.scalars(select(links.c.upstream_id).where(among(links.c.upstream_id, ids))))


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
