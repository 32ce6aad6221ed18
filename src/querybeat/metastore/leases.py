"""Claiming runs and writing to claimed ones. Every write names the claim that it is for."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, case, literal, select, text, tuple_, update

from querybeat.limits import MAX_ID, storable
from querybeat.metastore import codecs, waits
from querybeat.metastore import runs as run_rows
from querybeat.metastore.db.batch import Batch, among, id_list
from querybeat.metastore.db.columns import micros
from querybeat.metastore.db.prepared import Prepared
from querybeat.metastore.tables import LEASED, runs
from querybeat.model.definition import Unreadable
from querybeat.model.lock_wait import LockWait
from querybeat.model.run import Ending, Run, RunState
from querybeat.timing.durations import MICROSECOND

_ORDER = (runs.c.priority, runs.c.ready_at, runs.c.id)
_READY = (
    run_rows.SELECT.where(text("runs.state = 'queued' AND placed"))
    .where(runs.c.namespace == bindparam("namespace"), runs.c.cluster == bindparam("cluster"))
    .where(runs.c.owner == bindparam("owner"), runs.c.ready_at <= bindparam("now"))
    .order_by(*_ORDER)
    .limit(bindparam("limit"))
    .with_for_update(skip_locked=True, of=runs)
)
_AFTER = tuple_(*(bindparam(f"after_{key.name}", type_=key.type) for key in _ORDER))
_CANDIDATES = Prepared(_READY)
_FURTHER_CANDIDATES = Prepared(_READY.where(tuple_(*_ORDER) > _AFTER))
_EXPIRED = run_rows.SELECT.where(
    runs.c.namespace == bindparam("namespace"), text(LEASED), runs.c.lease_until < bindparam("now")
).limit(500)
_HELD_BY = select(runs.c.id, runs.c.claims).where(
    runs.c.namespace == bindparam("namespace"), text(LEASED), runs.c.node == bindparam("node")
)


def lock_candidates(
    tx: Connection,
    namespace: str,
    cluster: str,
    owner: str,
    *,
    now: datetime,
    after: Run | None,
    limit: int,
) -> list[Run]:
    """The owner's next ready runs."""
    parameters = {"namespace": namespace, "cluster": cluster, "owner": owner, "now": now}
    query = _CANDIDATES
    if after:
        query = _FURTHER_CANDIDATES
        parameters |= {f"after_{key.name}": getattr(after, key.name) for key in _ORDER}
    return [run_rows.from_row(row) for row in query.rows(tx, limit=limit, **parameters)]


_CLOSED_MEANWHILE = f"{waits.closed_clock_sql('runs.namespace', 'runs.cluster')} - closed_clock"
_START = Batch(
    f"""
    UPDATE runs
    SET state = 'started', claims = batch.claims, attempt = batch.attempt, attempt_open = false,
        node = :node, lease_until = :until, covered = batch.covered, unsent = batch.unsent,
        started_at = coalesce(started_at, :now), attempt_started_at = batch.attempt_started_at,
        reported_at = :now, query_id = NULL, error = NULL,
        waited_for_cluster = waited_for_cluster
            + CASE WHEN started_at IS NULL THEN {_CLOSED_MEANWHILE} ELSE 0 END
    FROM {{batch}} WHERE runs.id = batch.id
    """,
    id=int,
    claims=int,
    attempt=int,
    covered=bool,
    unsent=bool,
    attempt_started_at=datetime,
)


def start(
    tx: Connection, claimed: Sequence[Run], node: str, now: datetime, until: datetime
) -> None:
    """Start locked candidates, and bring the given objects up to date."""
    rows = []
    for run in claimed:
        run.state = RunState.STARTED
        run.claims += 1
        if not run.attempt_open:
            run.attempt += 1
        if not run.worked_ms:
            run.attempt_started_at = now
        run.attempt_open = False
        run.node = node
        run.started_at = run.started_at or now
        run.query_id = None
        rows.append(
            (run.id, run.claims, run.attempt, run.covered, run.unsent, run.attempt_started_at)
        )
    _START.execute(tx, rows, node=node, now=now, until=until)


class Report(NamedTuple):
    """What a node says of a run when it renews the lease."""

    run_id: int
    claims: int
    state: RunState
    query_id: str | None


