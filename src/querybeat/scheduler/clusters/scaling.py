"""Fits a cluster's size to its backlog."""

import math
from datetime import datetime, timedelta

from querybeat.config import ClusterConfig
from querybeat.metastore import clusters
from querybeat.metastore.demand import Demand
from querybeat.model.cluster import Cluster
from querybeat.scheduler.clusters.control import ClusterControl

_AFTER_FAILURE = timedelta(minutes=1)


def wanted_size(settings: ClusterConfig, runs: int) -> int:
    """Runs beyond `max_running` could not use a larger cluster."""
    at_once = min(runs, settings.max_running or runs)
    needed = math.ceil(at_once / settings.runs_per_size)
    return max(settings.min_size, min(needed, settings.max_size))


class Scaler:
    """Grows at once. Shrinks late and under no live run, since a lost worker fails its queries."""

    def __init__(self, control: ClusterControl) -> None:
        self._control = control
        self._needed_at: datetime | None = None  # When all of its present size was last needed.
        self._failed_at: datetime | None = None

    def step(self, cluster: Cluster, demand: Demand) -> None:
        settings, now = self._control.settings, self._control.now()
        if not settings.scale:
            return
        runs = demand.live + (0 if cluster.paused else demand.ready)
        wanted = wanted_size(settings, runs)
        if self._needed_at is None or (runs and wanted >= (cluster.size or 0)):
            self._needed_at = now
        must_grow = runs > 0 and wanted > (cluster.size or 0)
        is_calm = now - self._needed_at >= timedelta(seconds=settings.idle_seconds)
        if must_grow or (is_calm and not demand.live):
            self.resize(cluster, wanted)

    def resize(self, cluster: Cluster, size: int) -> None:
        control = self._control
        command = [word.replace("{size}", str(size)) for word in control.settings.scale or ()]
        too_soon = self._failed_at is not None and control.now() < self._failed_at + _AFTER_FAILURE
        if not command or size == cluster.size or too_soon:
            return
        # Unknown meanwhile, so that the command is given again if this node dies.
        if self._record(cluster, None, cluster.error):
            failure = control.give("scale", command)
            self._failed_at = control.now() if failure else None
            self._record(cluster, None if failure else size, failure)

    def _record(self, cluster: Cluster, size: int | None, error: str | None) -> bool:
        context = self._control.context
        with context.store.write() as tx:
            if is_ours := self._control.is_ours(tx, cluster):
                clusters.set_size(tx, context.namespace, cluster.name, size, error)
        return is_ours
