"""One node: its stores, its clusters and its scheduler, opened and closed in order."""

import os
import secrets
import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing

from querybeat.access import Access
from querybeat.alerts import broken_views
from querybeat.catalog import Catalog
from querybeat.config import Config, loading
from querybeat.config.home import Home
from querybeat.engines.protocol import BrokenView, Engine
from querybeat.errors import Invalid
from querybeat.metastore import Clock, Metastore, migrations
from querybeat.metastore.db import commits
from querybeat.metastore.identity import identity
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.scheduler import Scheduler
from querybeat.service.admin import channel_keys
from querybeat.service.open_engines import OpenEngines
from querybeat.service.statements.background import Background
from querybeat.service.statements.register import Register
from querybeat.storage import Storage, drafts

DEFAULT_URL = "http://127.0.0.1:8080"


def storages_of(config: Config) -> tuple[Storage, Storage]:
    """Of data, and of scripts."""
    data = Storage(config.data_roots, config.storage)
    return data, Storage(config.script_roots, config.storage, setting="script_roots")


class Node:
    """Ready for requests once made. Nothing runs in the background until `start`."""

    def __init__(self, home: Home, *, clock: Clock | None = None) -> None:
        self.home = home
        config = loading.load(home)
        self.url = DEFAULT_URL  # Whoever serves the node puts its address here.
        self.data, scripts = storages_of(config)
        self._make_folders(config)

        with ExitStack() as opened:
            # First, so that a second node on the same DuckDB file is refused before it writes.
            self.open_engines = OpenEngines(self.data, self._report_broken)
            opened.callback(self.open_engines.close)
            engines = self.open_engines.of(config)
            self.store = self._open_store(opened, config, clock)
            self.access = Access(self.store, config, home)
            opened.callback(self.access.close)
            self.access.set_up()
            with self.store.read() as tx:
                self.store_identity = identity(tx)
            self.context = NodeContext(
                node=f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}",
                config=config,
                store=self.store,
                access=self.access,
                catalog=opened.enter_context(closing(Catalog(self.store))),
                engines=engines,
                data=self.data,
                scripts=scripts,
            )
            self.scheduler = Scheduler(self.context, lambda: self.public_url)
            self.scheduler.presence.arrive()
            opened.callback(self.scheduler.stop)
            self.statements = Register(self.context)
            opened.callback(self.statements.watchdog.stop, timeout=2)
            self.background = opened.enter_context(closing(Background()))
            self._opened = opened.pop_all()

    @property
    def config(self) -> Config:
        return self.context.config

    @property
    def engines(self) -> Mapping[str, Engine]:
        return self.context.engines

    @property
    def scripts(self) -> Storage:
        return self.context.scripts

    @property
    def public_url(self) -> str:
        return (self.config.public_url or self.url).rstrip("/")

    def _make_folders(self, config: Config) -> None:
        try:
            self.home.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.home.data.mkdir(exist_ok=True)
            self.home.scripts.mkdir(exist_ok=True)
            drafts.remove_abandoned(self.home.path)
        except OSError as error:
            raise Invalid(
                f"The home folder {self.home.path} cannot be used: {error.strerror}. "
                "Name another with --home."
            ) from None
        try:
            config.spool_folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            drafts.remove_abandoned(config.spool_folder)
        except OSError as error:
            raise Invalid(
                f"spool_folder {config.spool_folder} cannot be used: {error.strerror}. "
                "Name another in querybeat.toml."
            ) from None

    def _report_broken(self, cluster: str, views: Sequence[BrokenView]) -> None:
        broken_views.tell(self.store, self.config.namespace, cluster, views)

    def _open_store(self, opened: ExitStack, config: Config, clock: Clock | None) -> Metastore:
        store = Metastore(config.metastore, lease_seconds=config.lease_seconds, clock=clock)
        opened.callback(store.close)
        commits.watch(store.engine)
        migrations.upgrade(store)
        store.follow_server_clock()
        return store

    def start(self) -> None:
        channel_keys.update_or_warn(self.store, self.config)
        self.access.start()
        self.scheduler.start()
        self.statements.watchdog.start()

    def close(self) -> None:
        """Call `scheduler.drain` first, to let live runs end."""
        self._opened.close()