_LOCK_FREE = select(runs.c.id).where(among(runs.c.id)).with_for_update(skip_locked=True)
_RENEW = Batch(
    """
    UPDATE runs
    SET lease_until = CASE WHEN lease_until > :until THEN lease_until ELSE :until END,
        reported_at = :now, state = batch.state, query_id = batch.query_id
    FROM {batch}
    WHERE runs.id = batch.id AND runs.claims = batch.claims AND runs.node = :node
      AND runs.state IN ('started', 'running')
    RETURNING runs.id, runs.claims, runs.cancel_requested
    """,
    id=int,
    claims=int,
    state=str,
    query_id=str,
)


def lock_free(tx: Connection, run_ids: Iterable[int]) -> set[int]:
    """Locks those that no other transaction holds, and waits for none."""
    return set(tx.scalars(_LOCK_FREE, {"ids": id_list(run_ids)}))


def renew(
    tx: Connection, reports: Sequence[Report], node: str, now: datetime, until: datetime
) -> dict[tuple[int, int], bool]:
    """Maps each (run, claim) that is still ours to whether someone asked to cancel it."""
    rows = [report._replace(query_id=_storable(report.query_id)) for report in reports]
    renewed = _RENEW.execute(tx, rows, node=node, now=now, until=until)
    return {(run_id, claims): bool(cancel) for run_id, claims, cancel in renewed}


_NOTE_WAITS = Batch(
    """
    UPDATE runs
    SET lock_wait = batch.lock_wait,
        state = CASE WHEN batch.lock_wait IS NULL THEN 'running' ELSE 'started' END
    FROM {batch}
    WHERE runs.id = batch.id AND runs.claims = batch.claims
      AND runs.state IN ('started', 'running')
    """,
    id=int,
    claims=int,
    lock_wait=str,
)


def note_waits(tx: Connection, waits: Mapping[tuple[int, int], LockWait | None]) -> None:
    """By run and claim."""
    rows = [(*key, wait and codecs.LOCK_WAIT.dump(wait)) for key, wait in waits.items()]
    _NOTE_WAITS.execute(tx, rows)


def extend(tx: Connection, run: Run, until: datetime) -> bool:
    """Locks the run. False if it is no longer ours."""
    ours = (runs.c.id == run.id) & (runs.c.claims == run.claims) & (runs.c.node == run.node)
    end = literal(until, runs.c.lease_until.type)
    later = case((runs.c.lease_until > end, runs.c.lease_until), else_=end)
    change = update(runs).where(ours, text(LEASED)).values(lease_until=later)
    return tx.execute(change).rowcount == 1


def save_step(tx: Connection, run: Run) -> None:
    """Record the step about to start, and whether a marker covers it. Follows `extend`."""
    values = {
        "step": run.step,
        "covered": run.covered,
        "unsent": run.unsent,
        "bookmark": None,
        "in_doubt": run.in_doubt,
        "partly_committed": run.partly_committed,
        "rendered": run.rendered,
        "rows_written": run.rows_written,
        "report": run.report,
    }
    tx.execute(update(runs).where(runs.c.id == run.id).values(values))


# A run that ends before it starts has a wait to close. One that is put back unsent waits on.
_END_WAITS = f"""
    waited_for_inputs = waited_for_inputs
        + CASE WHEN probe_at IS NOT NULL THEN :now - wait_began_at ELSE 0 END,
    waited_for_place = waited_for_place
        + CASE WHEN probe_at IS NULL AND NOT placed THEN :now - wait_began_at ELSE 0 END,
    wait_began_at = wait_began_at
        + CASE WHEN probe_at IS NOT NULL OR NOT placed THEN :now - wait_began_at ELSE 0 END,
    waited_for_cluster = waited_for_cluster + CASE
        WHEN runs.started_at IS NOT NULL THEN batch.lost_to_cluster
        WHEN runs.state = 'queued' AND placed THEN {_CLOSED_MEANWHILE}
        ELSE 0 END,
    closed_clock = CASE WHEN batch.attempts_made = 0
        THEN {waits.closed_clock_sql("runs.namespace", "batch.cluster")} END"""
