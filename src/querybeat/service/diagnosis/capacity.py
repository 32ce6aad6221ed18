"""Why a run is queued, from the nodes and clusters of a namespace at one moment."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from querybeat.metastore import Transaction, clusters, nodes, overview
from querybeat.model import advice
from querybeat.model.advice import Finding
from querybeat.model.cluster import Cluster, ClusterState, NodeInfo
from querybeat.timing.durations import plural
from querybeat.timing.zones import format_utc

_ASLEEP = {
    ClusterState.SUSPENDING: "is going to sleep. A queued run wakes it afterwards.",
    ClusterState.SUSPENDED: "is asleep. A queued run wakes it.",
    ClusterState.RESUMING: "is waking up. Runs stay queued until it answers.",
}


@dataclass(frozen=True, slots=True)
class Capacity:
    namespace: str
    nodes: list[NodeInfo]  # Those that are alive and execute runs.
    clusters: dict[str, Cluster]
    live_on_cluster: Counter[str]
    live_on_node: Counter[str]

    @classmethod
    def read(cls, tx: Transaction, namespace: str, now: datetime) -> "Capacity":
        live = overview.live_runs(tx, namespace)
        return cls(
            namespace,
            [n for n in nodes.all_in(tx, namespace) if n.executes and n.alive_until >= now],
            clusters.all_in(tx, namespace),
            Counter(cluster for cluster, _ in live),
            Counter(node for _, node in live),
        )

    def why_queued(self, name: str) -> Finding:
        """Why a run that is ready has not started on this cluster."""
        if obstacles := [each.text for each in self.obstacles([name])]:
            return Finding("queued", " ".join(obstacles))
        cluster, serving = self.clusters.get(name), self._nodes_with(name)
        if cluster and cluster.max_running and self.live_on_cluster[name] >= cluster.max_running:
            text = (
                f"Cluster '{name}' is at its max_running of {cluster.max_running}. "
                "Wait, or raise that in querybeat.toml."
            )
            return Finding("max_running", text)
        if all(self.live_on_node[node.name] >= node.workers for node in serving):
            workers = plural(sum(node.workers for node in serving), "worker")
            text = (
                f"Every node that has cluster '{name}' is busy, with {workers} in all. "
                "Wait, raise workers in querybeat.toml, or add a node."
            )
            return Finding("workers", text)
        return Finding("queued", f"A worker is free for cluster '{name}', and should take it.")

    def obstacles(self, names: Iterable[str]) -> Iterator[Finding]:
        """What keeps every run on these clusters from starting."""
        if not self.nodes:
            text = (
                f"No node executes runs in namespace '{self.namespace}'; one that drains does not. "
                "Start one whose querybeat.toml has that namespace, without execute = false."
            )
            yield Finding("no_node", text, advice.command("serve"))
        for name in sorted(names):
            yield from self._obstacles_of(name)

    def _obstacles_of(self, name: str) -> Iterator[Finding]:
        if self.nodes and not self._nodes_with(name):
            text = (
                f"No node that executes runs has cluster '{name}'. "
                f"Start one whose querybeat.toml has [clusters.{name}]."
            )
            yield Finding("no_cluster", text, advice.command("serve"))
        cluster = self.clusters.get(name)
        if cluster is None:
            return
        if cluster.paused:
            text = f"Cluster '{name}' is paused, so its runs stay queued."
            yield Finding("cluster_paused", text, advice.command("cluster", "resume", name))
        if cluster.state is ClusterState.DOWN:
            text = (
                f"Cluster '{name}' has been down since {format_utc(cluster.state_since)}. "
                f"Its runs stay queued, and start once it answers. {cluster.error or ''}"
            )
            yield Finding("cluster_down", text.strip())
        elif cluster.state in _ASLEEP:
            yield Finding("cluster_asleep", f"Cluster '{name}' {_ASLEEP[cluster.state]}")

    def _nodes_with(self, cluster: str) -> list[NodeInfo]:
        return [node for node in self.nodes if cluster in node.clusters]
