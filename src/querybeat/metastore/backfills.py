"""Backfills, and what they need to know of a schedule's runs."""

from collections import Counter
from collections.abc import Collection
from datetime import datetime
from typing import Any

from sqlalchemy import (
    Connection,
    Select,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from querybeat.limits import MAX_ID
from querybeat.metastore.db.batch import among
from querybeat.metastore.tables import backfills, runs, schedules
from querybeat.model.backfill import Backfill

_HAS_RUNS = exists().where(runs.c.backfill_id == backfills.c.id)
_SELECT = select(
    *(column for column in backfills.c if column.name != "namespace"),
    schedules.c.name.label("schedule_name"),
).outerjoin(schedules, schedules.c.id == backfills.c.schedule_id)


def add(
    tx: Connection, namespace: str, schedule_id: int | None, author: str, words: str, now: datetime
) -> int:
    row = insert(backfills).values(
        namespace=namespace,
        schedule_id=schedule_id,
        author=author,
        words=words,
        total=0,
        created_at=now,
    )
    backfill_id: int = tx.execute(row.returning(backfills.c.id)).scalar_one()
    return backfill_id


def grow(tx: Connection, backfill_id: int, more: int) -> bool:
    """Count more runs in. False once it is cancelled, and then none may be added."""
    still_on = (backfills.c.id == backfill_id) & backfills.c.cancelled_at.is_(None)
    change = update(backfills).where(still_on).values(total=backfills.c.total + more)
    return tx.execute(change).rowcount == 1


def mark_cancelled(tx: Connection, backfill_id: int, now: datetime) -> None:
    tx.execute(update(backfills).where(backfills.c.id == backfill_id).values(cancelled_at=now))


def prune(tx: Connection, before: datetime) -> None:
    """Delete the old ones whose runs retention has removed."""
    tx.execute(delete(backfills).where(backfills.c.created_at < before, ~_HAS_RUNS))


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
    query = _SELECT.where(backfills.c.namespace == namespace, _HAS_RUNS)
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
        counts = dict(tx.execute(by_state.group_by(runs.c.state)).all())
        found.append(Backfill(**row, runs=Counter(counts)))
    return found


def unfinished(tx: Connection, backfill_id: int) -> dict[int, int]:
    """The schedule of each run that has not ended, by the run's id, newest first."""
    query = select(runs.c.id, runs.c.schedule_id).where(
        runs.c.backfill_id == backfill_id, runs.c.finished_at.is_(None)
    )
    return {row.id: row.schedule_id for row in tx.execute(query.order_by(runs.c.id.desc()))}


def newest_run_id(tx: Connection, schedule_id: int) -> int:
    return tx.scalar(select(func.max(runs.c.id)).where(runs.c.schedule_id == schedule_id)) or 0


def slots_run_since(tx: Connection, schedule_id: int, run_id: int) -> set[datetime]:
    """The slots that have a later run than `run_id`."""
    query = select(runs.c.nominal_time).where(
        runs.c.schedule_id == schedule_id, runs.c.id > run_id, runs.c.rerun_number.is_not(None)
    )
    return set(tx.scalars(query))


def first_run_slot_after(tx: Connection, schedule_id: int, time: datetime) -> datetime | None:
    query = select(func.min(runs.c.nominal_time)).where(
        runs.c.schedule_id == schedule_id,
        runs.c.nominal_time > time,
        runs.c.rerun_number.is_not(None),
    )
    first: datetime | None = tx.scalar(query)
    return first
