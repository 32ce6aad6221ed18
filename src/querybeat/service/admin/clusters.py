"""Operating clusters, and draining a node. A cluster's URL never comes out."""

import time
from dataclasses import dataclass

from querybeat.access import Right
from querybeat.engines.protocol import Unreachable
from querybeat.errors import NotFound, suggest
from querybeat.metastore import Transaction, clusters, demand, nodes
from querybeat.model.cluster import Cluster, ClusterState, NodeInfo
from querybeat.service import audit
from querybeat.service.caller import Caller


@dataclass(frozen=True, slots=True, kw_only=True)
class ClusterStatus:
    cluster: Cluster
    live: int
    queued: int
    nodes: tuple[str, ...]  # The living nodes that execute its runs. With none, they stay queued.


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeStatus:
    node: NodeInfo
    alive: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class Overview:
    clusters: tuple[ClusterStatus, ...]
    nodes: tuple[NodeStatus, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class Trial:
    status: ClusterStatus
    error: str | None  # None when it answered.
    seconds: float


@dataclass(frozen=True, slots=True, kw_only=True)
class NodeLoad:
    node: str
    draining: bool
    live: list[int]  # The runs whose outcome it has yet to record.


def overview(caller: Caller) -> Overview:
    """The clusters that the caller may use or manage, and every node of the namespace."""
    with caller.store.read() as tx:
        return _overview(tx, caller)


def status(caller: Caller, name: str) -> ClusterStatus:
    with caller.store.read() as tx:
        return _status(tx, caller, name)


@audit.audited("cluster.test")
def test(caller: Caller, name: str) -> Trial:
    """Run a trivial query from this node. It wakes nothing, and changes no state."""
    found = status(caller, name)
    engine = caller.node.context.engine(name)
    began, error = time.monotonic(), None
    try:
        engine.ping()
    except Unreachable as silence:
        error = str(silence)
    return Trial(status=found, error=error, seconds=time.monotonic() - began)


@audit.audited("cluster.pause")
def pause(caller: Caller, name: str) -> ClusterStatus:
    """Live runs go on. Others stay queued."""
    caller.principal.require(Right.MANAGE_CLUSTERS)
    with caller.store.write(wake=True) as tx:
        _status(tx, caller, name)
        clusters.set_paused(tx, caller.namespace, name, True, caller.now())
        audit.record(tx, caller, "cluster.pause", name)
        return _status(tx, caller, name)


@audit.audited("cluster.resume")
def resume(caller: Caller, name: str) -> ClusterStatus:
    """End a pause. A cluster that sleeps, or whose resume failed, is woken at once."""
    caller.principal.require(Right.MANAGE_CLUSTERS)
    settings = caller.node.config.clusters.get(name)
    wakeable = [ClusterState.SUSPENDED]
    if settings and settings.resume:
        wakeable.append(ClusterState.DOWN)
    with caller.store.write(wake=True) as tx:
        _status(tx, caller, name)
        clusters.set_paused(tx, caller.namespace, name, False, caller.now())
        clusters.change_state(
            tx,
            caller.namespace,
            name,
            expected=wakeable,
            to=ClusterState.RESUMING,
            now=caller.now(),
        )
        audit.record(tx, caller, "cluster.resume", name)
        return _status(tx, caller, name)


@audit.audited("node.drain")
def set_draining(caller: Caller, draining: bool) -> NodeLoad:
    """A node that drains takes no more runs and lets its live ones end. It still answers."""
    caller.principal.require(Right.MANAGE_CLUSTERS)
    with caller.store.write() as tx:
        action = "node.drain" if draining else "node.undrain"
        audit.record(tx, caller, action, caller.node.context.node)
    if draining:
        caller.node.scheduler.stop_taking_runs()
    else:
        caller.node.scheduler.take_runs_again()
    return node_load(caller)


@audit.audited("node.drain")
def node_load(caller: Caller) -> NodeLoad:
    caller.principal.require(Right.MANAGE_CLUSTERS)
    dispatcher = caller.node.scheduler.dispatcher
    return NodeLoad(
        node=caller.node.context.node,
        draining=not dispatcher.taking_runs,
        live=sorted({run_id for run_id, _ in dispatcher.runs_held}),
    )


def _overview(tx: Transaction, caller: Caller) -> Overview:
    namespace, principal, now = caller.namespace, caller.principal, caller.now()
    live, queued = demand.live_counts(tx, namespace), demand.queued_counts(tx, namespace)
    known_nodes = nodes.all_in(tx, namespace)
    working = [node for node in known_nodes if node.executes and node.alive_until >= now]
    statuses = [
        ClusterStatus(
            cluster=cluster,
            live=live.get(name, 0),
            queued=queued.get(name, 0),
            nodes=tuple(node.name for node in working if name in node.clusters),
        )
        for name, cluster in clusters.all_in(tx, namespace).items()
        if principal.may_use(name) or principal.may(Right.MANAGE_CLUSTERS)
    ]
    return Overview(
        clusters=tuple(statuses),
        nodes=tuple(NodeStatus(node=node, alive=node.alive_until >= now) for node in known_nodes),
    )


def _status(tx: Transaction, caller: Caller, name: str) -> ClusterStatus:
    visible = {each.cluster.name: each for each in _overview(tx, caller).clusters}
    if name in visible:
        return visible[name]
    if name in clusters.all_in(tx, caller.namespace):
        caller.principal.require_cluster(name)
    raise NotFound(f"There is no cluster '{name[:100]}'. {suggest(name[:100], visible)}")
