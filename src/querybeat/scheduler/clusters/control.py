"""A cluster as its keeper handles it. Each change holds only if nobody else has taken charge."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from querybeat.alerts import outbox
from querybeat.engines.process import run_program
from querybeat.engines.protocol import StatementFailed, Unreachable
from querybeat.metastore import Transaction, clusters, demand, keepers
from querybeat.metastore.demand import Demand
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.cluster import Cluster, ClusterState
from querybeat.model.run import Ending
from querybeat.scheduler.context import NodeContext

log = logging.getLogger(__name__)

_TELL_ANEW_EVERY = timedelta(minutes=1)  # For a channel that was added meanwhile.


class ClusterControl:
    def __init__(self, context: NodeContext, name: str) -> None:
        self.context = context
        self.name = name
        self._told_of: set[int] = set()  # The runs whose channels have heard of this outage.
        self._tell_anew_at = self.now()
        self.settings = context.config.clusters[name]

    def now(self) -> datetime:
        return self.context.store.now()

    def demand(self) -> Demand:
        with self.context.store.read() as tx:
            return demand.on(tx, self.context.namespace, self.name, self.now())

    def silence(self) -> str | None:
        """Why it does not answer, or None when it does."""
        try:
            self.context.engine(self.name).ping()
        except Unreachable as error:
            return str(error)
        return None

    def give(self, what: str, command: Sequence[str]) -> str | None:
        """Run one of its commands. Returns why that failed, or None."""
        log.info("Cluster %s gets its %s command.", self.name, what)
        environment = {"QUERYBEAT_CLUSTER": self.name, **self.settings.environment}
        try:
            run_program(command, environment, self.settings.resume_timeout_seconds)
        except StatementFailed as error:
            failure = f"The {what} command of cluster '{self.name}' failed: {error}"
            log.warning("%s", failure)
            return failure
        return None

    def is_ours(self, tx: Transaction, seen: Cluster) -> bool:
        """Locks it. False if its state is no longer as `seen`, or another node keeps it."""
        context = self.context
        current = clusters.lock(tx, context.namespace, self.name)
        keeping = keepers.get(tx, context.namespace, self.name)
        in_charge = keeping.node == context.node or keeping.is_vacant(self.now())
        return in_charge and current.state is seen.state

    def move(self, seen: Cluster, to: ClusterState, error: str | None = None) -> Cluster | None:
        """Returns the cluster in its new state, or None if it is no longer ours to move."""
        with self.context.store.write(wake=True) as tx:
            return self.move_within(tx, seen, to, error) if self.is_ours(tx, seen) else None

    def move_within(
        self, tx: Transaction, seen: Cluster, to: ClusterState, error: str | None = None
    ) -> Cluster:
        namespace, name, now = self.context.namespace, self.name, self.now()
        if to in (ClusterState.SUSPENDED, ClusterState.RESUMING):
            clusters.set_size(tx, namespace, name, None)
        clusters.change_state(
            tx, namespace, name, expected=[seen.state], to=to, now=now, error=error
        )
        if to is ClusterState.UP:
            outbox.post_recovery(tx, namespace, name, now)
        log.info("Cluster %s is %s.", name, to)
        return clusters.get(tx, namespace, name)

    def report_outage(self, seen: Cluster, error: str) -> None:
        """Mark it down, and tell those who wait for it. The outbox tells each channel once."""
        context = self.context
        is_news = (seen.state, seen.error) != (ClusterState.DOWN, error)
        if is_news or self.now() >= self._tell_anew_at:
            self._told_of, self._tell_anew_at = set(), self.now() + _TELL_ANEW_EVERY
        with context.store.write(wake=seen.state is not ClusterState.DOWN) as tx:
            if not self.is_ours(tx, seen):
                return
            if seen.state is not ClusterState.DOWN:
                self.move_within(tx, seen, ClusterState.DOWN, error)
            elif is_news:
                clusters.set_size(tx, context.namespace, self.name, seen.size, error)
            demand.explain_wait(tx, context.namespace, self.name, error)
            held_up = demand.held_up(tx, context.namespace, self.name, besides=self._told_of)
            alerts = [
                replace(
                    Alert.of_run(AlertKind.CLUSTER_DOWN, run, error),
                    cluster=self.name,
                    namespace=context.namespace,
                )
                for run in held_up
            ]
            outbox.post(tx, alerts, self.now())
        self._told_of.update(run.id for run in held_up)


def note_outages(tx: Transaction, namespace: str, endings: Sequence[Ending], now: datetime) -> bool:
    """True if a cluster was found down. The keeper brings it back once it answers."""
    down = {ending.unreachable: ending.error for ending in endings if ending.unreachable}
    for name, error in sorted(down.items()):
        clusters.change_state(
            tx,
            namespace,
            name,
            expected=[ClusterState.UP],
            to=ClusterState.DOWN,
            now=now,
            error=error,
        )
    return bool(down)


def note_room(tx: Transaction, namespace: str, endings: Sequence[Ending], now: datetime) -> None:
    """For a node that drains. One that takes runs sees anew whether a cluster is full."""
    freed = {ending.run.cluster for ending in endings}
    for name, cluster in clusters.all_in(tx, namespace).items():
        if cluster.is_full and name in freed:
            clusters.set_full(tx, namespace, name, False, now)
