"""The engine and its sessions."""

import threading
import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import duckdb
import sqlglot

from querybeat import sqltext
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import (
    ALREADY_COMMITTED,
    Cancelled,
    EngineSetup,
    MissingTable,
    SessionOptions,
    StatementFailed,
)
from querybeat.engines.results import collect
from querybeat.errors import QuerybeatError
from querybeat.model.identity import Identity
from querybeat.model.result import Column, Result


@lru_cache(maxsize=1024)
def _translate(script: str, dialect: str) -> tuple[str, ...]:
    try:
        return tuple(
            sqlglot.transpile(
                part.text, dialect, "duckdb", unsupported_level=sqlglot.ErrorLevel.RAISE
            )[0]
            for part in sqltext.split(script)
        )
    except sqlglot.errors.SqlglotError as error:
        raise StatementFailed(str(error)) from None


def _reads(sql: str) -> bool:
    return sql.startswith(("SELECT", "SHOW", "DESCRIBE"))


def _failure(error: duckdb.Error) -> Exception:
    if isinstance(error, duckdb.InterruptException):
        return Cancelled("The query was cancelled.")
    if isinstance(error, duckdb.CatalogException) and "Table with name" in str(error):
        return MissingTable(str(error))
    return StatementFailed(str(error))


class EmbeddedSession:
    database: str | None = "default"

    def __init__(self, engine: "EmbeddedEngine", options: SessionOptions) -> None:
        self._engine = engine
        self._dialect = options.dialect.value
        self._cursor = engine.connection.cursor()

    def execute(self, script: str, execution: Execution) -> Result:
        statements = _translate(script, self._dialect)
        execution.query_id = uuid.uuid4().hex
        try:
            with execution.stoppable(self._cursor.interrupt):
                if all(map(_reads, statements)):
                    return self._run(statements, execution)
                with self._engine.writing:
                    return self._write(statements, execution)
        except duckdb.Error as error:
            raise _failure(error) from None

    def _write(self, statements: Sequence[str], execution: Execution) -> Result:
        if execution.marker and self._engine.has_marker(execution.marker):
            return ALREADY_COMMITTED
        self._cursor.begin()
        try:
            if execution.marker:
                now = datetime.now(UTC)
                self._cursor.execute(
                    "INSERT INTO qb.markers VALUES (?, ?)", [execution.marker, now]
                )
                execution.check_lease()
            result = self._run(statements, execution)
        except BaseException:
            self._cursor.rollback()
            raise
        self._cursor.commit()
        return result

    def _run(self, statements: Sequence[str], execution: Execution) -> Result:
        result = Result()
        for sql in statements:
            if execution.cancelled:
                raise Cancelled("The query was cancelled.")
            self._cursor.execute(sql)
            result = Result()
            if _reads(sql):
                columns = [Column(column[0]) for column in self._cursor.description]
                result = collect(columns, iter(self._cursor.fetchone, None), execution)
        return result

    def check(self, script: str) -> None:
        for sql in _translate(script, self._dialect):
            if not sql.startswith(("SELECT", "INSERT")):
                return
            try:
                self._cursor.execute(f"EXPLAIN {sql}")
            except duckdb.Error as error:
                raise _failure(error) from None

    def close(self) -> None:
        self._cursor.close()


class EmbeddedEngine:
    quoting = sqltext.Quoting.HIVE

    def __init__(self, setup: EngineSetup) -> None:
        path = Path(setup.cluster.url.removeprefix("duckdb:///"))
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self.connection = duckdb.connect(path, config={"enable_external_access": False})
        except duckdb.IOException:
            raise QuerybeatError(f"Another process holds {path}. Stop it first.") from None
        self.writing = threading.RLock()
        self.connection.execute(
            "CREATE SCHEMA IF NOT EXISTS qb;"
            "CREATE TABLE IF NOT EXISTS qb.markers (key TEXT PRIMARY KEY, made TIMESTAMPTZ);"
            "CREATE TABLE IF NOT EXISTS qb.file AS SELECT uuid()::TEXT AS id"
        )
        self.file_id: str = self.connection.execute("FROM qb.file").fetchall()[0][0]

    def connect(self, options: SessionOptions) -> EmbeddedSession:
        return EmbeddedSession(self, options)

    def ping(self) -> None:
        self.connection.cursor().execute("SELECT 1")

    def has_partitions(
        self, identity: Identity, database: str, table: str, specs: Sequence[Mapping[str, str]]
    ) -> list[bool]:
        raise StatementFailed("The embedded engine has no partitioned tables.")

    def cancel_orphan(self, query_id: str) -> bool:
        return True

    def covers(self, script: str, options: SessionOptions) -> bool:
        return True

    def has_marker(self, marker: str) -> bool:
        with self.writing, self.connection.cursor() as cursor:
            return bool(cursor.execute("FROM qb.markers WHERE key = ?", [marker]).fetchall())

    def prune_markers(self, before: datetime) -> int:
        with self.writing, self.connection.cursor() as cursor:
            cursor.execute("DELETE FROM qb.markers WHERE made < ?", [before])
            return int(cursor.fetchall()[0][0])

    def backup(self, target: str) -> None:
        raise QuerybeatError("The embedded engine cannot be backed up while in use.")

    def close(self) -> None:
        self.connection.close()


def open_engine(setup: EngineSetup) -> EmbeddedEngine:
    return EmbeddedEngine(setup)
