"""Transactions on SQLite or PostgreSQL, and hearing of other nodes' changes."""

import logging
import sqlite3
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import cast

import psycopg
from sqlalchemy import Connection, exc

from querybeat.errors import CommitInDoubt, QuerybeatError, Unavailable
from querybeat.metastore.db.clock import Clock, FollowingClock, SystemClock
from querybeat.metastore.db.connecting import (
    cause_of,
    change_password,
    connect_directly,
    create_engine,
)

CHANGES_CHANNEL = "querybeat"
_OUTAGES = (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError)
_LOCK_STATES = ("55P03", "40P01")  # A lock timeout, and a deadlock.
_WAKES = "wakes"  # In a connection's `info`: whether its transaction's commit wakes the nodes.
log = logging.getLogger(__name__)


class Contended(Unavailable):
    """The metastore is up, but another transaction held a lock for too long."""


class Metastore:
    def __init__(self, url: str, *, lease_seconds: float = 30, clock: Clock | None = None) -> None:
        self.engine = create_engine(url, lease_seconds)
        self.is_postgres = self.engine.dialect.name == "postgresql"
        self.clock = clock or (FollowingClock() if self.is_postgres else SystemClock())
        self._listeners: list[Callable[[], None]] = []
        # Writers of one process queue here, since SQLite's own wait is a slow sleep and retry.
        self._writer: AbstractContextManager[object] = (
            nullcontext() if self.is_postgres else threading.Lock()
        )

    def now(self) -> datetime:
        return self.clock.now()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Each statement sees the latest committed state."""
        try:
            with self.engine.connect() as connection:
                yield connection
        except _OUTAGES as error:
            if getattr(getattr(error, "orig", None), "sqlstate", None) in _LOCK_STATES:
                raise Contended("The metastore is busy with another change. Try again.") from error
            raise Unavailable(f"The metastore is unavailable: {cause_of(error)}") from error

    @contextmanager
    def write(self, *, wake: bool = False) -> Iterator[Connection]:
        """One transaction. With `wake`, every node's scheduler looks again once it commits."""
        with self._writer, self.read() as tx:
            tx.exec_driver_sql("BEGIN" if self.is_postgres else "BEGIN IMMEDIATE")
            tx.info[_WAKES] = wake
            yield tx
            wake = tx.info[_WAKES]
            if wake and self.is_postgres:
                tx.exec_driver_sql(f"NOTIFY {CHANGES_CHANNEL}")
            _commit(tx)
        if wake:
            self.changed()

    @contextmanager
    def between_writes(self) -> Iterator[Connection]:
        """For what cannot run in a transaction, and must not meet one."""
        with self._writer, self.read() as connection:
            yield connection

    def change_password(self, url: str) -> None:
        change_password(self.engine, url)

    def ping(self) -> None:
        with self.read() as tx:
            tx.exec_driver_sql("SELECT 1")

    def on_change(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)

    def changed(self) -> None:
        for listener in self._listeners:
            listener()

    def follow_server_clock(self) -> None:
        if isinstance(self.clock, FollowingClock):
            with self.read() as tx:
                asked_at = self.clock.now()
                server_time = tx.exec_driver_sql("SELECT clock_timestamp()").scalar_one()
                self.clock.observe(server_time.astimezone(UTC), asked_at)

    def close(self) -> None:
        self.engine.dispose()


def wake_on_commit(tx: Connection) -> None:
    """Like `write(wake=True)`, for a change that learns only on its way that others must hear."""
    tx.info[_WAKES] = True


def _commit(tx: Connection) -> None:
    try:
        tx.commit()
    except exc.DBAPIError as error:
        if not error.connection_invalidated:
            raise
        raise CommitInDoubt(
            "The metastore went away while saving. Check whether the change was made "
            "before you repeat it."
        ) from error


def listen(store: Metastore, stop: threading.Event) -> None:
    """Runs until `stop`. The scheduler's slow poll covers whatever is missed meanwhile."""
    while not stop.is_set():
        try:
            with connect_directly(store.engine) as connection:
                connection.execute(f"LISTEN {CHANGES_CHANNEL}")
                while not stop.is_set():
                    for _ in connection.notifies(timeout=1):
                        store.changed()
        except psycopg.Error as error:
            log.debug("Not listening for changes: %s", error)
            stop.wait(1)


def copy_sqlite(store: Metastore, target: Path) -> None:
    """In one step, which reads one snapshot and keeps no writer waiting."""
    try:
        with store.read() as tx, closing(sqlite3.connect(target)) as copy:
            cast(sqlite3.Connection, tx.connection.driver_connection).backup(copy)
    except sqlite3.Error as error:
        raise QuerybeatError(f"Cannot back up the metastore to {target}: {error}") from None
