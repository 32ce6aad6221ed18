"""Adding runs and reading them back."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Select, func, select, text, update

from querybeat.caching import MEGABYTE, Cache, cached
from querybeat.limits import MAX_ID
from querybeat.metastore import codecs, runs_by_time, waits
from querybeat.metastore.db.batch import Batch, among
from querybeat.metastore.schedules import definition_from
from querybeat.metastore.tables import LEASED, TROUBLED, UNPLACED, runs, schedules, versions
from querybeat.model.definition import Job
from querybeat.model.filters import RunFilter
from querybeat.model.run import FAILURES, LIVE, UNFINISHED, NewRun, Run, RunState
from querybeat.timing.durations import MICROSECOND

_OUT_OF_ORDER = 20  # Runs seldom end further from the order of their ids.
_JOINED = {
    "job": func.coalesce(runs.c.job, versions.c.definition),
    "schedule_name": schedules.c.name,
    "schedule_uuid": schedules.c.uuid,
    "renamed_after": versions.c.renamed_after,
    "bookmarked": runs.c.bookmark.is_not(None),
}
_FIELDS = [field.name for field in fields(Run)]
_JOB = _FIELDS.index("job")
_ITS_VERSION = (versions.c.schedule_id == runs.c.schedule_id) & (
    versions.c.number == runs.c.version
)
SELECT = select(
    *(_JOINED[name].label(name) if name in _JOINED else runs.c[name] for name in _FIELDS)
).select_from(
    runs.outerjoin(schedules, schedules.c.id == runs.c.schedule_id).outerjoin(
        versions, _ITS_VERSION
    )
)


@cached(Cache(4 * MEGABYTE, codecs.weight_of_job))
def job_from(stored: str) -> Job:
    return codecs.load_or_unreadable(codecs.JOB, stored)


def from_row(row: Sequence[Any]) -> Run:
    run = Run(*row)
    parse = job_from if run.schedule_id is None else definition_from
    run.job = parse(row[_JOB])
    return run


def get(tx: Connection, run_id: int, namespace: str) -> Run | None:
    if not 0 < run_id <= MAX_ID:
        return None
    row = tx.execute(SELECT.where(runs.c.id == run_id, runs.c.namespace == namespace)).first()
    return from_row(row) if row else None


def several(tx: Connection, ids: Iterable[int]) -> list[Run]:
    """Newest first."""
    rows = tx.execute(SELECT.where(among(runs.c.id, ids)).order_by(runs.c.id.desc()))
    return [from_row(row) for row in rows]


def last_with_report(tx: Connection, schedule_id: int) -> Run | None:
    """Of the schedule's newest runs that succeeded and did work, the one that ended last."""
    newest = (
        select(runs.c.id)
        .where(runs.c.schedule_id == schedule_id, runs.c.state == RunState.SUCCEEDED)
        .where(runs.c.report.is_not(None), ~runs.c.unchanged)
        .order_by(runs.c.id.desc())
        .limit(_OUT_OF_ORDER)
    )
    found = several(tx, tx.scalars(newest))
    return max(found, key=lambda run: run.finished_at or run.created_at, default=None)


def matching(
    tx: Connection, wanted: RunFilter, *, offset: int = 0, limit: int | None = None
) -> list[Run]:
    """Newest first."""
    page = filtered_by_index(tx, select(runs.c.id), wanted).order_by(runs.c.id.desc())
    return several(tx, tx.scalars(page.offset(min(offset, MAX_ID)).limit(limit)))


def unfinished_of(tx: Connection, namespace: str, schedule_ids: Iterable[int]) -> list[Run]:
    """Newest first."""
    schedule_id = runs.c.schedule_id + 0  # An expression, so that no history is walked.
    query = select(runs.c.id).where(among(schedule_id, schedule_ids))
    wanted = RunFilter(namespace=namespace, states=UNFINISHED)
    return several(tx, tx.scalars(filtered(query, wanted)))


def count(tx: Connection, wanted: RunFilter) -> int:
    return tx.execute(
        filtered_by_index(tx, select(func.count()).select_from(runs), wanted)
    ).scalar_one()


def filtered_by_index(tx: Connection, query: Select[int], wanted: RunFilter) -> Select[int]:
    """Like `filtered`, but a range of time is not found by reading the whole history."""
    if wanted.during:
        ids = runs_by_time.candidates(tx, wanted.namespace, wanted.during)
        query = query if ids is None else query.where(among(runs.c.id, ids))
    return filtered(query, wanted)


