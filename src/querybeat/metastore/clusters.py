"""The state of clusters, which all nodes of a namespace share."""

from collections.abc import Collection
from dataclasses import asdict, fields
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, bindparam, case, literal, select, update

from querybeat.limits import storable
from querybeat.metastore import waits
from querybeat.metastore.db.batch import upsert
from querybeat.metastore.db.prepared import Prepared
from querybeat.metastore.tables import clusters
from querybeat.model.cluster import Cluster, ClusterState

_FIELDS = [field.name for field in fields(Cluster)]
_SELECT = (
    select(*(clusters.c[name] for name in _FIELDS))
    .where(clusters.c.namespace == bindparam("namespace"))
    .order_by(clusters.c.name)
)
_ALL = Prepared(_SELECT)
_ONE = _SELECT.where(clusters.c.name == bindparam("name"))
_LOCK = _ONE.with_for_update()


def all_in(tx: Connection, namespace: str) -> dict[str, Cluster]:
    rows = (dict(zip(_FIELDS, row, strict=True)) for row in _ALL.rows(tx, namespace=namespace))
    return {row["name"]: Cluster(**row) for row in rows}


def get(tx: Connection, namespace: str, name: str) -> Cluster:
    return Cluster(**tx.execute(_ONE, {"namespace": namespace, "name": name}).mappings().one())


def lock(tx: Connection, namespace: str, name: str) -> Cluster:
    row = tx.execute(_LOCK, {"namespace": namespace, "name": name}).mappings().one()
    return Cluster(**row)


def register(tx: Connection, namespace: str, cluster: Cluster) -> Cluster:
    """Add the cluster, or update what the configuration says of it. Returns it as stored."""
    closed_since = None if cluster.takes_runs else cluster.state_since
    row = upsert(tx, clusters).values(
        namespace=namespace, closed_since=closed_since, **asdict(cluster)
    )
    configured = {"engine": cluster.engine, "max_running": cluster.max_running}
    tx.execute(row.on_conflict_do_update(index_elements=["namespace", "name"], set_=configured))
    return lock(tx, namespace, cluster.name)


def set_file_id(tx: Connection, namespace: str, name: str, file_id: str | None) -> None:
    tx.execute(update(clusters).where(_is(namespace, name)).values(file_id=file_id))


def set_paused(tx: Connection, namespace: str, name: str, paused: bool, now: datetime) -> None:
    tx.execute(update(clusters).where(_is(namespace, name)).values(paused=paused))
    _set_closed_clock(tx, namespace, name, now)


def set_full(tx: Connection, namespace: str, name: str, is_full: bool, now: datetime) -> None:
    tx.execute(update(clusters).where(_is(namespace, name)).values(is_full=is_full))
    _set_closed_clock(tx, namespace, name, now)


def set_size(
    tx: Connection, namespace: str, name: str, size: int | None, error: str | None = None
) -> None:
    """None means that the size is not known."""
    values = {"size": size, "error": error and storable(error)}
    tx.execute(update(clusters).where(_is(namespace, name)).values(values))


def change_state(
    tx: Connection,
    namespace: str,
    name: str,
    *,
    expected: Collection[ClusterState],
    to: ClusterState,
    now: datetime,
    error: str | None = None,
) -> bool:
    """False when another node changed it first."""
    change = update(clusters).where(_is(namespace, name), clusters.c.state.in_(expected))
    values = {"state": to, "state_since": now, "error": error and storable(error)}
    if not tx.execute(change.values(values)).rowcount:
        return False
    _set_closed_clock(tx, namespace, name, now)
    return True


def _set_closed_clock(tx: Connection, namespace: str, name: str, now: datetime) -> None:
    """It runs on from `now` if the cluster takes no run, and else it stops."""
    is_closed = (clusters.c.state != ClusterState.UP) | clusters.c.paused | clusters.c.is_full
    values = {
        "closed_for": waits.closed_clock(now),
        "closed_since": case((is_closed, literal(now, clusters.c.closed_since.type))),
    }
    tx.execute(update(clusters).where(_is(namespace, name)).values(values))


def _is(namespace: str, name: str) -> ColumnElement[bool]:
    return (clusters.c.namespace == namespace) & (clusters.c.name == name)
