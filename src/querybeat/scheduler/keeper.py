"""Looks after one cluster: brings it back after an outage, and wakes, scales and suspends it."""

from datetime import datetime, timedelta

from querybeat.metastore import clusters, keepers
from querybeat.model.cluster import Cluster, ClusterState
from querybeat.scheduler.charge import Charge
from querybeat.scheduler.scaling import Scaler
from querybeat.scheduler.site import Site
from querybeat.scheduler.sleep import Sleeper
from querybeat.scheduler.visits import Visits

_POLL_SECONDS = 5.0
# Every change in the metastore wakes a keeper, so a burst must not make it count runs each time.
_LOOK_EVERY = timedelta(seconds=1)


class Keeper:
    """One for each cluster, on its own thread, so that a dead one delays no other."""

    def __init__(self, site: Site, name: str) -> None:
        self._site = site
        self._name = name
        self._charge = Charge(site, name)
        self._scaler = Scaler(self._charge)
        self._sleeper = Sleeper(self._charge, self._scaler)
        self._last_look: tuple[Cluster, datetime] | None = None
        self.visits = Visits(site, name)

    def step(self) -> float:
        site, settings = self._site, self._charge.settings
        with site.store.read() as tx:
            cluster = clusters.get(tx, site.namespace, self._name)
        has_commands = bool(settings.resume or settings.scale)
        if cluster.state is ClusterState.UP and not has_commands:
            return _POLL_SECONDS
        now = site.store.now()
        if self._last_look:
            seen, seen_at = self._last_look
            if seen == cluster and timedelta(0) <= now - seen_at < _LOOK_EVERY:
                return (seen_at + _LOOK_EVERY - now).total_seconds()
        self._last_look = cluster, now
        self._look(has_commands)
        return _LOOK_EVERY.total_seconds()

    def _look(self, has_commands: bool) -> None:
        site = self._site
        self.visits.renew()
        with site.store.read() as tx:
            keeping = keepers.get(tx, site.namespace, self._name)
        if keeping.node != site.node:
            if not keeping.is_vacant(site.store.now()):
                return
            if has_commands and not self._take_charge():
                return
        with site.store.read() as tx:
            cluster = clusters.get(tx, site.namespace, self._name)
        if self._charge.settings.resume:
            self._sleeper.step(cluster)
        elif cluster.state is not ClusterState.UP:
            self._recover(cluster)
        elif has_commands:
            self._scaler.step(cluster, self._charge.demand())

    def _take_charge(self) -> bool:
        site = self._site
        with site.store.write() as tx:
            cluster = clusters.lock(tx, site.namespace, self._name)
            keeping = keepers.get(tx, site.namespace, self._name)
            if not keeping.is_vacant(site.store.now()):
                return False
            keepers.appoint(tx, site.namespace, self._name, site.node)
        if self._charge.settings.resume:
            self._sleeper.take_over(cluster, keeping.node)
        return True

    def _recover(self, cluster: Cluster) -> None:
        """With no command to give, it is back when it answers, whatever state it was left in."""
        if silence := self._charge.silence():
            self._charge.report_outage(cluster, silence)
        else:
            self._charge.move(cluster, ClusterState.UP)
