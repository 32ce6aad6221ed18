"""Wakes a cluster when runs need it, and suspends it when none has for a while."""

from datetime import datetime, timedelta

from querybeat.metastore import Transaction, clusters, demand, keepers
from querybeat.metastore.demand import Demand
from querybeat.model.cluster import Cluster, ClusterState
from querybeat.scheduler.clusters.control import ClusterControl
from querybeat.scheduler.clusters.scaling import Scaler

_FIRST_PAUSE = timedelta(seconds=30)
_LONGEST_PAUSE = timedelta(minutes=10)


class Sleeper:
    """What it remembers only spaces its commands out, so a node that takes over can do without."""

    def __init__(self, control: ClusterControl, scaler: Scaler) -> None:
        self._control = control
        self._scaler = scaler
        self._settings = control.settings
        self._idle = timedelta(seconds=control.settings.idle_seconds)
        self._wanted_at = control.now()
        self._resumed: datetime | None = None  # The `state_since` that got its resume command.
        self._failure: str | None = None
        self._retry_at = control.now()
        self._pause = _FIRST_PAUSE
        self._answer_counts = True

    def take_over(self, cluster: Cluster, earlier_node: str | None) -> None:
        """Doubt what the metastore says: nobody was watching."""
        control = self._control
        self._wanted_at = control.now()
        if cluster.state is ClusterState.RESUMING and earlier_node:
            error = f"Node {earlier_node} stopped while it resumed the cluster."
            control.move(cluster, ClusterState.DOWN, error)
        elif cluster.state is ClusterState.UP and control.silence() and not control.demand().live:
            control.move(cluster, ClusterState.SUSPENDED)
        elif cluster.state is ClusterState.SUSPENDED and not earlier_node and not control.silence():
            control.move(cluster, ClusterState.UP)

    def step(self, cluster: Cluster) -> None:
        control = self._control
        wants = control.demand()
        if is_wanted := _is_wanted(cluster, wants):
            self._wanted_at = control.now()
        match cluster.state:
            case ClusterState.UP:
                self._scaler.step(cluster, wants)
                self._suspend_if_idle(cluster)
            case ClusterState.SUSPENDING:
                self._suspend(cluster)
            case ClusterState.SUSPENDED if is_wanted:
                self._begin_resuming(cluster)
            case ClusterState.RESUMING:
                self._resume(cluster)
            case ClusterState.DOWN:
                self._mend(cluster, is_wanted)

    def _begin_resuming(self, cluster: Cluster) -> None:
        if resuming := self._control.move(cluster, ClusterState.RESUMING):
            self._resume(resuming)

    def _resume(self, cluster: Cluster) -> None:
        control, patience = self._control, self._settings.resume_timeout_seconds
        if self._resumed != cluster.state_since:
            self._resumed = cluster.state_since
            if failure := control.give("resume", self._settings.resume or ()):
                # If it answers even now, its URL says nothing about what the command starts.
                self._answer_counts = control.silence() is not None
                self._fail(cluster, failure)
                return
        silence = control.silence()
        if not silence:
            self._come_up(cluster)
        elif control.now() - cluster.state_since >= timedelta(seconds=patience):
            self._answer_counts = True
            self._fail(cluster, f"No answer came within {patience:g} s of its resume. {silence}")

    def _come_up(self, cluster: Cluster) -> None:
        self._resumed, self._failure, self._answer_counts = None, None, True
        self._retry_at, self._pause = self._control.now(), _FIRST_PAUSE
        self._control.move(cluster, ClusterState.UP)

    def _fail(self, cluster: Cluster, failure: str) -> None:
        self._resumed, self._failure = None, failure
        self._retry_at = self._control.now() + self._pause
        self._pause = min(self._pause * 2, _LONGEST_PAUSE)
        self._control.report_outage(cluster, failure)

    def _mend(self, cluster: Cluster, is_wanted: bool) -> None:
        """Nobody is alerted until a resume has failed: it may only have stopped by itself."""
        control = self._control
        if self._answer_counts and not control.silence():
            self._come_up(cluster)
        elif not is_wanted:
            self._suspend_if_idle(cluster)  # Half started, it may still cost money.
        elif self._failure and control.now() < self._retry_at:
            control.report_outage(cluster, self._failure)
        else:
            self._begin_resuming(cluster)

    def _suspend_if_idle(self, cluster: Cluster) -> None:
        control, store = self._control, self._control.context.store
        quiet_since = max(self._wanted_at, cluster.state_since)
        if not self._settings.suspend or control.now() - quiet_since < self._idle:
            return
        with store.read() as tx:
            if not self._is_idle(tx):
                return
        # Claims take the same lock, so no run starts between this count and the change.
        with store.write() as tx:
            if not (control.is_ours(tx, cluster) and self._is_idle(tx)):
                return
            suspending = control.move_within(tx, cluster, ClusterState.SUSPENDING)
        self._suspend(suspending)

    def _is_idle(self, tx: Transaction) -> bool:
        """A short run may have come and gone between two looks."""
        namespace, name, now = (
            self._control.context.namespace,
            self._control.name,
            self._control.now(),
        )
        since = now - self._idle
        visit = keepers.get(tx, namespace, name).visited_at
        return not (
            _is_wanted(clusters.get(tx, namespace, name), demand.on(tx, namespace, name, now))
            or (visit and visit > since)
            or demand.ended_since(tx, namespace, name, since)
        )

    def _suspend(self, cluster: Cluster) -> None:
        control, command = self._control, self._settings.suspend
        failure = control.give("suspend", command) if command else None
        still_up = failure and not control.silence()
        control.move(cluster, ClusterState.UP if still_up else ClusterState.SUSPENDED, failure)


def _is_wanted(cluster: Cluster, wants: Demand) -> bool:
    return wants.live > 0 or (not cluster.paused and (wants.ready > 0 or wants.probing))
