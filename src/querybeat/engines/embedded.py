"""The embedded engine, as the scheduler sees it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path
from typing import Any

import duckdb

from querybeat.engines.execution import Execution
from querybeat.engines.protocol import EngineSetup, SessionOptions, Unreachable
from querybeat.engines.sandbox import Task
from querybeat.errors import Invalid
from querybeat.model.identity import Identity
from querybeat.sql.quoting import Quoting
from querybeat.warehouse import memory, partitions, spill
from querybeat.warehouse.bookkeeping import MARKERS
from querybeat.warehouse.catalog import Name, Privilege
from querybeat.warehouse.duck import literal
from querybeat.warehouse.loads.source import EmbeddedSource
from querybeat.warehouse.loads.target import EmbeddedTarget
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.rights import Rights
from querybeat.warehouse.sandbox import EmbeddedSandbox
from querybeat.warehouse.script import fits_one_transaction, read_script
from querybeat.warehouse.session import EmbeddedSession, starting_database
from querybeat.warehouse.warehouse import Warehouse

_SCHEME = "duckdb:///"


class EmbeddedEngine:
    quoting = Quoting.HIVE

    def __init__(self, path: Path, setup: EngineSetup) -> None:
        self._warehouse = Warehouse(path, setup)
        self._lease_seconds = setup.lease_seconds

    @property
    def file_id(self) -> str:
        return self._warehouse.file_id

    def connect(self, options: SessionOptions) -> EmbeddedSession:
        return EmbeddedSession(self._warehouse, options)

    def open_source(self, options: SessionOptions) -> EmbeddedSource:
        return EmbeddedSource(self.connect(options), options.dialect)

    def open_target(self, options: SessionOptions) -> EmbeddedTarget:
        return EmbeddedTarget(self.connect(options))

    def sandbox(self, tasks: Sequence[Task]) -> EmbeddedSandbox:
        return EmbeddedSandbox(self._warehouse, tasks)

    def ping(self) -> None:
        self._ask(f"FROM {MARKERS} LIMIT 0")

    def has_partitions(
        self, identity: Identity, database: str, table: str, specs: Sequence[Mapping[str, str]]
    ) -> list[bool]:
        session = self.connect(SessionOptions(identity=identity))
        with closing(session), session.reading() as work:
            found = work.table(Name(database.lower(), table.lower()))
            work.rights.require(Privilege.SELECT, found, [c.name for c in found.partition_columns])
            return partitions.exist(work, found, specs)

    def file_guard(self, identity: Identity) -> Callable[[str, str], None]:
        files = Rights(identity, self._warehouse.catalog).files
        return lambda real, shown: files.require({real: shown}, [Privilege.SELECT])

    def cancel_orphan(self, query_id: str) -> bool:
        """A query cannot outlive the one process that holds the file."""
        return True

    def covers(self, script: str, options: SessionOptions) -> bool:
        try:
            steps = read_script(script, options.dialect, starting_database(options), {})
        except Invalid:
            return True  # None of it will run.
        return fits_one_transaction(steps, self._warehouse.catalog)

    def has_marker(self, marker: str) -> bool:
        claims = [Claim(marker, exclusive=False)]
        try:
            with self._warehouse.locks.holding(claims, Execution(), seconds=self._lease_seconds):
                return bool(self._ask(f"FROM {MARKERS} WHERE key = {literal(marker)}"))
        except TimeoutError:
            raise Unreachable("An earlier attempt at this step is still running.") from None

    def prune_markers(self, before: datetime) -> int:
        ((count,),) = self._ask(f"DELETE FROM {MARKERS} WHERE made < '{before.isoformat()}'")
        return int(count)

    def backup(self, target: str) -> None:
        self._warehouse.backup(Path(target))

    def close(self) -> None:
        self._warehouse.close()

    def _ask(self, sql: str) -> list[tuple[Any, ...]]:
        cursor = self._warehouse.borrow()
        try:
            return cursor.execute(sql).fetchall()
        except duckdb.Error as error:
            self._warehouse.revive()
            raise Unreachable(f"The warehouse cannot answer: {error}") from None
        finally:
            self._warehouse.give_back(cursor)


def open_engine(setup: EngineSetup) -> EmbeddedEngine:
    return EmbeddedEngine(_file_of(setup), setup)


def check_settings(setup: EngineSetup) -> Path:
    """Returns its file, which a node may hold and so is not opened."""
    file = _file_of(setup)
    with duckdb.connect() as blank:
        memory.set_limit(blank, setup.cluster.memory_limit)
        spill.limit_of(blank, setup.cluster.spill_limit, next(filter(Path.exists, file.parents)))
    return file


def _file_of(setup: EngineSetup) -> Path:
    url = setup.cluster.url
    file = url[len(_SCHEME) :]
    if not url.lower().startswith(_SCHEME) or not file or file.endswith(":memory:"):
        raise Invalid(f"its url must name a file, as in {_SCHEME}warehouse.duckdb.")
    return Path(file).resolve()
