"""The open file: its sandbox, its cursors, and the catalog that goes with each snapshot."""

import itertools
import logging
import shutil
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import duckdb

from querybeat.engines.protocol import Busy, EngineSetup, UnknownOutcome, Unreachable
from querybeat.errors import Denied, QuerybeatError
from querybeat.warehouse import bookkeeping, hiveql, memory, relocation, rewording
from querybeat.warehouse.catalog import Catalog, CatalogChange
from querybeat.warehouse.duck import WAREHOUSE, Cursor, failure, literal, text_list, unique_name
from querybeat.warehouse.files import properties
from querybeat.warehouse.files.locations import overlap
from querybeat.warehouse.files.swaps import Swaps
from querybeat.warehouse.locks import Locks
from querybeat.warehouse.spill import SpillWatch
from querybeat.warehouse.writes import Writes

log = logging.getLogger(__name__)

_SETTINGS = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_community_extensions": False,
    "allow_persistent_secrets": False,
    # It trusts a file's time, which object stores give in whole seconds.
    "enable_external_file_cache": False,
    # Or the memory of a heavy query would stay with the process after it.
    "allocator_background_threads": True,
    # The threads take turns among queries, instead of finishing a heavy one's task first.
    "scheduler_process_partial": True,
}
_CONNECTION_ID = "SELECT current_connection_id()"
_MARK = f"INSERT INTO {bookkeeping.MARKERS} SELECT $1, now()"
_IDLE_CURSORS = 64


class AlreadyMarked(Exception):
    """An earlier transaction has committed this marker."""


def _commit(cursor: Cursor) -> None:
    """A checkpoint follows some commits, and can fail for want of memory that others hold."""
    try:
        cursor.commit()
    except duckdb.Error as error:
        if "COMMIT succeeded and is durable" in str(error):
            log.warning("The warehouse committed, but could not write a checkpoint: %s", error)
        elif isinstance(error, duckdb.FatalException):
            raise UnknownOutcome(f"The commit broke off: {failure(error)}") from None
        else:
            raise