# IS TRUE hides `finished_at` from PostgreSQL, which would start from it and read every run.
_END = Batch(
    f"""
    UPDATE runs
    SET state = batch.state, error = batch.error, query_id = batch.query_id, step = batch.step,
        cluster = batch.cluster, in_doubt = batch.in_doubt,
        partly_committed = batch.partly_committed,
        rendered = coalesce(batch.rendered, runs.rendered), retries_used = batch.retries_used,
        rows_written = batch.rows_written, unchanged = batch.unchanged, report = batch.report,
        attempt_open = batch.attempt_open,
        worked_ms = CASE WHEN batch.attempt_open THEN batch.worked_ms ELSE 0 END,
        started_at = CASE WHEN batch.attempts_made > 0 THEN runs.started_at END,
        ready_at = CASE WHEN runs.cancel_requested THEN :now ELSE batch.ready_at END,
        finished_at = CASE WHEN batch.state <> 'queued' THEN :now END,
        placed = runs.placed AND batch.state = 'queued',
        lease_until = NULL, probe_at = NULL, reported_at = NULL, unsent = false, bookmark = NULL,
        lock_wait = NULL, {_END_WAITS}
    FROM {{batch}}
    WHERE runs.id = batch.id AND (runs.claims = batch.claims AND runs.finished_at IS NULL) IS TRUE
      AND coalesce(runs.node, '') = batch.node
      AND coalesce(runs.lease_until < batch.lease_before, runs.lease_until IS NULL
                   AND batch.lease_before IS NULL)
    RETURNING runs.id, runs.claims
    """,
    id=int,
    claims=int,
    node=str,
    lease_before=int,
    state=str,
    error=str,
    query_id=str,
    step=int,
    cluster=str,
    in_doubt=bool,
    partly_committed=bool,
    rendered=str,
    rows_written=int,
    unchanged=bool,
    report=str,
    attempt_open=bool,
    worked_ms=int,
    attempts_made=int,
    retries_used=int,
    ready_at=datetime,
    lost_to_cluster=int,
)


def end(tx: Connection, endings: Sequence[Ending], now: datetime) -> list[Ending]:
    """Returns the endings that took effect. The rest came from a writer that lost the run."""
    rows = []
    for ending in endings:
        run = ending.run
        rows.append(
            (
                run.id,
                run.claims,
                run.node or "",
                _lease_before(ending, now),
                ending.state,
                _storable(ending.error),
                _storable(run.query_id),
                run.step,
                _cluster_after(ending),
                run.in_doubt,
                run.partly_committed,
                run.rendered and codecs.RENDERED.dump(run.rendered),
                run.rows_written,
                run.unchanged,
                run.report and codecs.REPORT.dump(run.report),
                ending.attempt_open,
                run.worked_ms,
                ending.attempts_made,
                run.retries_used + ending.uses_retry,
                ending.ready_at or run.ready_at,
                _lost_to_cluster(ending, now) // MICROSECOND,
            )
        )
    ended = set(_END.execute(tx, rows, now=now))
    return [ending for ending in endings if (ending.run.id, ending.run.claims) in ended]


def _cluster_after(ending: Ending) -> str:
    """A run queues where its next step is, and goes on record under its job's own cluster."""
    run = ending.run
    if ending.state is RunState.QUEUED or isinstance(run.job, Unreadable):
        return run.cluster_of_step
    return run.job.cluster


def _lost_to_cluster(ending: Ending, now: datetime) -> timedelta:
    """The time spent on a start that the cluster refused. Its closed clock counts the rest."""
    claimed_at = ending.run.started_at
    if ending.attempts_made or claimed_at is None:
        return timedelta(0)
    if ending.cluster_is_busy and ending.ready_at:
        return ending.ready_at - claimed_at
    return now - claimed_at if ending.unreachable else timedelta(0)


def _lease_before(ending: Ending, now: datetime) -> int | None:
    """The holder may write while there is any lease, a rescuer only once it has run out."""
    if not ending.run.is_live:
        return None
    return micros(now) if ending.rescue else MAX_ID


def _storable(value: str | None) -> str | None:
    return value and storable(value)


def expired(tx: Connection, namespace: str, now: datetime) -> list[Run]:
    rows = tx.execute(_EXPIRED, {"namespace": namespace, "now": now})
    return [run_rows.from_row(row) for row in rows]


def held_by(tx: Connection, namespace: str, node: str) -> set[tuple[int, int]]:
    """Each run, with the number of its claim."""
    rows = tx.execute(_HELD_BY, {"namespace": namespace, "node": node})
    return {(run_id, claims) for run_id, claims in rows}


def expire_on(tx: Connection, namespace: str, clusters: Collection[str], past: datetime) -> None:
    """End the leases on clusters whose earlier holder is known to be dead."""
    leased = select(runs.c.id).where(
        runs.c.namespace == namespace, runs.c.cluster.in_(clusters), text(LEASED)
    )
    tx.execute(update(runs).where(among(runs.c.id, tx.scalars(leased))).values(lease_until=past))
