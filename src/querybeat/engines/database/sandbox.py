"""The sandbox of SQLite, MariaDB and MySQL: one transaction for all steps."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from querybeat.engines import scripts
from querybeat.engines.database import dialects
from querybeat.engines.database.checked import NOT_ALL_ROLLED_BACK
from querybeat.engines.database.loads.mysql_target import MySqlTarget
from querybeat.engines.database.loads.sqlite_target import SqliteTarget
from querybeat.engines.database.loads.target import STAGE, DatabaseTarget
from querybeat.engines.database.session import GenericSession
from querybeat.engines.execution import Execution
from querybeat.engines.loading.plan import LoadPlan
from querybeat.engines.loading.protocol import LoadSource
from querybeat.engines.probes import standard_name
from querybeat.engines.protocol import StatementFailed
from querybeat.engines.sandbox import (
    LOCK_SECONDS,
    SAMPLE_ROWS,
    SAMPLED_TABLES,
    CannotUndo,
    Sample,
    Task,
    cannot_undo,
)
from querybeat.errors import QuerybeatError
from querybeat.model.command import LoadMode
from querybeat.model.result import Result
from querybeat.model.table_name import TableName
from querybeat.sql.quoting import in_backticks
from querybeat.sql.splitter import code_of
from querybeat.sql.statements import Boundary, Statement

_WITHOUT_TRANSACTIONS = """
    SELECT t.TABLE_SCHEMA, t.TABLE_NAME, t.ENGINE, t.TABLE_SCHEMA = DATABASE()
    FROM information_schema.TABLES t JOIN information_schema.ENGINES e ON e.ENGINE = t.ENGINE
    WHERE t.TABLE_TYPE = 'BASE TABLE' AND e.TRANSACTIONS <> 'YES'
      AND t.TABLE_SCHEMA NOT IN ('mysql', 'sys', 'information_schema', 'performance_schema')
"""
_LASTING = re.compile(r"\bINTO\s+(?:OUT|DUMP)FILE\b|\bSETVAL\s*\(|^SET\b.*\bGLOBAL\b", re.DOTALL)
_USER_VARIABLE = re.compile(r"(?<!@)@[\w$]+")
_SQLITES_TEMPORARIES = """
    SELECT type, name FROM temp.sqlite_master WHERE type <> 'index' AND name <> 'sqlite_sequence'
