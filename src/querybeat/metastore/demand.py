"""Which runs need a cluster: those whose current step is on it."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, TextClause, func, select, text, update

from querybeat.limits import storable
from querybeat.metastore import runs as run_rows
from querybeat.metastore.db.batch import among
from querybeat.metastore.tables import CLAIMABLE, LEASED, runs, versions
from querybeat.model.definition import Definition
from querybeat.model.run import Run

Condition = ColumnElement[bool] | TextClause

_QUEUED = text(CLAIMABLE)
_WITH_JOBS = runs.outerjoin(
    versions, (versions.c.schedule_id == runs.c.schedule_id) & (versions.c.number == runs.c.version)
)


@dataclass(frozen=True, slots=True)
class Demand:
    live: int
    ready: int  # Queued, and held back by nothing but the cluster and the workers.
    probing: bool  # A run waits for one of its tables.


def on(tx: Connection, namespace: str, cluster: str, now: datetime) -> Demand:
    return Demand(
        live=_count(tx, namespace, cluster, text(LEASED)),
        ready=_count(tx, namespace, cluster, _QUEUED, runs.c.ready_at <= now),
        probing=bool(_probing(tx, namespace, cluster)),
    )


def held_up(tx: Connection, namespace: str, cluster: str) -> list[Run]:
    """Enough of the runs that wait for the cluster to reach the people behind them."""
    queued = _one_of_each_kind(tx, _own(namespace, cluster), _QUEUED)
    return [*queued, *_probing(tx, namespace, cluster)]


def explain_wait(tx: Connection, namespace: str, cluster: str, why: str) -> None:
    """Put the reason on its queued runs. Starting a run clears it."""
    why = storable(why)
    untold = runs.c.error.is_distinct_from(why)
    queued = select(runs.c.id).where(_own(namespace, cluster), _QUEUED, untold)
    free = tx.scalars(queued.with_for_update(skip_locked=True))
    tx.execute(update(runs).where(among(runs.c.id, free)).values(error=why))


def ended_since(tx: Connection, namespace: str, cluster: str, since: datetime) -> bool:
    recent = select(runs.c.id).select_from(_WITH_JOBS).where(runs.c.namespace == namespace)
    used_it = (runs.c.cluster == cluster) | _names(cluster)
    return tx.scalar(recent.where(runs.c.finished_at > since, used_it).limit(1)) is not None


def live_counts(tx: Connection, namespace: str) -> dict[str, int]:
    return _by_cluster(tx, namespace, LEASED)


def queued_counts(tx: Connection, namespace: str) -> dict[str, int]:
    """Without those that await a place in their own schedule."""
    return _by_cluster(tx, namespace, CLAIMABLE)


def _by_cluster(tx: Connection, namespace: str, condition: str) -> dict[str, int]:
    counts = select(runs.c.cluster, func.count()).where(runs.c.namespace == namespace)
    rows = tx.execute(counts.where(text(condition)).group_by(runs.c.cluster))
    return dict(rows.all())


def _own(namespace: str, cluster: str) -> ColumnElement[bool]:
    return (runs.c.namespace == namespace) & (runs.c.cluster == cluster)


def _names(cluster: str) -> ColumnElement[bool]:
    """A sieve on the job's JSON, so that the runs of other clusters need not all be loaded."""
    key = f'"cluster":{json.dumps(cluster, ensure_ascii=False)}'
    return func.coalesce(runs.c.job, versions.c.definition).contains(key, autoescape=True)


def _count(tx: Connection, namespace: str, cluster: str, *state: Condition) -> int:
    return tx.execute(select(func.count()).where(_own(namespace, cluster), *state)).scalar_one()


def _probing(tx: Connection, namespace: str, cluster: str) -> list[Run]:
    waiting = _one_of_each_kind(tx, _own(namespace, cluster), runs.c.probe_at.is_not(None))
    return [run for run in waiting if isinstance(run.job, Definition) and run.job.wait_for_tables]


def _one_of_each_kind(tx: Connection, *conditions: Condition) -> list[Run]:
    """A backfill's many runs share one job."""
    kinds = (runs.c.schedule_id, runs.c.version, runs.c.job)
    return _load(tx, tx.scalars(select(func.min(runs.c.id)).where(*conditions).group_by(*kinds)))


def _load(tx: Connection, found: Iterable[int]) -> list[Run]:
    ids = list(found)
    return run_rows.several(tx, ids) if ids else []
