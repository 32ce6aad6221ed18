"""What all histories of one search share: a metastore file, and the stand-ins in the product."""

import logging
import queue
import sqlite3
import sys
import tempfile
import threading
import time
from contextlib import ExitStack, closing, contextmanager, nullcontext
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

from sqlalchemy import event

from querybeat.access import founding
from querybeat.alerts.courier import Courier
from querybeat.config import loading
from querybeat.config.home import Home
from querybeat.errors import CommitInDoubt, Unavailable
from querybeat.loads import fence, increments, watching
from querybeat.metastore import Metastore, backfills, migrations
from querybeat.metastore.db import store
from querybeat.metastore.db.connecting import create_engine
from querybeat.scheduler.clusters.keeper import Keeper
from querybeat.scheduler.housekeeping import Housekeeper
from querybeat.scheduler.patrol import Patrol
from querybeat.scheduler.presence import Presence
from querybeat.scheduler.runs.claim import Claim
from querybeat.scheduler.slots.watcher import Watcher
from querybeat.service import node, open_engines
from querybeat.service.admin import restore
from tests.simulation.baton import StandardLibrary
from tests.simulation.history import LEASE

_THREADED = tuple(
    f"querybeat.{name}"
    for name in ("scheduler.", "inputs.", "metastore.db.store", "engines.execution")
)
# Idle polls would take half of the time, so a loop's step is left out unless this finds a row.
_WORK_OF = {
    Watcher: "SELECT 1 FROM runs WHERE state = 'waiting'",
    Keeper: "SELECT 1 FROM clusters WHERE state <> 'up'",
    Patrol: "SELECT 1 FROM runs WHERE lease_until UNION SELECT 1 FROM backfill_parts",
    Housekeeper: "SELECT 1 WHERE false",
    Presence: "SELECT 1 WHERE false",  # Leases decide who owns a run, and heartbeats nothing.
}
_POLL_SECONDS = 5
_WATCHED = "id, schedule_id, nominal_time, kind, state, attempt, step, node, cluster"
_SET_UP = f"""
    INSERT INTO channels (id, name, name_key, url, service, fallback, failures)
    VALUES (1, 'ops', 'ops', 'json://127.0.0.1:9', 'json', false, 0);

    CREATE TABLE run_changes AS SELECT {_WATCHED} FROM runs;
    CREATE TRIGGER run_added AFTER INSERT ON runs BEGIN
        INSERT INTO run_changes SELECT {_WATCHED} FROM runs WHERE id = new.id;
    END;
    CREATE TRIGGER run_changed AFTER UPDATE OF state, attempt, step ON runs
    WHEN (old.state, old.attempt, old.step) <> (new.state, new.attempt, new.step) BEGIN
        INSERT INTO run_changes SELECT {_WATCHED} FROM runs WHERE id = new.id;
    END;
"""


