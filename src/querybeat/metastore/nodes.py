"""Which nodes are alive. Leases, not these rows, decide who owns a run."""

from dataclasses import asdict, fields
from datetime import datetime

from sqlalchemy import Connection, delete, select

from querybeat.metastore.db.batch import upsert
from querybeat.metastore.tables import nodes
from querybeat.model.cluster import NodeInfo


def announce(tx: Connection, namespace: str, node: NodeInfo) -> None:
    row = upsert(tx, nodes).values(namespace=namespace, **asdict(node))
    alive = {"alive_until": node.alive_until, "executes": node.executes}
    tx.execute(row.on_conflict_do_update(index_elements=["name"], set_=alive))


def all_in(tx: Connection, namespace: str) -> list[NodeInfo]:
    query = select(*(nodes.c[field.name] for field in fields(NodeInfo)))
    rows = tx.execute(query.where(nodes.c.namespace == namespace).order_by(nodes.c.started_at))
    return [NodeInfo(**row) for row in rows.mappings()]


def remove(tx: Connection, name: str) -> None:
    tx.execute(delete(nodes).where(nodes.c.name == name))


def forget_silent(tx: Connection, since: datetime) -> None:
    tx.execute(delete(nodes).where(nodes.c.alive_until < since))
