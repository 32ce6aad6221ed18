"""Work that reaches a cluster without a claim on it, and so must ask whether it is awake."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from querybeat.errors import Unavailable
from querybeat.metastore import clusters, keepers
from querybeat.model.cluster import ClusterState
from querybeat.scheduler.site import Site

_COVERS = timedelta(seconds=3)  # Until well after the keeper's next look renews it.


def admit_step(site: Site, name: str) -> None:
    """For a live run's step on another cluster than its own. Raises Unavailable: it must wait.

    Once admitted it is safe: the keeper counts live runs under the same lock.
    """
    site.engine(name)
    with site.store.write() as tx:
        cluster = clusters.lock(tx, site.namespace, name)
    if not cluster.takes_runs:
        reason = "paused" if cluster.paused else cluster.state
        raise Unavailable(f"Cluster '{name}' is {reason}. {cluster.error or ''}".strip())


class Visits:
    """The statements that users of this node have sent to one cluster, and wait for."""

    def __init__(self, site: Site, name: str) -> None:
        self._site = site
        self._name = name
        self._lock = threading.Lock()
        self._open = 0

    @contextmanager
    def one(self) -> Iterator[None]:
        """Keeps the cluster awake. If it sleeps, this wakes it and raises Unavailable."""
        if not self._site.config.clusters[self._name].resume:
            yield
            return
        self._enter()
        with self._lock:
            self._open += 1
        try:
            yield
        finally:
            with self._lock:
                self._open -= 1

    def _enter(self) -> None:
        site, name = self._site, self._name
        with site.store.write() as tx:
            cluster, now = clusters.lock(tx, site.namespace, name), site.store.now()
            keepers.note_visit(tx, site.namespace, name, now + _COVERS)
            if cluster.state is ClusterState.SUSPENDED and not cluster.paused:
                resuming = ClusterState.RESUMING
                clusters.change_state(
                    tx, site.namespace, name, expected=[cluster.state], to=resuming, now=now
                )
        if cluster.state in (ClusterState.UP, ClusterState.DOWN):
            return
        if cluster.paused:
            raise Unavailable(
                f"Cluster '{name}' is asleep and paused. `querybeat cluster resume` wakes it."
            )
        raise Unavailable(f"Cluster '{name}' is asleep, and is being woken. Try again shortly.")

    def renew(self) -> None:
        site = self._site
        if self._open:
            with site.store.write() as tx:
                keepers.note_visit(tx, site.namespace, self._name, site.store.now() + _COVERS)
