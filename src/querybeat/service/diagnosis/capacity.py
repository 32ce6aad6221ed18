"""Why a run is queued, from the nodes and clusters of a namespace at one moment."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from querybeat.metastore import Transaction, clusters, demand, nodes, overview
from querybeat.model import advice
from querybeat.model.advice import Finding
from querybeat.model.cluster import Cluster, ClusterState, NodeInfo
from querybeat.model.run import Run, RunState
from querybeat.model.shares import Shares
from querybeat.service.caller import Caller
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
    limits: dict[str, Shares]  # Of the clusters that have a `max_running`.
    workers: dict[str, Shares]  # By node.
    caps: dict[str, int]  # By user.
    live_by_owner: Counter[str]

    @classmethod
    def read(cls, tx: Transaction, namespace: str, now: datetime) -> "Capacity":
        alive = [n for n in nodes.all_in(tx, namespace) if n.executes and n.alive_until >= now]
        known = clusters.all_in(tx, namespace)
        live = overview.live_runs(tx, namespace)
        return cls(
            namespace,
            alive,
            known,
            limits={
                name: shares
                for name, cluster in known.items()
                if (shares := demand.shares_of(tx, namespace, cluster))
            },
            workers={node.name: _workers_of(node, live) for node in alive},
            caps=demand.caps(tx),
            live_by_owner=Counter(run.owner for run in live),
        )

    def why_queued(self, run: Run) -> Finding:
        """Why a run that is ready has not started."""
        if obstacles := [each.text for each in self.obstacles([run.cluster])]:
            return Finding("queued", " ".join(obstacles))
        free = f"A worker is free for cluster '{run.cluster}', and should take it."
        limited = self._by_role(run) or self._by_cluster(run)
        return limited or self._by_workers(run) or Finding("queued", free)

    def _by_role(self, run: Run) -> Finding | None:
        cap = self.caps.get(run.owner)
        if cap is None or self.live_by_owner[run.owner] < cap:
            return None
        text = (
            f"A role caps its owner, '{run.owner}', at {plural(cap, 'running run')}. "
            "Wait, or ask an admin to raise that role's max_running."
        )
        return Finding("role_cap", text, advice.command("role", "list"))

    def _by_cluster(self, run: Run) -> Finding | None:
        limit = self.limits.get(run.cluster)
        if limit is None or limit.admits(run.owner, run.priority):
            return None
        most = limit.shared + limit.spare
        if limit.free > 0:
            text = (
                f"Cluster '{run.cluster}' has {limit.taken} running, {limit.running[run.owner]} of "
                f"them for '{run.owner}'. The rest of its max_running of {most} is kept for "
                "on-time runs of owners who have fewer."
            )
        else:
            text = f"Cluster '{run.cluster}' is at its max_running of {most}."
        return Finding("max_running", f"{text} Wait, or raise that in querybeat.toml.")

    def _by_workers(self, run: Run) -> Finding | None:
        serving = [self.workers[node.name] for node in self._nodes_with(run.cluster)]
        if any(shares.admits(run.owner, run.priority) for shares in serving):
            return None
        workers = plural(sum(shares.shared for shares in serving), "worker")
        text = f"Every node that has cluster '{run.cluster}' is busy, with {workers} in all."
        if any(shares.free > 0 for shares in serving):
            own = sum(shares.running[run.owner] for shares in serving)
            text += (
                f" Its owner, '{run.owner}', has {own} running there, and the spare workers are "
                "kept for on-time runs of owners who have fewer."
            )
        return Finding("workers", f"{text} Wait, raise workers in querybeat.toml, or add a node.")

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


def is_throttled(caller: Caller, run: Run) -> bool:
    """Whether a `max_running` keeps this run in the queue. Clients poll it, so it reads little."""
    if run.state is not RunState.QUEUED:
        return False
    with caller.store.read() as tx:
        cap = demand.caps(tx).get(run.owner)
        if cap is not None and demand.live_by_owner(tx, caller.namespace)[run.owner] >= cap:
            return True
        cluster = clusters.all_in(tx, caller.namespace).get(run.cluster)
        limit = demand.shares_of(tx, caller.namespace, cluster) if cluster else None
    return limit is not None and not limit.admits(run.owner, run.priority)


def _workers_of(node: NodeInfo, live: Iterable[overview.LiveRun]) -> Shares:
    shares = Shares(node.workers, node.spare_workers)
    for run in live:
        if run.node == node.name and not run.lock_wait:
            shares.add(run.owner, run.priority)
    return shares