class Warehouse:
    def __init__(self, path: Path, setup: EngineSetup) -> None:
        self.path = path
        self.storage = setup.data
        self.sandbox_roots = setup.data.roots  # DuckDB's list of folders cannot change later.
        self.scratch = path.with_name(f"{path.name}.scratch")
        self.report_broken = setup.report_broken
        self._spool = setup.spool
        self.swaps = Swaps(path.with_name(f"{path.name}.swaps"), setup.data)
        self.locks = Locks()
        self.file_locks = Locks()  # Held briefly, while a folder is read or its files swapped.
        self.crowd = memory.Crowd()
        self.writes = Writes()
        self.writes_noted = itertools.count()  # For `views.changes`.
        self._publishing = threading.Lock()
        self._pool_lock = threading.Lock()
        self._idle: list[Cursor] = []
        self._busy: set[Cursor] = set()
        self.connection_ids: dict[Cursor, int] = {}
        self._closed = False
        self._cluster = setup.cluster
        self._open(at_start=True)

    def _open(self, *, at_start: bool) -> None:
        # Attached to an empty database, where a name that we did not resolve finds no table.
        self._root = duckdb.connect(config={**_SETTINGS, "temp_directory": f"{self.scratch}/spill"})
        try:
            self._attach()
            # Only parsed: DuckDB would bind a prepared one anew each time, and more slowly.
            (self._marking,) = self._root.extract_statements(_MARK)
            memory.set_limit(self._root, self._cluster.memory_limit)
            self.spill = SpillWatch(self._root, self._cluster.spill_limit, self.scratch)
            self.file_id = bookkeeping.set_up(self._root, self.path)
            with self._publishing:
                self.catalog = bookkeeping.load(self._root)
            if at_start:
                self._bring_up_to_date()
                self.swaps.recover(self._has_marker)
            rewording.mark_raised_messages(self._root)
            hiveql.install(self._root)
            self._confine()
        except BaseException:
            self._root.close()
            raise

    def revive(self) -> None:
        """Open the file anew if DuckDB has shut it, as it does when a commit finds no memory.

        All that had committed is there. Every cursor ends, and leaves `connection_ids`.
        """
        with self._pool_lock:
            self._revive()

    def _revive(self) -> None:
        if self._closed or not self._is_shut():
            return
        busy, self._busy, self._idle, self.connection_ids = list(self._busy), set(), [], {}
        self._shut_down(busy)
        try:
            self._open(at_start=False)
        except (duckdb.Error, QuerybeatError) as error:
            raise Unreachable(
                f"The warehouse stopped, and cannot be opened again: {error}"
            ) from None
        log.warning("DuckDB had stopped on a fatal error, so %s was opened again.", self.path)

    def _is_shut(self) -> bool:
        try:
            self._root.execute(f"FROM {bookkeeping.FILE}").fetchall()
        except duckdb.Error as error:
            return isinstance(error, duckdb.FatalException | duckdb.ConnectionException)
        return False

    def borrow(self) -> Cursor:
        with self._pool_lock:
            if self._closed:
                raise Unreachable("The warehouse is closed, because its node is stopping.")
            if not self._idle:
                self._revive()
            try:
                cursor = self._idle.pop() if self._idle else self._new_cursor()
            except duckdb.Error as error:
                raise Busy(f"The warehouse cannot take another session. {failure(error)}") from None
            self._busy.add(cursor)
            return cursor

    def give_back(self, cursor: Cursor, *, reusable: bool = True) -> None:
        with self._pool_lock:
            is_sound = cursor in self._busy and not self._closed
            self._busy.discard(cursor)
            if reusable and is_sound and len(self._idle) < _IDLE_CURSORS:
                self._idle.append(cursor)
                return
            self.connection_ids.pop(cursor, None)
        cursor.close()

    def begin(self, cursor: Cursor, marker: str | None = None) -> Catalog:
        """Start a transaction, with a marker or without, and answer the catalog of its snapshot."""
        while True:
            with self._publishing:
                catalog = self.catalog
            cursor.begin()
            if marker:  # DuckDB takes the snapshot at the first use of the file.
                self._mark(cursor, marker)
            else:
                cursor.sql(f"FROM {bookkeeping.FILE}")
            with self._publishing:
                if self.catalog is catalog:
                    return catalog
            cursor.rollback()

    def commit(self, cursor: Cursor, changes: Sequence[CatalogChange]) -> None:
        if not changes:
            _commit(cursor)
            return
        with self._publishing:
            _commit(cursor)
            self.catalog = self.catalog.after(changes)

    def locate(self, location: str) -> str:
        """A location within `data_roots`, in its one spelling."""
        found = self.storage.resolve(location)
        ours = (self.path, f"{self.path}.wal", self.scratch, self.swaps.folder)
        if any(overlap(found, str(own)) for own in ours):
            raise Denied(f"{location} holds the warehouse's own files. Use another location.")
        return found

    def backup(self, target: Path) -> None:
        name = unique_name()
        draft = self.scratch / name
        cursor = self.borrow()
        try:
            cursor.execute(f"ATTACH {literal(str(draft))} AS {name}")
            try:
                cursor.execute(f"COPY FROM DATABASE {WAREHOUSE} TO {name}")  # One transaction.
            finally:
                cursor.execute(f"DETACH {name}")
            beside = shutil.move(draft, target.with_name(f".{name}"))
            Path(beside).replace(target)
        except (duckdb.Error, OSError) as error:
            raise QuerybeatError(f"Cannot back up the warehouse to {target}: {error}") from None
        finally:
            draft.unlink(missing_ok=True)
            self.give_back(cursor)

    def close(self) -> None:
        with self._pool_lock:
            self._closed = True
            busy = list(self._busy)
        self._shut_down(busy)

    def _shut_down(self, busy: Sequence[Cursor]) -> None:
        self.spill.close()
        while True:
            for cursor in busy:
                with suppress(duckdb.ConnectionException):  # Its session has just closed it.
                    cursor.interrupt()
            try:
                return self._root.close()
            except duckdb.ResourceInUseException:  # An interrupted query takes a moment to end.
                time.sleep(0.01)

    def _bring_up_to_date(self) -> None:
        """Tables follow a home folder that has moved, and gain what the release did not keep."""
        self._root.begin()
        catalog = relocation.follow_roots(self._root, self.catalog, self.path, self.storage)
        changes = []
        for table in catalog.tables.values():
            layout = properties.brought_into_effect(table)
            origins = table.origins or catalog.origins_of(table)
            if (layout, origins) != (table.layout, table.origins):
                changes.append(CatalogChange(replace(table, layout=layout, origins=origins)))
                bookkeeping.save(self._root, changes[-1])
        self._root.commit()
        self.catalog = catalog.after(changes)

    def _mark(self, cursor: Cursor, marker: str) -> None:
        try:
            cursor.execute(self._marking, [marker])
        except duckdb.ConstraintException:
            raise AlreadyMarked from None

    def _has_marker(self, marker: str) -> bool:
        sql = f"FROM {bookkeeping.MARKERS} WHERE key = {literal(marker)}"
        return bool(self._root.execute(sql).fetchall())

    def _new_cursor(self) -> Cursor:
        cursor = self._root.cursor()
        ((self.connection_ids[cursor],),) = cursor.execute(_CONNECTION_ID).fetchall()
        return cursor

    def _attach(self) -> None:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._root.execute(f"ATTACH {literal(str(self.path))} AS {WAREHOUSE} (TYPE duckdb)")
            shutil.rmtree(self.scratch, ignore_errors=True)  # What a crash left behind.
            self.scratch.mkdir(mode=0o700)
        except (duckdb.Error, OSError) as error:
            cause = str(error).splitlines()[0]
            if "Conflicting lock" in cause or "already attached" in cause:
                raise QuerybeatError(
                    f"The warehouse {self.path} is in use, and only one node can hold it. "
                    "Stop the other process, or give this cluster another file."
                ) from None
            raise QuerybeatError(f"Cannot open the warehouse {self.path}: {cause}") from None

    def _confine(self) -> None:
        for filesystem in self.storage.filesystems():
            self._root.register_filesystem(filesystem)
        allowed = (*self.sandbox_roots, self.scratch, self._spool)
        folders = [f"{folder}/" for folder in allowed if folder]
        self._root.execute(
            "SET GLOBAL python_enable_replacements = false;"
            f"SET allowed_directories = {text_list(folders)};"
            "SET enable_external_access = false;"
            "SET lock_configuration = true"
        )
