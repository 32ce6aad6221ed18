"""The planner's and the settler's view of schedules: many rows at a time."""

from collections.abc import Collection, Iterable, Sequence
from datetime import datetime
from operator import itemgetter
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, case, exists, func, insert, select, text, update

from querybeat.limits import storable
from querybeat.metastore import listing, waits
from querybeat.metastore import schedules as schedule_rows
from querybeat.metastore.db.batch import Batch, among, id_list
from querybeat.metastore.db.prepared import Prepared
from querybeat.metastore.tables import UNPLACED, auto_disables, links, runs, schedules
from querybeat.model.run import Priority, Run, RunKind, RunState
from querybeat.model.schedule import Schedule

_RECENT_RUNS = 10
_IN_NAMESPACE = schedules.c.namespace == bindparam("namespace")
_LOCK_DUE = Prepared(
    select(schedules.c.id)
    .where(_IN_NAMESPACE, schedules.c.due_at <= bindparam("now"))
    .order_by(schedules.c.due_at)
    .limit(bindparam("limit"))
    .with_for_update(skip_locked=True)
)
_OWN_RUNS = runs.c.schedule_id == schedules.c.id
# It lends only once a look has found inputs missing, or a slot that could start would be overtaken.
# With a parameter for the state, SQLite would compile the statement again on each call.
_LENDS = (runs.c.state == text("'waiting'")) & runs.c.inputs.is_not(None)
_PLACED = select(func.count()).where(text("placed"))
_HAS_DEPENDANTS = exists().where(links.c.upstream_id == schedules.c.id)
_READ_DUE = Prepared(
    schedule_rows.SELECT.add_columns(
        _PLACED.where(_OWN_RUNS, ~_LENDS).scalar_subquery(),
        _PLACED.where(_OWN_RUNS, _LENDS).scalar_subquery(),
        exists().where(_OWN_RUNS, text(UNPLACED)),
        schedules.c.behind_since,
        schedules.c.due_at,
        _HAS_DEPENDANTS,
    ).where(among(schedules.c.id))
)
_NEXT_DUE = Prepared(
    select(func.min(schedules.c.due_at)).where(_IN_NAMESPACE, schedules.c.due_at.is_not(None))
)
_LOCK_SCHEDULES = Prepared(
    select(
        schedules.c.id,
        schedules.c.blocked,
        schedules.c.failure_streak,
        _HAS_DEPENDANTS,
    )
    .where(among(schedules.c.id))
    .order_by(schedules.c.id)
    .with_for_update(of=schedules)
)
_LOOK_AGAIN = Prepared(
    update(schedules).where(among(schedules.c.id)).values(due_at=bindparam("now"))
)


class Due(NamedTuple):
    schedule: Schedule
    places_in_use: int
    places_lent: int  # By slots that wait for their inputs.
    has_unplaced: bool
    behind_since: datetime | None
    woken_at: datetime
    has_dependants: bool


class Advance(NamedTuple):
    schedule_id: int
    next_slot: datetime | None
    last_slot: datetime | None
    due_at: datetime | None
    blocked: bool
    sequence: int
    skips_left: int
    behind_since: datetime | None


class LockedSchedule(NamedTuple):
    schedule_id: int
    blocked: bool
    failure_streak: int
    has_dependants: bool


def lock_due(tx: Connection, namespace: str, now: datetime, limit: int) -> list[Due]:
    ids = _LOCK_DUE.values(tx, namespace=namespace, now=now, limit=limit)
    if not ids:
        return []
    # A second statement, so that it sees all that was committed before the locks were ours.
    rows = sorted(_READ_DUE.rows(tx, ids=id_list(ids)), key=itemgetter(0))
    return [Due(schedule_rows.from_row(row), *row[-6:]) for row in rows]


_ADVANCE = Batch(
    """
    UPDATE schedules
    SET next_slot = batch.next_slot, last_slot = batch.last_slot, due_at = batch.due_at,
        blocked = batch.blocked, sequence = batch.sequence, skips_left = batch.skips_left,
        behind_since = batch.behind_since, broken = NULL
    FROM {batch} WHERE schedules.id = batch.id
    """,
    id=int,
    next_slot=datetime,
    last_slot=datetime,
    due_at=datetime,
    blocked=bool,
    sequence=int,
    skips_left=int,
    behind_since=datetime,
)


def advance(tx: Connection, advances: Sequence[Advance]) -> None:
    if advances:
        _ADVANCE.execute(tx, advances)


