"""Backfills, and what they need to know of a schedule's runs."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import (
    Connection,
    Select,
    delete,
    exists,
    func,
    insert,
    literal,
    select,
    update,
)

from querybeat.limits import MAX_ID
from querybeat.metastore.db.batch import among
from querybeat.metastore.db.columns import Codec
from querybeat.metastore.tables import backfill_parts as parts
from querybeat.metastore.tables import backfills, runs, schedules
from querybeat.model.backfill import Backfill
from querybeat.model.run import Rerun, RunState

# Runs made in one transaction: few enough that the scheduling loop never waits long for its turn.
PART_SIZE = 500

_RERUNS = Codec(tuple[Rerun, ...])
_HAS_WORK = exists().where(runs.c.backfill_id == backfills.c.id) | exists().where(
    parts.c.backfill_id == backfills.c.id
)
_SELECT = select(
    *(column for column in backfills.c if column.name != "namespace"),
    schedules.c.name.label("schedule_name"),
).outerjoin(schedules, schedules.c.id == backfills.c.schedule_id)


class Part(NamedTuple):
    id: int
    backfill_id: int
    schedule_id: int
    seen_run_id: int  # A slot that gets a later run than this meanwhile is left to that run.
    reruns: tuple[Rerun, ...]  # Oldest first.


def add(
    tx: Connection,
    namespace: str,
    schedule_id: int | None,
    author: str,
    words: str,
    total: int,
    now: datetime,
) -> int:
    row = insert(backfills).values(
        namespace=namespace,
        schedule_id=schedule_id,
        author=author,
        words=words,
        total=total,
        created_at=now,
    )
    backfill_id: int = tx.execute(row.returning(backfills.c.id)).scalar_one()
    return backfill_id


def add_parts(
    tx: Connection,
    backfill_id: int,
    schedule_id: int,
    seen_run_id: int,
    reruns: Sequence[Rerun],
) -> None:
    """Store what is to run, which is far quicker than making its runs."""
    for first in range(0, len(reruns), PART_SIZE):
        part = tuple(reruns[first : first + PART_SIZE])
        row = {
            "backfill_id": backfill_id,
            "schedule_id": schedule_id,
            "seen_run_id": seen_run_id,
            "size": len(part),
            "reruns": _RERUNS.dump(part),
        }
        tx.execute(insert(parts), row)


def next_part(tx: Connection, namespace: str, backfill_id: int | None) -> Part | None:
    """The oldest, so that a dependant's runs never come before those that they await."""
    query = select(parts).join(backfills, backfills.c.id == parts.c.backfill_id)
    query = query.where(backfills.c.namespace == namespace).order_by(parts.c.id).limit(1)
    if backfill_id is not None:
        query = query.where(parts.c.backfill_id == backfill_id)
    row = tx.execute(query).first()
    if row is None:
        return None
    return Part(row.id, row.backfill_id, row.schedule_id, row.seen_run_id, _RERUNS.load(row.reruns))


def slots_in_parts(tx: Connection, schedule_id: int) -> set[datetime]:
    """Those that a backfill has chosen, and has yet to make runs for."""
    stored = tx.scalars(select(parts.c.reruns).where(parts.c.schedule_id == schedule_id))
    return {rerun.slot.nominal_time for part in stored for rerun in _RERUNS.load(part)}


def take_part(tx: Connection, part: Part) -> bool:
    """False if another node or a cancel was quicker. The backfill is locked first, as by those."""
    tx.execute(select(backfills.c.id).where(backfills.c.id == part.backfill_id).with_for_update())
    return tx.execute(delete(parts).where(parts.c.id == part.id)).rowcount == 1


def shrink(tx: Connection, backfill_id: int, fewer: int) -> None:
    change = update(backfills).where(backfills.c.id == backfill_id)
    tx.execute(change.values(total=backfills.c.total - fewer))


