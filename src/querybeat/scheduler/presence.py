"""Makes a node and its clusters known to the other nodes."""

from datetime import datetime, timedelta

from querybeat.engines.protocol import Exclusive
from querybeat.errors import Invalid
from querybeat.metastore import Transaction, clusters, leases, nodes
from querybeat.model.cluster import Cluster, ClusterState, NodeInfo
from querybeat.scheduler.site import Site


class Presence:
    def __init__(self, site: Site) -> None:
        self._site = site
        self._started_at = site.store.now()

    def arrive(self) -> None:
        site = self._site
        with site.store.write() as tx:
            now = site.store.now()
            for name in sorted(site.engines):
                self._register(tx, name, now)
            # One process at a time holds an embedded file, so whoever worked on it before is dead.
            held = [name for name, engine in site.engines.items() if isinstance(engine, Exclusive)]
            leases.expire_on(tx, site.namespace, held, now - timedelta(seconds=1))
        self.step()

    def _register(self, tx: Transaction, name: str, now: datetime) -> None:
        site = self._site
        engine, settings = site.engines[name], site.config.clusters[name]
        file_id = engine.file_id if isinstance(engine, Exclusive) else None
        cluster = Cluster(
            name=name,
            engine=settings.url.partition(":")[0],
            state=ClusterState.SUSPENDED if settings.resume else ClusterState.UP,
            state_since=now,
            paused=False,
            error=None,
            max_running=settings.max_running,
            size=None,
            file_id=file_id,
        )
        known = clusters.register(tx, site.namespace, cluster)
        # A SQLite metastore has one node, so there a new file replaces the old and splits nothing.
        if site.store.is_postgres and file_id and known.file_id not in (None, file_id):
            raise Invalid(
                f"Cluster '{name}' is another DuckDB file in this metastore. Start this node with "
                "that file or without the cluster, or give the new file another cluster name."
            )
        clusters.set_file_id(tx, site.namespace, name, file_id)

    def step(self) -> float:
        site = self._site
        site.store.follow_server_clock()
        node = NodeInfo(
            name=site.node,
            executes=site.config.execute,
            workers=site.config.workers,
            clusters=tuple(sorted(site.engines)),
            started_at=self._started_at,
            alive_until=site.lease_from(site.store.now()),
        )
        with site.store.write() as tx:
            nodes.announce(tx, site.namespace, node)
        return site.config.lease_seconds / 3

    def leave(self) -> None:
        with self._site.store.write() as tx:
            nodes.remove(tx, self._site.node)
