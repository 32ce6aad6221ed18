"""A run that this node holds, and how it takes more."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto

from querybeat.engines.execution import Execution
from querybeat.metastore import Clock, Transaction, clusters, leases
from querybeat.model.run import Run
from querybeat.scheduler.context import NodeContext


class Stop(Enum):
    """Why a run is being stopped."""

    REQUESTED = auto()
    TIMEOUT = auto()
    SHUTDOWN = auto()
    LEASE_LOST = auto()


@dataclass(slots=True, eq=False)
class Claim:
    run: Run
    clock: Clock
    lease_until: datetime
    rights: int  # The generation of users' rights at the time of the claim.
    execution: Execution = field(init=False)
    began_at: datetime | None = None  # When a worker took it up.
    stop: Stop | None = None

    def __post_init__(self) -> None:
        self.execution = Execution(lease_holds=self.lease_holds)
        if self.run.cancel_requested:
            self.ask_to_stop(Stop.REQUESTED)

    def lease_holds(self) -> bool:
        return self.stop is not Stop.LEASE_LOST and self.clock.now() < self.lease_until

    def ask_to_stop(self, why: Stop) -> None:
        """The first reason stands. The workers' watchdog carries it to the engine."""
        if self.stop is None or why is Stop.LEASE_LOST:
            self.stop = why
        self.execution.cancelled = True


def take(tx: Transaction, context: NodeContext, wanted: int, now: datetime) -> list[Claim]:
    """Start up to `wanted` runs on this node's clusters, on-time ones first."""
    candidates: list[Run] = []
    for cluster in clusters.all_in(tx, context.namespace).values():
        if cluster.name not in context.engines or not cluster.takes_runs:
            continue
        ready = leases.lock_candidates(tx, context.namespace, cluster.name, now, wanted)
        settings = context.config.clusters[cluster.name]
        if ready and (cluster.max_running or settings.suspend):
            # The lock makes the count exact across nodes, and keeps a suspend from slipping in.
            cluster = clusters.lock(tx, context.namespace, cluster.name)
            live = leases.count_live(tx, context.namespace, cluster.name)
            room = wanted if cluster.max_running is None else max(cluster.max_running - live, 0)
            ready = ready[:room] if cluster.takes_runs else []
        candidates += ready
    candidates.sort(key=lambda run: (run.priority, run.ready_at, run.id))
    chosen = candidates[:wanted]
    if not chosen:
        return []

    for run in chosen:
        if not run.in_doubt:
            run.covered = context.markers(run.cluster_of_step) is not None
    until = context.lease_from(now)
    leases.start(tx, chosen, context.node, now, until)
    rights = context.access.generation(tx)
    return [Claim(run, context.store.clock, until, rights) for run in chosen]
