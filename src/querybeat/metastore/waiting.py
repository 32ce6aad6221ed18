"""Runs that wait for their inputs."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, func, select, text, union, union_all, update

from querybeat.metastore import runs as run_rows
from querybeat.metastore import schedules as schedule_rows
from querybeat.metastore import waits
from querybeat.metastore.db.batch import Batch, among
from querybeat.metastore.db.store import wake_on_commit
from querybeat.metastore.tables import TROUBLED, UNPLACED, runs, spans, versions
from querybeat.model.inputs import InputReport
from querybeat.model.ledger import SlotState
from querybeat.model.run import Run, RunState
from querybeat.model.schedule import Schedule

_POSTPONE = Batch(
    "UPDATE runs SET probe_at = batch.probe_at FROM {batch} WHERE runs.id = batch.id",
    id=int,
    probe_at=datetime,
)


def _probeable(
    namespace: str, clusters: Collection[str], busy: Collection[int]
) -> ColumnElement[bool]:
    ours = (runs.c.namespace == namespace) & runs.c.cluster.in_(clusters)
    return ours & runs.c.probe_at.is_not(None) & ~among(runs.c.id, busy)


def next_probe(
    tx: Connection, namespace: str, clusters: Collection[str], busy: Collection[int]
) -> datetime | None:
    query = select(func.min(runs.c.probe_at)).where(_probeable(namespace, clusters, busy))
    earliest: datetime | None = tx.scalar(query)
    return earliest


def lock_due(
    tx: Connection, namespace: str, clusters: Collection[str], busy: Collection[int], now: datetime
) -> list[Run]:
    due = (
        run_rows.SELECT.where(_probeable(namespace, clusters, busy), runs.c.probe_at <= now)
        .order_by(runs.c.probe_at)
        .limit(200)
        .with_for_update(skip_locked=True, of=runs)
    )
    return [run_rows.from_row(row) for row in tx.execute(due)]


def postpone(tx: Connection, probe_times: Sequence[tuple[int, datetime]]) -> None:
    _POSTPONE.execute(tx, probe_times)


def probe_now(tx: Connection, schedule_id: int, since: datetime, now: datetime) -> None:
    """Have a schedule's runs from the nominal time `since` on look at their inputs again."""
    waiting = (runs.c.schedule_id == schedule_id) & runs.c.probe_at.is_not(None)
    change = update(runs).where(waiting, runs.c.nominal_time >= since).values(probe_at=now)
    if tx.execute(change).rowcount:
        wake_on_commit(tx)


def rename_upstream(tx: Connection, namespace: str, old: str, new: str) -> None:
    """A run goes by the version that it was made of, whose AFTER must stay as it was written."""
    their_versions = select(runs.c.schedule_id, runs.c.version).distinct()
    held_back = their_versions.where(
        runs.c.namespace == namespace, runs.c.state.in_([RunState.WAITING, RunState.EXPIRED])
    )
    # Each part has its own index.
    parts = [held_back.where(text(part)) for part in ("probe_at IS NOT NULL", UNPLACED, TROUBLED)]
    for schedule_id, number in tx.execute(union(*parts)).all():
        it = (versions.c.schedule_id == schedule_id) & (versions.c.number == number)
        stored = select(versions.c.definition, versions.c.renamed_after).where(it)
        definition, renamed = tx.execute(stored.with_for_update()).one()
        names = renamed or schedule_rows.definition_from(definition).after
        if (after := schedule_rows.with_renamed(names, old, new)) != names:
            tx.execute(update(versions).where(it).values(renamed_after=after))


def rename_in_reports(tx: Connection, dependant: Schedule, old: str, new: str) -> None:
    """What its waiting and expired runs last saw of an upstream is looked up by that one's name."""
    seen = select(runs.c.id, runs.c.inputs).where(
        runs.c.namespace == dependant.namespace,
        runs.c.schedule_id == dependant.id,
        runs.c.inputs.is_not(None),
    )
    # Each part has its own index.
    waiting = seen.where(runs.c.probe_at.is_not(None))
    expired = seen.where(text(TROUBLED), runs.c.state == RunState.EXPIRED)
    for run_id, inputs in tx.execute(union_all(waiting, expired)).all():
        change = update(runs).where(runs.c.id == run_id)
        tx.execute(change.values(inputs=inputs.with_renamed(old, new)))


def reports(tx: Connection, schedule_id: int) -> list[InputReport]:
    """What the schedule's waiting slots saw at their last look."""
    waits = (runs.c.state == RunState.WAITING) & runs.c.inputs.is_not(None)
    query = select(runs.c.inputs).where(runs.c.schedule_id == schedule_id, text("placed"), waits)
    return list(tx.scalars(query))


def newest_success(tx: Connection, schedule_id: int) -> datetime | None:
    succeeded = (spans.c.schedule_id == schedule_id) & (spans.c.outcome == SlotState.SUCCEEDED)
    query = select(spans.c.last_time).where(succeeded).order_by(spans.c.after_time.desc())
    newest: datetime | None = tx.scalar(query.limit(1))
    return newest


def report(tx: Connection, run: Run, inputs: InputReport, *, placed: bool) -> None:
    tx.execute(update(runs).where(runs.c.id == run.id).values(inputs=inputs, placed=placed))


def release(tx: Connection, run: Run, inputs: InputReport, now: datetime, *, placed: bool) -> None:
    queued = {"state": RunState.QUEUED, "queued_at": now, "ready_at": now, "probe_at": None}
    change = update(runs).where(runs.c.id == run.id)
    change = change.values(waits.end_of_turn(runs.c.waited_for_inputs, now))
    tx.execute(change.values(inputs=inputs, placed=placed, **queued))