def mark_cancelled(tx: Connection, backfill_id: int, now: datetime) -> None:
    """What has no run yet gets none."""
    tx.execute(update(backfills).where(backfills.c.id == backfill_id).values(cancelled_at=now))
    dropped = delete(parts).where(parts.c.backfill_id == backfill_id).returning(parts.c.size)
    shrink(tx, backfill_id, sum(tx.scalars(dropped)))


def prune(tx: Connection, before: datetime) -> None:
    """Delete the old ones whose runs retention has removed."""
    tx.execute(delete(backfills).where(backfills.c.created_at < before, ~_HAS_WORK))


def get(tx: Connection, namespace: str, backfill_id: int) -> Backfill | None:
    if not 0 < backfill_id <= MAX_ID:
        return None
    query = _SELECT.where(backfills.c.namespace == namespace, backfills.c.id == backfill_id)
    return next(iter(_with_progress(tx, query)), None)


def newest(
    tx: Connection,
    namespace: str,
    schedule_id: int | None,
    hidden: Collection[int],
    *,
    offset: int,
    limit: int,
) -> list[Backfill]:
    query = _SELECT.where(backfills.c.namespace == namespace, _HAS_WORK)
    if schedule_id is not None:
        query = query.where(backfills.c.schedule_id == schedule_id)
    if hidden:
        of = backfills.c.schedule_id
        query = query.where(of.is_(None) | ~among(of, hidden))
    return _with_progress(tx, query.order_by(backfills.c.id.desc()).offset(offset).limit(limit))


def _with_progress(tx: Connection, query: Select[*tuple[Any, ...]]) -> list[Backfill]:
    found = []
    for row in tx.execute(query).mappings().all():
        by_state = select(runs.c.state, func.count()).where(runs.c.backfill_id == row["id"])
        # One statement, or a part that is being turned into runs could be missed by both.
        stored = select(literal(RunState.QUEUED, runs.c.state.type), parts.c.size)
        both = by_state.group_by(runs.c.state).union_all(
            stored.where(parts.c.backfill_id == row["id"])
        )
        counts: Counter[RunState] = Counter()
        for state, count in tx.execute(both):
            counts[state] += count
        found.append(Backfill(**row, runs=counts))
    return found


def unfinished(tx: Connection, backfill_id: int) -> list[int]:
    """The runs that have not ended, newest first."""
    query = select(runs.c.id).where(runs.c.backfill_id == backfill_id, runs.c.finished_at.is_(None))
    return list(tx.scalars(query.order_by(runs.c.id.desc())))


def unfinished_schedules(tx: Connection, backfill_id: int) -> set[int]:
    with_runs = select(runs.c.schedule_id).where(
        runs.c.backfill_id == backfill_id, runs.c.finished_at.is_(None)
    )
    with_parts = select(parts.c.schedule_id).where(parts.c.backfill_id == backfill_id)
    return set(tx.scalars(with_runs.union(with_parts)))


def newest_run_id(tx: Connection, schedule_id: int) -> int:
    return tx.scalar(select(func.max(runs.c.id)).where(runs.c.schedule_id == schedule_id)) or 0


def slots_run_since(tx: Connection, part: Part) -> set[datetime]:
    """Those of its slots that got a run after they were chosen."""
    first, last = (part.reruns[end].slot.nominal_time for end in (0, -1))
    query = select(runs.c.nominal_time, runs.c.id).where(
        runs.c.schedule_id == part.schedule_id,
        runs.c.nominal_time.between(first, last),
        runs.c.rerun_number.is_not(None),
    )
    return {time for time, run_id in tx.execute(query) if run_id > part.seen_run_id}


def first_run_slot_after(tx: Connection, schedule_id: int, time: datetime) -> datetime | None:
    query = select(func.min(runs.c.nominal_time)).where(
        runs.c.schedule_id == schedule_id,
        runs.c.nominal_time > time,
        runs.c.rerun_number.is_not(None),
    )
    first: datetime | None = tx.scalar(query)
    return first
