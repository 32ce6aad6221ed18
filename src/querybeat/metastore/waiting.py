"""Runs that wait for their inputs."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import (
    Connection,
    Select,
    Update,
    bindparam,
    func,
    select,
    text,
    union,
    union_all,
    update,
)

from querybeat.metastore import schedules as schedule_rows
from querybeat.metastore import waits
from querybeat.metastore.db.batch import among, id_list
from querybeat.metastore.db.columns import Instant
from querybeat.metastore.db.store import wake_on_commit
from querybeat.metastore.tables import TROUBLED, UNPLACED, links, runs, schedules, spans, versions
from querybeat.model.inputs import InputReport
from querybeat.model.ledger import SlotState
from querybeat.model.run import Run, RunState
from querybeat.model.schedule import Schedule

_TAKEN_AT_MOST = 5000
_WATCHED = (
    runs.c.namespace == bindparam("space"),
    runs.c.cluster.in_(bindparam("clusters", expanding=True)),
    runs.c.probe_at.is_not(None),
    ~among(runs.c.id),
)
_NEXT_PROBE = select(func.min(runs.c.probe_at)).where(*_WATCHED)


def _unless_locked(ids: Select[int]) -> Update:
    """A writer that has not locked the runs' schedules could deadlock by waiting for a run."""
    # Materialized, or PostgreSQL may run it again for each row, and pass its LIMIT.
    free = ids.with_for_update(skip_locked=True, of=runs).cte("free").prefix_with("MATERIALIZED")
    return update(runs).where(runs.c.id.in_(select(free.c.id)))


_IDS = select(runs.c.id)
_DUE = _IDS.where(*_WATCHED, runs.c.probe_at <= bindparam("now")).order_by(runs.c.probe_at)
_TAKE = _unless_locked(_DUE.limit(_TAKEN_AT_MOST)).returning(runs.c.id, runs.c.inputs)
# An expression, so that the runs are found by their ids.
_POSTPONE = _unless_locked(
    _IDS.where(
        among(runs.c.id),
        func.coalesce(runs.c.probe_at, None) == bindparam("taken_until", type_=Instant),
    )
)
_PROBE_NOW = update(runs).where(
    among(runs.c.schedule_id),
    runs.c.nominal_time >= bindparam("since"),
    runs.c.probe_at.is_not(None),
)
_DEPENDANTS = select(links.c.schedule_id).where(among(links.c.upstream_id))
_REFRESH = _unless_locked(
    _IDS.where(
        runs.c.namespace == bindparam("space"),
        runs.c.probe_at.is_not(None),
        (runs.c.schedule_id + 0).in_(_DEPENDANTS),  # An expression, so that no history is walked.
        runs.c.nominal_time >= bindparam("since"),
    )
).returning(runs.c.id)
_REPORT = update(runs).where(runs.c.id == bindparam("run_id"))


class Watched(NamedTuple):
    """The waiting runs that one node can look at."""

    namespace: str
    clusters: Sequence[str]
    busy: Collection[int]  # It is looking at these already.

    @property
    def parameters(self) -> dict[str, object]:
        return {"space": self.namespace, "clusters": self.clusters, "ids": id_list(self.busy)}


def next_probe(tx: Connection, watched: Watched) -> datetime | None:
    earliest: datetime | None = tx.scalar(_NEXT_PROBE, watched.parameters)
    return earliest


def take_due(
    tx: Connection, watched: Watched, now: datetime, until: datetime
) -> dict[int, InputReport | None]:
    """By run, what it last saw. No other node looks at them before `until`."""
    return dict(tx.execute(_TAKE, watched.parameters | {"now": now, "probe_at": until}).all())


def postpone(tx: Connection, ids: Collection[int], taken_until: datetime, to: datetime) -> None:
    """But for those that were woken since they were taken."""
    tx.execute(_POSTPONE, {"ids": id_list(ids), "taken_until": taken_until, "probe_at": to})


def dependant_ids(tx: Connection, upstream_ids: Collection[int]) -> list[int]:
    return sorted(set(tx.scalars(_DEPENDANTS, {"ids": id_list(upstream_ids)})))


def probe_now(
    tx: Connection, schedule_ids: Collection[int], since: datetime, now: datetime
) -> None:
    """Have locked schedules' runs from the nominal time `since` on look at their inputs again."""
    parameters = {"ids": id_list(schedule_ids), "since": since, "probe_at": now}
    if tx.execute(_PROBE_NOW, parameters).rowcount:
        wake_on_commit(tx)


def refresh_dependants(
    tx: Connection, namespace: str, upstream_ids: Collection[int], since: datetime, now: datetime
) -> None:
    """Like `probe_now`, for news that sets no run free: it passes over those that are locked."""
    parameters = {"space": namespace, "ids": id_list(upstream_ids), "since": since}
    if tx.execute(_REFRESH, parameters | {"probe_at": now}).all():
        wake_on_commit(tx)


def lock_schedules_of(tx: Connection, ids: Collection[int], *, skip_locked: bool) -> list[int]:
    """Returns the runs whose schedule is ours now."""
    query = _IDS.join(schedules, schedules.c.id == runs.c.schedule_id).where(among(runs.c.id, ids))
    return list(tx.scalars(query.with_for_update(skip_locked=skip_locked, of=schedules)))


def schedules_with_expired(
    tx: Connection, schedule_ids: Collection[int], since: datetime
) -> list[int]:
    """Those that have an expired run from the nominal time `since` on."""
    expired = select(runs.c.id).where(
        runs.c.schedule_id == schedules.c.id,
        runs.c.nominal_time >= since,
        runs.c.state == RunState.EXPIRED,
    )
    query = select(schedules.c.id).where(among(schedules.c.id, schedule_ids), expired.exists())
    return list(tx.scalars(query))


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
    tx.execute(_REPORT, {"run_id": run.id, "inputs": inputs, "placed": placed})


def release(tx: Connection, run: Run, inputs: InputReport, now: datetime, *, placed: bool) -> None:
    queued = {"state": RunState.QUEUED, "queued_at": now, "ready_at": now, "probe_at": None}
    change = update(runs).where(runs.c.id == run.id)
    change = change.values(waits.end_of_turn(runs.c.waited_for_inputs, now))
    tx.execute(change.values(inputs=inputs, placed=placed, **queued))
