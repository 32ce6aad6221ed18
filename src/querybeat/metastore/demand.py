"""Which runs need a cluster, whose they are, and how much of it each owner has."""

import json
from collections import Counter
from collections.abc import Iterable, Set
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import (
    ColumnElement,
    Connection,
    TextClause,
    bindparam,
    exists,
    func,
    select,
    text,
    update,
)

from querybeat.limits import storable
from querybeat.metastore import runs as run_rows
from querybeat.metastore.db.batch import among
from querybeat.metastore.db.columns import micros
from querybeat.metastore.db.prepared import Prepared
from querybeat.metastore.tables import (
    AT_WORK,
    CLAIMABLE,
    ENABLED,
    LEASED,
    group_roles,
    members,
    roles,
    runs,
    users,
    versions,
)
from querybeat.model.cluster import Cluster
from querybeat.model.run import Run
from querybeat.model.shares import Shares

Condition = ColumnElement[bool] | TextClause

_QUEUED = text(CLAIMABLE)
_WITH_JOBS = runs.outerjoin(
    versions, (versions.c.schedule_id == runs.c.schedule_id) & (versions.c.number == runs.c.version)
)
# No default is stored, and JSON escapes the quotes in a text, so only the option itself matches.
_AWAITS_A_TABLE = runs.c.probe_at.is_not(None) & exists().where(
    versions.c.schedule_id == runs.c.schedule_id,
    versions.c.number == runs.c.version,
    versions.c.definition.contains('"wait_for_tables":[{', autoescape=True),
)
_HERE = "namespace = :namespace AND cluster = :cluster"
# It hops from owner to owner in the index, so that nobody's long queue is read through.
_EACH_OWNER = text(f"""
    WITH RECURSIVE owners (name) AS (
        SELECT (SELECT owner FROM runs WHERE {_HERE} AND {CLAIMABLE} ORDER BY owner LIMIT 1)
        UNION ALL
        SELECT (SELECT owner FROM runs WHERE {_HERE} AND {CLAIMABLE} AND owner > owners.name
                ORDER BY owner LIMIT 1)
        FROM owners WHERE name IS NOT NULL)
    SELECT name, (SELECT priority FROM runs WHERE {_HERE} AND {CLAIMABLE} AND owner = owners.name
                  AND ready_at <= :now ORDER BY priority LIMIT 1)
    FROM owners WHERE name IS NOT NULL
""")
_READY_OWNERS = Prepared(_EACH_OWNER)
_SCHEDULING = f"SELECT owner FROM schedules WHERE {_HERE} AND {ENABLED} AND next_slot IS NOT NULL"
_FIRST_AND_LAST_SCHEDULING = text(
    f"SELECT ({_SCHEDULING} ORDER BY owner LIMIT 1), ({_SCHEDULING} ORDER BY owner DESC LIMIT 1)"
)
_LIVE = text(f"SELECT owner, priority FROM runs WHERE {_HERE} AND {AT_WORK}")
_LIVE_BY_OWNER = (
    select(runs.c.owner, func.count())
    .where(runs.c.namespace == bindparam("namespace"), text(LEASED))
    .group_by(runs.c.owner)
)
_CAPS_LOCK = 0x71626563  # Any number that other programs are unlikely to use.


@dataclass(frozen=True, slots=True)
class Demand:
    live: int
    ready: int  # Queued, and held back by nothing but the cluster and the workers.
    probing: bool  # A run waits for one of its tables.


def on(tx: Connection, namespace: str, cluster: str, now: datetime) -> Demand:
    probing = select(runs.c.id).where(_own(namespace, cluster), _AWAITS_A_TABLE)
    return Demand(
        live=_count(tx, namespace, cluster, text(LEASED)),
        ready=_count(tx, namespace, cluster, _QUEUED, runs.c.ready_at <= now),
        probing=tx.scalar(probing.limit(1)) is not None,
    )


def ready_owners(tx: Connection, namespace: str, cluster: str, now: datetime) -> dict[str, int]:
    """Who has a ready run there, with the priority of their first."""
    found = _READY_OWNERS.rows(tx, namespace=namespace, cluster=cluster, now=micros(now))
    return {owner: priority for owner, priority in found if priority is not None}


def shares_of(tx: Connection, namespace: str, cluster: Cluster) -> Shares | None:
    """Who has how much of its `max_running`, if it has one."""
    if cluster.max_running is None:
        return None
    here = {"namespace": namespace, "cluster": cluster.name}
    scheduling = set(tx.execute(_FIRST_AND_LAST_SCHEDULING, here).one()) - {None}
    shares = Shares.of_cluster(cluster.max_running, scheduling)
    for owner, priority in tx.execute(_LIVE, here).all():
        shares.add(owner, priority)
    return shares


def caps(tx: Connection) -> dict[str, int]:
    """By user, the lowest `max_running` among their roles."""
    holders = users.join(members).join(group_roles, group_roles.c.group_id == members.c.group_id)
    query = select(users.c.name, func.min(roles.c.max_running)).select_from(holders.join(roles))
    query = query.where(roles.c.max_running.is_not(None)).group_by(users.c.name)
    return dict(tx.execute(query).all())


def lock_caps(tx: Connection) -> None:
    """Nodes then count and start capped users' runs one at a time. SQLite has one writer anyway."""
    if tx.dialect.name == "postgresql":
        tx.execute(select(func.pg_advisory_xact_lock(_CAPS_LOCK)))


def live_by_owner(tx: Connection, namespace: str) -> Counter[str]:
    return Counter(dict(tx.execute(_LIVE_BY_OWNER, {"namespace": namespace}).all()))


def held_up(tx: Connection, namespace: str, cluster: str, *, besides: Set[int]) -> list[Run]:
    """Enough of the runs that wait for the cluster to reach the people behind them."""
    queued = _one_of_each_kind(tx, _own(namespace, cluster), _QUEUED)
    probing = _one_of_each_kind(tx, _own(namespace, cluster), _AWAITS_A_TABLE)
    return _load(tx, {*queued, *probing} - besides)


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


def _one_of_each_kind(tx: Connection, *conditions: Condition) -> list[int]:
    """A backfill's many runs share one job."""
    kinds = (runs.c.schedule_id, runs.c.version, runs.c.job)
    return list(tx.scalars(select(func.min(runs.c.id)).where(*conditions).group_by(*kinds)))


def _load(tx: Connection, found: Iterable[int]) -> list[Run]:
    ids = list(found)
    return run_rows.several(tx, ids) if ids else []