class Bench:
    """A context manager. Inside it, every `Node` that is made belongs to `world`."""

    def __enter__(self):
        self.world = None
        self.library = StandardLibrary()
        self.home = cache(self._home)
        with ExitStack() as stack:
            self._folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self._url = f"sqlite:///{self._folder / 'metastore.sqlite'}"
            self._make_metastore(stack)
            self._stand_in(stack)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def _make_metastore(self, stack):
        with closing(Metastore(self._url)) as real:
            migrations.upgrade(real)
            founding.set_up(real, Home(self._folder))
        self.database = stack.enter_context(
            closing(sqlite3.connect(self._folder / "metastore.sqlite", check_same_thread=False))
        )
        self.database.row_factory = sqlite3.Row
        self.database.executescript(f"PRAGMA synchronous = OFF; {_SET_UP}")
        tables = self.query("SELECT name FROM sqlite_schema WHERE type = 'table'")
        empty = [name for (name,) in tables if not self.query(f"SELECT 1 FROM {name}")]
        deletes = "".join(f"DELETE FROM {name};" for name in [*empty, "sqlite_sequence"])
        self._emptying = f"BEGIN; {deletes} COMMIT;"

        # One engine for every node of every history, so that each statement is compiled once.
        self._engine = create_engine(self._url, LEASE)
        stack.callback(self._engine.dispose)

        @event.listens_for(self._engine, "connect")
        def spare_the_disk(connection, _record):
            connection.execute("PRAGMA synchronous = OFF")

    def _stand_in(self, stack):
        def put(owner, name, value):
            stack.enter_context(patch.object(owner, name, value))

        for name, module in list(sys.modules.items()):
            for standard in (threading, queue, time):
                if name.startswith(_THREADED) and vars(module).get(standard.__name__) is standard:
                    put(module, standard.__name__, self.library)
        put(store, "create_engine", lambda *_: self._engine)
        put(migrations, "upgrade", lambda _: None)
        put(loading, "load", cache(loading.load))
        put(node, "Metastore", lambda url, **_: FaultyMetastore(url, self.world))
        put(open_engines, "open_engine", lambda setup: self.world.targets[setup.name])
        put(node, "secrets", SimpleNamespace(token_hex=lambda _: self.world.process.name))
        put(Courier, "run", lambda *_: None)  # The judge reads the outbox, and nothing is sent.
        put(Claim, "__hash__", lambda claim: claim.run.id)  # An address would order their sets.
        put(backfills, "PART_SIZE", 2)
        put(fence, "_PAUSES", (0,))
        put(fence, "time", SimpleNamespace(sleep=lambda _: self.world.baton.offer()))
        put(watching, "watched", lambda *_: nullcontext())  # Its thread goes by the real clock.
        put(increments, "refuse_nulls", lambda *_: None)  # The feed has none, and DuckDB is slow.
        put(founding, "recover_admin", lambda *_: None)  # Its token would outlast the history.
        for loop, work in _WORK_OF.items():
            put(loop, "step", self._only_if(work, loop.step))

        logger = logging.getLogger("querybeat")
        put(logger, "propagate", False)
        put(logger, "handlers", [_Tracebacks(self)])

    def _only_if(self, work, step):
        return lambda loop: step(loop) if self.query(work) else _POLL_SECONDS

    def _home(self, name, workers, clusters):
        lines = [
            f"metastore = '{self._url}'",
            f"workers = {workers}",
            f"lease_seconds = {LEASE}",
            "drain_seconds = 5",
        ]
        for cluster in (cluster for cluster in clusters if name in cluster.nodes):
            lines += [f"[clusters.{cluster.name}]", "url = 'memory://'"]
            lines += ["exactly_once = true"] if cluster.markers else []
            lines += [f"max_running = {cluster.max_running}"] if cluster.max_running else []
        home = Home(Path(tempfile.mkdtemp(dir=self._folder)))
        home.configuration.write_text("\n".join(lines))
        return home

    def begin(self, world):
        self.world = world
        self.library.baton = world.baton
        self.database.executescript(self._emptying)

    def backup(self):
        copy = sqlite3.connect(":memory:")
        self.database.backup(copy)
        return copy

    def restore(self, backup, home):
        with closing(backup):
            backup.backup(self.database)
        store = Metastore(self._url, clock=self.world)
        restore.make_safe(store, loading.load(home), "backup.restore")

    def query(self, sql, *parameters):
        return self.database.execute(sql, parameters).fetchall()


class _Tracebacks(logging.Handler):
    """The loops outlive any error, but log a traceback only for one that nobody foresaw."""

    def __init__(self, bench):
        super().__init__()
        self._bench = bench

    def emit(self, record):
        if record.exc_info:
            self._bench.world.crashed(record.exc_info[1])


class _RollBack(Exception):
    pass


class FaultyMetastore(Metastore):
    """The real one, with a fault point at each commit that changes something.

    A transaction keeps the baton from its start to its end, as SQLite's lock would make it.
    """

    def __init__(self, url, world):
        super().__init__(url, clock=world)
        self._world = world

    @contextmanager
    def read(self):
        self._world.pass_to_metastore()
        with super().read() as tx:
            yield tx

    @contextmanager
    def write(self, *, wake=False):
        world = self._world
        try:
            with world.transaction(), super().write() as tx:
                connection = tx.connection.driver_connection
                changes = connection.total_changes
                yield tx
                changed = connection.total_changes > changes
                fault = world.reach("commit", "commit") if changed else None
                if fault in ("refused", "request lost", "kill before", "freeze before"):
                    raise _RollBack
        except _RollBack:
            # PostgreSQL ends the transaction of a node that froze in it.
            world.strike_before(fault)
            raise (Unavailable if fault == "refused" else CommitInDoubt)("Injected.") from None
        if changed:
            world.note_commit()
        if wake:
            world.notify()
        world.strike_after(fault)
        if fault == "answer lost":
            raise CommitInDoubt("Injected.")
        world.baton.offer()
