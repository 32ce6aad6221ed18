"""Claiming runs and writing to claimed ones. Every write names the attempt that it is for."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, select, text, update

from querybeat.limits import MAX_ID, storable
from querybeat.metastore import codecs
from querybeat.metastore import runs as run_rows
from querybeat.metastore.db.batch import Batch, among
from querybeat.metastore.db.columns import micros
from querybeat.metastore.tables import LEASED, runs
from querybeat.model.run import Ending, Run, RunState

_ON_CLUSTER = (runs.c.namespace == bindparam("namespace")) & (
    runs.c.cluster == bindparam("cluster")
)
_CANDIDATES = (
    run_rows.SELECT.where(_ON_CLUSTER, text("runs.state = 'queued' AND placed"))
    .where(runs.c.ready_at <= bindparam("now"))
    .order_by(runs.c.priority, runs.c.ready_at, runs.c.id)
    .limit(bindparam("limit"))
    .with_for_update(skip_locked=True, of=runs)
)
_COUNT_LIVE = select(func.count()).where(_ON_CLUSTER, text(LEASED))
_EXPIRED = run_rows.SELECT.where(
    runs.c.namespace == bindparam("namespace"), text(LEASED), runs.c.lease_until < bindparam("now")
).limit(500)
_HELD_BY = select(runs.c.id).where(
    runs.c.namespace == bindparam("namespace"), text(LEASED), runs.c.node == bindparam("node")
)


def lock_candidates(
    tx: Connection, namespace: str, cluster: str, now: datetime, limit: int
) -> list[Run]:
    parameters = {"namespace": namespace, "cluster": cluster, "now": now, "limit": limit}
    return [run_rows.from_row(row) for row in tx.execute(_CANDIDATES, parameters).all()]


def count_live(tx: Connection, namespace: str, cluster: str) -> int:
    return tx.execute(_COUNT_LIVE, {"namespace": namespace, "cluster": cluster}).scalar_one()


_START = Batch(
    """
    UPDATE runs
    SET state = 'started', attempt = attempt + 1, node = :node, lease_until = :until,
        covered = batch.covered, started_at = coalesce(started_at, :now),
        attempt_started_at = :now, reported_at = :now, query_id = NULL, error = NULL
    FROM {batch} WHERE runs.id = batch.id
    """,
    id=int,
    covered=bool,
)


def start(
    tx: Connection, claimed: Sequence[Run], node: str, now: datetime, until: datetime
) -> None:
    """Start locked candidates, and bring the given objects up to date."""
    rows = [(run.id, run.covered) for run in claimed]
    _START.execute(tx, rows, node=node, now=now, until=until)
    for run in claimed:
        run.state = RunState.STARTED
        run.attempt += 1
        run.node = node
        run.started_at = run.started_at or now
        run.attempt_started_at = now
        run.query_id = None


_RENEW = Batch(
    """
    UPDATE runs
    SET lease_until = :until, reported_at = :now, state = batch.state, query_id = batch.query_id
    FROM {batch}
    WHERE runs.id = batch.id AND runs.attempt = batch.attempt AND runs.node = :node
      AND runs.state IN ('started', 'running')
    RETURNING runs.id, runs.attempt, runs.cancel_requested
    """,
    id=int,
    attempt=int,
    state=str,
    query_id=str,
)


def renew(
    tx: Connection, held: Sequence[Run], node: str, now: datetime, until: datetime
) -> dict[tuple[int, int], bool]:
    """Maps each (run, attempt) that is still ours to whether someone asked to cancel it."""
    rows = [(run.id, run.attempt, run.state, _storable(run.query_id)) for run in held]
    renewed = _RENEW.execute(tx, rows, node=node, now=now, until=until)
    return {(run_id, attempt): bool(cancel) for run_id, attempt, cancel in renewed}


def checkpoint(tx: Connection, run: Run, until: datetime) -> bool:
    """Record the step about to start, and whether a marker covers it. False if not ours."""
    ours = (runs.c.id == run.id) & (runs.c.attempt == run.attempt) & (runs.c.node == run.node)
    values = {
        "step": run.step,
        "covered": run.covered,
        "in_doubt": run.in_doubt,
        "rendered": run.rendered,
        "lease_until": until,
    }
    return tx.execute(update(runs).where(ours, text(LEASED)).values(values)).rowcount == 1


_END = Batch(
    """
    UPDATE runs
    SET state = batch.state, error = batch.error, query_id = batch.query_id, step = batch.step,
        in_doubt = batch.in_doubt, rendered = coalesce(batch.rendered, runs.rendered),
        attempt = batch.attempts_made, retries_used = batch.retries_used,
        started_at = CASE WHEN batch.attempts_made > 0 THEN runs.started_at END,
        ready_at = CASE WHEN runs.cancel_requested THEN :now ELSE batch.ready_at END,
        finished_at = CASE WHEN batch.state <> 'queued' THEN :now END,
        placed = runs.placed AND batch.state = 'queued',
        lease_until = NULL, probe_at = NULL, reported_at = NULL
    FROM {batch}
    WHERE runs.id = batch.id AND runs.attempt = batch.attempt AND runs.finished_at IS NULL
      AND coalesce(runs.node, '') = batch.node
      AND coalesce(runs.lease_until < batch.lease_before, runs.lease_until IS NULL
                   AND batch.lease_before IS NULL)
    RETURNING runs.id, runs.attempt
    """,
    id=int,
    attempt=int,
    node=str,
    lease_before=int,
    state=str,
    error=str,
    query_id=str,
    step=int,
    in_doubt=bool,
    rendered=str,
    attempts_made=int,
    retries_used=int,
    ready_at=datetime,
)


def end(tx: Connection, endings: Sequence[Ending], now: datetime) -> list[Ending]:
    """Returns the endings that took effect. The rest came from a writer that lost the run."""
    rows = []
    for ending in endings:
        run = ending.run
        rows.append(
            (
                run.id,
                run.attempt,
                run.node or "",
                _lease_before(ending, now),
                ending.state,
                _storable(ending.error),
                _storable(run.query_id),
                run.step,
                run.in_doubt,
                run.rendered and codecs.RENDERED.dump(run.rendered),
                ending.attempts_made,
                run.retries_used + ending.uses_retry,
                ending.ready_at or run.ready_at,
            )
        )
    ended = {(run_id, attempts) for run_id, attempts in _END.execute(tx, rows, now=now).all()}
    return [ending for ending in endings if (ending.run.id, ending.attempts_made) in ended]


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


def held_by(tx: Connection, namespace: str, node: str) -> set[int]:
    return set(tx.scalars(_HELD_BY, {"namespace": namespace, "node": node}))


def expire_on(tx: Connection, namespace: str, clusters: Collection[str], past: datetime) -> None:
    """End the leases on clusters whose earlier holder is known to be dead."""
    leased = select(runs.c.id).where(
        runs.c.namespace == namespace, runs.c.cluster.in_(clusters), text(LEASED)
    )
    tx.execute(update(runs).where(among(runs.c.id, tx.scalars(leased))).values(lease_until=past))
