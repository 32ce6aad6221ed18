"""Takes a cluster that does not answer out of service, so that it holds up no worker."""

from collections.abc import Sequence
from datetime import datetime

from querybeat.metastore import Transaction, clusters
from querybeat.model.cluster import ClusterState
from querybeat.model.run import Ending


def note(tx: Transaction, namespace: str, endings: Sequence[Ending], now: datetime) -> bool:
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