def filtered(query: Select[int], wanted: RunFilter) -> Select[int]:
    column = runs.c
    equal = {
        column.namespace: wanted.namespace,
        column.schedule_id: wanted.schedule_id,
        column.owner: wanted.owner,
        column.cluster: wanted.cluster,
        column.sequence: wanted.sequence,
        column.backfill_id: wanted.backfill_id,
    }
    for key, value in equal.items():
        if value is not None:
            query = query.where(key == value)
    bounds = [
        (column.nominal_time, wanted.nominal_from, wanted.nominal_before),
        (column.created_at, wanted.created_from, wanted.created_before),
        (column.id, None, wanted.before_id),
    ]
    for key, start, end in bounds:
        if start is not None:
            query = query.where(key >= start)
        if end is not None:
            query = query.where(key < end)
    if wanted.during:
        query = query.where(runs_by_time.condition(wanted.during))
    if wanted.kinds is not None:
        query = query.where(column.kind.in_(wanted.kinds))
    if wanted.states is not None:
        query = query.where(*in_states(wanted.states))
    if wanted.started is not None:
        started = column.started_at.is_not(None)
        query = query.where(started if wanted.started else ~started)
    if wanted.with_command:
        query = query.where(column.schedule_id.is_(None) | column.started_at.is_not(None))
    if wanted.hidden:
        visible = column.schedule_id.is_(None) | ~among(column.schedule_id, wanted.hidden)
        query = query.where(visible)
    if wanted.commands_of is not None:
        query = query.where(column.schedule_id.is_not(None) | column.owner.in_(wanted.commands_of))
    return query


def in_states(states: Collection[RunState]) -> list[Any]:
    return [runs.c.state.in_(states), *_index_for(set(states))]


def _index_for(states: set[RunState]) -> list[Any]:
    """Rare states are found through their partial indexes, not by reading a million successes."""
    if states <= LIVE:
        return [text(LEASED)]
    if states <= UNFINISHED:
        parts = ("placed", UNPLACED, "probe_at IS NOT NULL")
        union = " UNION ALL ".join(f"SELECT id FROM runs WHERE {part}" for part in parts)
        return [text(f"id IN ({union})")]
    if states <= FAILURES:
        return [text(TROUBLED)]
    return []


_ADD = Batch(
    f"""
    INSERT INTO runs (
        namespace, kind, state, owner, cluster, schedule_id, version, job, uuid, nominal_time,
        window_start, window_end, sequence, rerun_number, rerun_of, backfill_id, priority, placed,
        attempt, retries_used, step, covered, in_doubt, cancel_requested,
        created_at, probe_at, waiting_since, queued_at, ready_at,
        waited_for_inputs, waited_for_place, waited_for_cluster, wait_began_at, closed_clock)
    SELECT
        :namespace, kind, CASE WHEN waits THEN 'waiting' ELSE 'queued' END, owner, cluster,
        schedule_id, version, job, uuid, nominal_time, window_start, window_end, sequence,
        rerun_number, rerun_of, backfill_id, priority, placed,
        0, 0, step, false, false, false, :now,
        CASE WHEN waits AND placed THEN :now END, CASE WHEN waits AND placed THEN :now END,
        CASE WHEN NOT waits THEN :now END, CASE WHEN NOT waits THEN :now END,
        0, waited_for_place, 0, :now, {waits.closed_clock_sql(":namespace", "batch.cluster")}
    FROM {{batch}} WHERE true
    ON CONFLICT (schedule_id, nominal_time, rerun_number) DO NOTHING
    RETURNING id
    """,
    kind=str,
    waits=bool,
    owner=str,
    cluster=str,
    schedule_id=int,
    version=int,
    job=str,
    uuid=str,
    nominal_time=datetime,
    window_start=datetime,
    window_end=datetime,
    sequence=int,
    rerun_number=int,
    rerun_of=int,
    backfill_id=int,
    priority=int,
    placed=bool,
    step=int,
    waited_for_place=int,
)


def add(tx: Connection, namespace: str, new: Sequence[NewRun], now: datetime) -> list[int]:
    """A run that is not `placed` waits for the planner: follow with `planning.look_again`."""
    if not new:
        return []
    rows = [
        (
            run.kind,
            run.waits,
            run.owner,
            run.cluster,
            run.schedule_id,
            run.version,
            run.job and codecs.JOB.dump(run.job),
            run.uuid,
            run.slot.nominal_time,
            run.slot.window_start,
            run.slot.window_end,
            run.sequence,
            run.rerun_number,
            run.rerun_of,
            run.backfill_id,
            run.priority,
            run.placed,
            run.step,
            run.waited_for_place // MICROSECOND,
        )
        for run in new
    ]
    return sorted(run_id for (run_id,) in _ADD.execute(tx, rows, namespace=namespace, now=now))


def request_cancel(tx: Connection, ids: Iterable[int], now: datetime) -> list[Run]:
    """Flags and locks those that are not finished, and returns them."""
    flag = (
        update(runs)
        .where(among(runs.c.id, ids), runs.c.finished_at.is_(None))
        .values(cancel_requested=True, ready_at=now)
        .returning(runs.c.id)
    )
    return several(tx, tx.scalars(flag).all())


def mark_restored(tx: Connection) -> None:
    """Their steps may have gone on since the backup, so no bookmark is true any longer."""
    unfinished = update(runs).where(runs.c.finished_at.is_(None))
    tx.execute(unfinished.values(restored=True, unsent=False, bookmark=None))
