"""Looks after one cluster: brings it back after an outage, and wakes, scales and suspends it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta

from querybeat.errors import Unavailable
from querybeat.metastore import clusters, keepers
from querybeat.model.cluster import Cluster, ClusterState
from querybeat.scheduler.clusters.control import ClusterControl
from querybeat.scheduler.clusters.scaling import Scaler
from querybeat.scheduler.clusters.sleep import Sleeper
from querybeat.scheduler.context import NodeContext

_POLL_SECONDS = 5.0
# Every change in the metastore wakes a keeper, so a burst must not make it count runs each time.
_LOOK_EVERY = timedelta(seconds=1)
_COVERS = timedelta(seconds=3)  # Until well after the keeper's next look renews it.


class Keeper:
    """One for each cluster, on its own thread, so that a dead one delays no other."""

    def __init__(self, context: NodeContext, name: str) -> None:
        self._context = context
        self._name = name
        self._control = ClusterControl(context, name)
        self._scaler = Scaler(self._control)
        self._sleeper = Sleeper(self._control, self._scaler)
        self._last_look: tuple[Cluster, datetime] | None = None
        self.visits = OpenStatements(context, name)

    def step(self) -> float:
        context, settings = self._context, self._control.settings
        with context.store.read() as tx:
            cluster = clusters.get(tx, context.namespace, self._name)
        has_commands = bool(settings.resume or settings.scale)
        if cluster.state is ClusterState.UP and not has_commands:
            return _POLL_SECONDS
        now = context.store.now()
        if self._last_look:
            seen, seen_at = self._last_look
            if seen == cluster and timedelta(0) <= now - seen_at < _LOOK_EVERY:
                return (seen_at + _LOOK_EVERY - now).total_seconds()
        self._last_look = cluster, now
        self._look(has_commands)
        return _LOOK_EVERY.total_seconds()

    def _look(self, has_commands: bool) -> None:
        context = self._context
        self.visits.renew()
        with context.store.read() as tx:
            keeping = keepers.get(tx, context.namespace, self._name)
        if keeping.node != context.node:
            if not keeping.is_vacant(context.store.now()):
                return
            if has_commands and not self._take_charge():
                return
        with context.store.read() as tx:
            cluster = clusters.get(tx, context.namespace, self._name)
        if self._control.settings.resume:
            self._sleeper.step(cluster)
        elif cluster.state is not ClusterState.UP:
            self._recover(cluster)
        elif has_commands:
            self._scaler.step(cluster, self._control.demand())

    def _take_charge(self) -> bool:
        context = self._context
        with context.store.write() as tx:
            cluster = clusters.lock(tx, context.namespace, self._name)
            keeping = keepers.get(tx, context.namespace, self._name)
            if not keeping.is_vacant(context.store.now()):
                return False
            keepers.appoint(tx, context.namespace, self._name, context.node)
        if self._control.settings.resume:
            self._sleeper.take_over(cluster, keeping.node)
        return True

    def _recover(self, cluster: Cluster) -> None:
        """With no command to give, it is back when it answers, whatever state it was left in."""
        if silence := self._control.silence():
            self._control.report_outage(cluster, silence)
        else:
            self._control.move(cluster, ClusterState.UP)


class OpenStatements:
    """What this node has sent to one cluster that is no run's step: users' SQL, a load's query."""

    def __init__(self, context: NodeContext, name: str) -> None:
        self._context = context
        self._name = name
        self._open = context.open_statements.setdefault(name, set())

    @contextmanager
    def one(self) -> Iterator[None]:
        """Keeps the cluster awake. If it sleeps, this wakes it and raises Unavailable."""
        if not self._context.config.clusters[self._name].resume:
            yield
            return
        self._enter()
        statement = object()
        self._open.add(statement)
        try:
            yield
        finally:
            self._open.discard(statement)

    def _enter(self) -> None:
        context, name = self._context, self._name
        with context.store.write() as tx:
            cluster, now = clusters.lock(tx, context.namespace, name), context.store.now()
            keepers.note_visit(tx, context.namespace, name, now + _COVERS)
            if cluster.state is ClusterState.SUSPENDED and not cluster.paused:
                resuming = ClusterState.RESUMING
                clusters.change_state(
                    tx, context.namespace, name, expected=[cluster.state], to=resuming, now=now
                )
        if cluster.state in (ClusterState.UP, ClusterState.DOWN):
            return
        if cluster.paused:
            raise Unavailable(
                f"Cluster '{name}' is asleep and paused. `querybeat cluster resume` wakes it."
            )
        raise Unavailable(f"Cluster '{name}' is asleep, and is being woken. Try again shortly.")

    def renew(self) -> None:
        context = self._context
        if self._open:
            with context.store.write() as tx:
                keepers.note_visit(tx, context.namespace, self._name, context.store.now() + _COVERS)