"""
_PART = r'(?:\w+|"[^"]+"|`[^`]+`)'
_WRITTEN_TABLE = re.compile(
    rf"""(?: \bINTO | \bDELETE \s+ FROM | ^\s*UPDATE (?:\s+OR\s+\w+)?
        | ^\s*CREATE \s+ TABLE (?:\s+IF\s+NOT\s+EXISTS)? ) \s+ ({_PART}(?:\.{_PART})?)""",
    re.VERBOSE | re.IGNORECASE,
)


class DatabaseSandbox(GenericSession):
    def __init__(
        self, cluster: str, connect: Callable[[], sa.Connection], traits: dialects.Traits
    ) -> None:
        super().__init__(cluster, connect, traits)
        self.has_begun = False
        self._written: list[str] = []  # Tables, as SQL names them.
        self._variables: set[str] = set()  # MySQL's `@name`s that a step may have set.
        # MariaDB warns of making or dropping a temporary table as it does of rows that stand.
        self._has_staged = False

    def require_undoable(self, tasks: Sequence[Task]) -> None:
        for task in tasks:
            if task.is_source and task.number > tasks[0].number:
                raise CannotUndo(f"step {task.number} loads what an earlier one must first commit")
            if task.into and self._is_mysql and not self._has_table(task.into):
                raise CannotUndo(f"step {task.number} would make {task.into}, which commits")
            for number, each in enumerate(scripts.statements(task.script, self._traits.quoting), 1):
                if why := self._why_it_lasts(each):
                    raise cannot_undo(task, number, each.keyword, why)
        if self._is_mysql:
            self._require_transactional_tables(tasks)

    def next_step(self, task: Task) -> None:
        if not self._is_mysql:
            for kind, name in self._send(_SQLITES_TEMPORARIES):
                self._send(f"DROP {kind} IF EXISTS temp.{standard_name(name)}")
            return
        if self._has_staged:
            self._send(f"DROP TEMPORARY TABLE IF EXISTS {STAGE}")
        while self._variables:
            self._send(f"SET {self._variables.pop()} = NULL")

    def begin(self) -> None:
        if not self.has_begun:
            if self._is_mysql:
                waits = ("lock_wait_timeout", "innodb_lock_wait_timeout")
                self._send("SET " + ", ".join(f"{name} = {LOCK_SECONDS}" for name in waits))
            self._send(str(self._traits.begin))
            self.has_begun = True

    def execute(self, script: str, execution: Execution) -> Result:
        statements = scripts.statements(script, self._traits.quoting)
        self.begin()
        for each in statements:
            code = code_of(each.text, self._traits.quoting, keep_names=True)
            self._written += _WRITTEN_TABLE.findall(code)
            self._variables.update(_USER_VARIABLE.findall(each.code))
        return super().execute(script, execution)

    def ask(self, query: str, execution: Execution) -> Result:
        self.begin()
        return self.ask_in_transaction(query, execution)

    def source(self) -> LoadSource:
        raise AssertionError("`require_undoable` lets no load read what the sandbox has written.")

    def target(self) -> DatabaseTarget:
        return _MySqlTarget(self) if self._is_mysql else _SqliteTarget(self)

    def note_load(self, plan: LoadPlan) -> None:
        self._written.append(".".join(in_backticks(part.text) for part in plan.table.parts))
        self._has_staged |= plan.mode.has_key

    def samples(self, execution: Execution) -> list[Sample]:
        samples = []
        for table in list(dict.fromkeys(self._written))[:SAMPLED_TABLES]:
            with suppress(StatementFailed):
                rows = self.ask(f"SELECT * FROM {table} LIMIT {SAMPLE_ROWS}", execution)
                samples.append(Sample(re.sub('["`]', "", table), rows, is_of_written=False))
        return samples

    def close(self) -> None:
        """A load closes its ends, and the sandbox outlasts it."""

    def roll_back(self, execution: Execution | None = None) -> None:
        with suppress(QuerybeatError):  # Closing the connection rolls back too.
            if self.has_begun and self._is_mysql:
                self._send("ROLLBACK")
                codes = [code for _, code, _ in self._send("SHOW WARNINGS")]
                if execution and NOT_ALL_ROLLED_BACK in codes and not self._has_staged:
                    execution.note_committed()
            elif self.has_begun:
                self._send("ROLLBACK")
        super().close()

    def _why_it_lasts(self, statement: Statement) -> str | None:
        if _LASTING.search(statement.code):
            return "writes a file, or sets a sequence or a global variable"
        if statement.boundary:
            return "begins or ends a transaction"
        if not self._traits.can_roll_back(statement):
            return "may commit, or cannot run within a transaction"
        return None

    def _has_table(self, table: TableName) -> bool:
        return self.target().look_at(table, LoadMode.APPEND, None).columns is not None

    def _require_transactional_tables(self, tasks: Sequence[Task]) -> None:
        """A view, a trigger or a function may write a table that the script does not name."""
        text = " ".join(f"{task.script} {task.into or ''}" for task in tasks).lower()
        for database, table, engine, is_current in self._send(_WITHOUT_TRANSACTIONS):
            if is_current or re.search(rf"{re.escape(database.lower())}`?\s*\.", text):
                raise CannotUndo(f"it could write {database}.{table}, and {engine} has no rollback")

    def _in_transaction(self) -> bool:
        """Ours is not one that the script has left open."""
        return False

    def _left_open_on_mysql(self) -> bool:
        return False

    def _send(self, sql: str) -> Sequence[Sequence[Any]]:
        return self.send(sql, Execution()).rows


class _InSandbox(DatabaseTarget):
    _session: DatabaseSandbox

    def load(self, plan: LoadPlan, execution: Execution) -> Result:
        if plan.found is None and isinstance(self, MySqlTarget):
            raise CannotUndo(f"it would make {plan.table}, which commits")
        self._session.note_load(plan)
        # The load tells its execution of a commit that does not happen.
        with execution.aside() as loading:
            super().load(replace(plan, watermark=None), loading)
        execution.note_rows(loading.rows_written or 0)
        return Result()

    def _ask(self, sql: str) -> Sequence[Sequence[Any]]:
        """The load's own transaction is the sandbox's."""
        boundary = Statement(sql, sql.upper(), "").boundary
        if boundary is Boundary.BEGIN:
            self._session.begin()
        return () if boundary else super()._ask(sql)


class _SqliteTarget(_InSandbox, SqliteTarget):
    pass


class _MySqlTarget(_InSandbox, MySqlTarget):
    pass
