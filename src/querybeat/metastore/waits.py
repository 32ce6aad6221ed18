"""Counts what a run waits for until it starts, within the statements that move it anyway.

A run waits for a place and for its inputs by turns, and then in the queue. Each turn is added to
its column when it ends, and `wait_began_at` is where the present one began. The queue's turn ends
with the run's start, and is told apart by its cluster's *closed clock*: a count of microseconds
that runs only while the cluster takes no run. A run from an earlier release has NULL in its
counts, and adding to NULL leaves it so.
"""

from datetime import datetime
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, func, select, type_coerce

from querybeat.metastore.db.columns import micros
from querybeat.metastore.tables import clusters, runs


def closed_clock_sql(namespace: str, cluster: str) -> str:
    """Its reading at `:now`. The two are SQL expressions."""
    return f"""coalesce((
        SELECT clusters.closed_for + coalesce(:now - clusters.closed_since, 0) FROM clusters
        WHERE clusters.namespace = {namespace} AND clusters.name = {cluster}), 0)"""


def closed_clock(now: datetime) -> ColumnElement[int]:
    """The same, on a row of `clusters`."""
    return clusters.c.closed_for + func.coalesce(_since(clusters.c.closed_since, now), 0)


def end_of_turn(waited_for: ColumnElement[int], now: datetime) -> dict[Any, Any]:
    """The values for an UPDATE of runs that stop waiting for a place, or for their inputs."""
    its_cluster = (clusters.c.namespace == runs.c.namespace) & (clusters.c.name == runs.c.cluster)
    reading = select(closed_clock(now)).where(its_cluster).scalar_subquery()
    return {
        waited_for.key: waited_for + _since(runs.c.wait_began_at, now),
        "wait_began_at": now,
        "closed_clock": func.coalesce(reading, 0),
    }


def _since(instant: ColumnElement[datetime], now: datetime) -> ColumnElement[int]:
    return micros(now) - type_coerce(instant, BigInteger)
