"""What all nodes of a namespace know about a cluster, and about each other."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum


class ClusterState(StrEnum):
    UP = "up"  # The only state in which runs are claimed.
    DOWN = "down"
    SUSPENDING = "suspending"
    SUSPENDED = "suspended"
    RESUMING = "resuming"


@dataclass(frozen=True, slots=True, kw_only=True)
class Cluster:
    name: str
    engine: str  # The URL's scheme.
    state: ClusterState
    state_since: datetime
    paused: bool  # By an operator. Runs stay queued.
    error: str | None
    max_running: int | None
    size: int | None
    file_id: str | None
    is_full: bool = False  # Its `max_running` kept a ready run back at the last look.

    @property
    def takes_runs(self) -> bool:
        return self.state is ClusterState.UP and not self.paused


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeInfo:
    name: str
    executes: bool
    workers: int
    spare_workers: int
    clusters: tuple[str, ...]
    started_at: datetime
    alive_until: datetime