def mark_broken(tx: Connection, schedule_id: int, error: str, retry_at: datetime) -> None:
    change = update(schedules).where(schedules.c.id == schedule_id)
    tx.execute(change.values(broken=storable(error), due_at=retry_at, behind_since=None))


def next_due(tx: Connection, namespace: str) -> datetime | None:
    earliest: datetime | None = _NEXT_DUE.values(tx, namespace=namespace)[0]
    return earliest


def look_again(tx: Connection, schedule_ids: Collection[int], now: datetime) -> None:
    if schedule_ids:
        _LOOK_AGAIN.rows(tx, ids=id_list(schedule_ids), now=now)


def place(tx: Connection, schedule_id: int, room: int, now: datetime, *, backfill: bool) -> int:
    """Give places to the oldest runs that lack one. Returns how many got one."""
    is_backfill = runs.c.kind == RunKind.BACKFILL
    oldest = (
        select(runs.c.id)
        .where(runs.c.schedule_id == schedule_id, text(UNPLACED))
        .order_by(runs.c.priority, runs.c.nominal_time)
        .limit(room)
    )
    candidates = oldest.add_columns(is_backfill)
    ids = [run_id for run_id, behind in tx.execute(candidates) if behind == backfill]
    if not backfill:
        # A slot's run that lent its place gets the next one. The priority narrows the index scan.
        lenders = oldest.where(runs.c.kind == RunKind.SLOT, runs.c.priority < Priority.BACKFILL)
        ids = list(dict.fromkeys([*tx.scalars(lenders), *ids]))[:room]
    if not ids:
        return 0
    has_inputs = runs.c.state == RunState.WAITING
    start = bindparam("now", now, type_=runs.c.probe_at.type)
    values = {
        "placed": True,
        "probe_at": case((has_inputs, start)),
        "waiting_since": case((has_inputs, start), else_=runs.c.waiting_since),
        **waits.end_of_turn(runs.c.waited_for_place, now),
    }
    tx.execute(update(runs).where(among(runs.c.id, ids)).values(values))
    return len(ids)


def places_in_use(tx: Connection, schedule_id: int, *, besides: int = 0) -> int:
    others = (runs.c.schedule_id == schedule_id) & (runs.c.id != besides)
    return tx.execute(_PLACED.where(others, ~_LENDS)).scalar_one()


def newest_rendered_run(tx: Connection, schedule: Schedule) -> Run | None:
    """Of its last few runs, the newest that read the scripts of today's steps."""
    for run in listing.recent_runs(tx, [schedule.id], _RECENT_RUNS)[schedule.id]:
        if run.rendered and run.job.steps == schedule.definition.steps:
            return run
    return None


def lock_schedules(tx: Connection, schedule_ids: Iterable[int]) -> dict[int, LockedSchedule]:
    rows = _LOCK_SCHEDULES.rows(tx, ids=id_list(schedule_ids))
    return {row[0]: LockedSchedule(*row) for row in rows}


def add_auto_disable(tx: Connection, schedule_id: int, message: str, now: datetime) -> None:
    if tx.dialect.name == "postgresql":
        draw = "SELECT nextval(pg_get_serial_sequence('runs', 'id'))"
    else:
        draw = "UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'runs' RETURNING seq"
    row = {
        "id": tx.exec_driver_sql(draw).scalar_one(),
        "schedule_id": schedule_id,
        "happened_at": now,
        "message": storable(message),
    }
    tx.execute(insert(auto_disables), row)


_LOCK_DEADLINES = (
    select(schedules.c.id)
    .where(_IN_NAMESPACE, schedules.c.deadline_at <= bindparam("now"))
    .order_by(schedules.c.deadline_at)
    .limit(200)
    .with_for_update(skip_locked=True)
)


def lock_past_deadline(tx: Connection, namespace: str, now: datetime) -> list[Schedule]:
    ids = tx.scalars(_LOCK_DEADLINES, {"namespace": namespace, "now": now}).all()
    return schedule_rows.several(tx, ids) if ids else []


def move_deadline(tx: Connection, schedule: Schedule) -> None:
    change = update(schedules).where(schedules.c.id == schedule.id)
    tx.execute(
        change.values(deadline_slot=schedule.deadline_slot, deadline_at=schedule.deadline_at)
    )


def save_failures(tx: Connection, schedule: Schedule) -> None:
    values = {
        "state": schedule.state,
        "state_reason": schedule.state_reason and storable(schedule.state_reason),
        "failure_streak": schedule.failure_streak,
        "skips_left": schedule.skips_left,
    }
    tx.execute(update(schedules).where(schedules.c.id == schedule.id), values)
