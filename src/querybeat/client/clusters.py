"""Clusters and nodes."""

from datetime import datetime

from querybeat.client.replies import Reply, Routes
from querybeat.client.rest import segment


class Cluster(Reply):
    name: str
    engine: str
    state: str
    state_since: datetime | None
    paused: bool
    error: str | None
    size: int | None
    max_running: int | None
    live: int
    queued: int
    nodes: list[str]  # The running nodes that execute on it.


class Probe(Reply):
    cluster: Cluster
    answers: bool
    reason: str | None
    seconds: float


class Clusters(Routes):
    def all(self) -> list[Cluster]:
        """Those that you may use or manage."""
        return list(map(Cluster.model_validate, self._rest.get("clusters")["clusters"]))

    def get(self, name: str) -> Cluster:
        return Cluster.model_validate(self._rest.get(_path(name)))

    def test(self, name: str) -> Probe:
        """Run a trivial query on it. It wakes nothing."""
        return Probe.model_validate(self._rest.post(f"{_path(name)}/test"))

    def pause(self, name: str) -> Cluster:
        return Cluster.model_validate(self._rest.post(f"{_path(name)}/pause"))

    def resume(self, name: str) -> Cluster:
        return Cluster.model_validate(self._rest.post(f"{_path(name)}/resume"))


def _path(name: str) -> str:
    return f"clusters/{segment(name)}"


class Node(Reply):
    name: str
    alive: bool
    executes: bool
    workers: int
    clusters: list[str]
    started_at: datetime


class NodeLoad(Reply):
    node: str
    draining: bool
    live: list[int]  # The runs that it has yet to finish.


class Nodes(Routes):
    """All but `all` are about the node that answers."""

    def all(self) -> list[Node]:
        return list(map(Node.model_validate, self._rest.get("clusters")["nodes"]))

    def load(self) -> NodeLoad:
        return NodeLoad.model_validate(self._rest.get("drain"))

    def drain(self) -> NodeLoad:
        """Have it take no more runs. It does not wait for the live ones."""
        return NodeLoad.model_validate(self._rest.post("drain"))

    def undo_drain(self) -> NodeLoad:
        return NodeLoad.model_validate(self._rest.delete("drain"))
