"""Brings a cluster that was down back into service, and tells those who wait for it."""

from querybeat.alerts import outbox
from querybeat.engines.protocol import Unreachable
from querybeat.metastore import clusters, runs
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.cluster import ClusterState
from querybeat.model.run import RunState
from querybeat.scheduler.site import Site

_POLL_SECONDS = 5.0
_PING_SECONDS = 1.0


class Keeper:
    """One for each cluster, on its own thread, so that a dead one delays no other."""

    def __init__(self, site: Site, name: str) -> None:
        self._site = site
        self._name = name

    def step(self) -> float:
        site, name = self._site, self._name
        with site.store.read() as tx:
            cluster = clusters.all_in(tx, site.namespace)[name]
        if cluster.state is not ClusterState.DOWN:
            return _POLL_SECONDS
        try:
            site.engine(name).ping()
        except Unreachable as error:
            self._tell_those_waiting(str(error))
            return _PING_SECONDS
        with site.store.write(wake=True) as tx:
            now = site.store.now()
            down, up = [ClusterState.DOWN], ClusterState.UP
            if clusters.change_state(tx, site.namespace, name, expected=down, to=up, now=now):
                outbox.post_recovery(tx, name, now)
        return _POLL_SECONDS

    def _tell_those_waiting(self, error: str) -> None:
        site = self._site
        held_up = runs.RunFilter(
            namespace=site.namespace, cluster=self._name, states=[RunState.QUEUED]
        )
        with site.store.write() as tx:
            if clusters.lock(tx, site.namespace, self._name).state is ClusterState.DOWN:
                queued = runs.matching(tx, held_up, limit=500)
                alerts = [Alert.of_run(AlertKind.CLUSTER_DOWN, run, error) for run in queued]
                outbox.post(tx, alerts, site.store.now())
