"""Clusters and nodes, in the core's own words."""

from dataclasses import asdict

from fastapi import APIRouter

from querybeat.doors.rest.common import Me
from querybeat.doors.rest.shapes import Json, instant
from querybeat.service.admin import clusters
from querybeat.service.admin.clusters import ClusterStatus, NodeStatus

router = APIRouter(tags=["clusters"])


@router.get("/clusters")
def list_clusters(caller: Me) -> Json:
    """The clusters that you may use or manage, and the nodes."""
    overview = clusters.overview(caller)
    return {
        "clusters": [_cluster_json(each) for each in overview.clusters],
        "nodes": [_node_json(each) for each in overview.nodes],
    }


@router.get("/clusters/{name:path}")
def show_cluster(caller: Me, name: str) -> Json:
    return _cluster_json(clusters.status(caller, name))


@router.post("/clusters/{name:path}/test")
def test_cluster(caller: Me, name: str) -> Json:
    """Runs a trivial query. A cluster that does not answer is still a 200, with `answers` false."""
    trial = clusters.test(caller, name)
    return {
        "cluster": _cluster_json(trial.status),
        "answers": trial.error is None,
        "reason": trial.error,
        "seconds": round(trial.seconds, 3),
    }


@router.post("/clusters/{name:path}/pause")
def pause_cluster(caller: Me, name: str) -> Json:
    """Live runs go on. Others stay queued."""
    return _cluster_json(clusters.pause(caller, name))


@router.post("/clusters/{name:path}/resume")
def resume_cluster(caller: Me, name: str) -> Json:
    """Ends a pause, and wakes a cluster that sleeps."""
    return _cluster_json(clusters.resume(caller, name))


@router.post("/drain")
def drain_node(caller: Me) -> Json:
    """The node that answers takes no more runs. `live` lists those that it has yet to finish."""
    return asdict(clusters.set_draining(caller, True))


@router.get("/drain")
def show_drain(caller: Me) -> Json:
    return asdict(clusters.node_load(caller))


@router.delete("/drain")
def undo_drain(caller: Me) -> Json:
    """The node that answers takes runs again."""
    return asdict(clusters.set_draining(caller, False))


def _cluster_json(status: ClusterStatus) -> Json:
    cluster = status.cluster
    return {
        "name": cluster.name,
        "engine": cluster.engine,
        "state": cluster.state,
        "state_since": instant(cluster.state_since),
        "paused": cluster.paused,
        "error": cluster.error,
        "size": cluster.size,
        "max_running": cluster.max_running,
        "live": status.live,
        "queued": status.queued,
        "nodes": status.nodes,
    }


def _node_json(status: NodeStatus) -> Json:
    node = status.node
    return {
        "name": node.name,
        "alive": status.alive,
        "executes": node.executes,
        "workers": node.workers,
        "clusters": node.clusters,
        "started_at": instant(node.started_at),
    }
