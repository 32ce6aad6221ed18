"""The warehouse's sandbox: one transaction under the locks of all its steps, and no commit."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import duckdb

from querybeat.engines.asking import TransactionEnded
from querybeat.engines.execution import Execution
from querybeat.engines.loading.plan import LoadPlan
from querybeat.engines.protocol import StatementFailed
from querybeat.engines.sandbox import (
    LOCK_SECONDS,
    SAMPLE_ROWS,
    SAMPLED_TABLES,
    CannotUndo,
    Sample,
    Task,
)
from querybeat.errors import Denied, Invalid
from querybeat.model.command import Dialect
from querybeat.model.result import Result
from querybeat.sql.quoting import in_backticks
from querybeat.warehouse import duck
from querybeat.warehouse.catalog import Catalog, Table
from querybeat.warehouse.loads.source import EmbeddedSource
from querybeat.warehouse.loads.target import EmbeddedTarget, name_of
from querybeat.warehouse.loads.to_come import LoadToCome
from querybeat.warehouse.locking import LockPlan, Outdated
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.memory import Patience
from querybeat.warehouse.script import Script, Step, claims_of, fits_one_transaction, read_script
from querybeat.warehouse.session import EmbeddedSession, starting_database
from querybeat.warehouse.statements.base import Statement
from querybeat.warehouse.statements.grammar import Control
from querybeat.warehouse.warehouse import Warehouse
from querybeat.warehouse.work import NeedsLocks, SessionState, Work

_LASTING = "writes or moves files, or does something else that no transaction covers"
_TEMPORARY_OBJECTS = """
    SELECT 'TABLE', table_name FROM duckdb_tables() WHERE database_name = 'temp'
    UNION ALL SELECT 'VIEW', view_name FROM duckdb_views() WHERE database_name = 'temp'
        AND NOT internal
    UNION ALL SELECT if(function_type = 'macro', 'MACRO', 'MACRO TABLE'), function_name
        FROM duckdb_functions() WHERE database_name = 'temp'
"""


class _Uncommitted(Work):
    def count_rows(self, count: int) -> None:
        self.execution.note_rows(count)

    def commit(self) -> None:
        raise AssertionError("A sandbox never commits.")


class _Target(EmbeddedTarget):
    def load(self, plan: LoadPlan, execution: Execution) -> Result:
        return super().load(replace(plan, watermark=None), execution)


class EmbeddedSandbox(EmbeddedSession):
    """It needs the locks of a run, or DuckDB would fail any run that met its uncommitted rows."""

    def __init__(self, warehouse: Warehouse, tasks: Sequence[Task]) -> None:
        self._planned = _undoable_steps(tasks, warehouse.catalog)
        super().__init__(warehouse, tasks[0].options)
        self._held = ExitStack()
        self._work: Work | None = None
        self._unlocked: Script = ()  # Those that seem to lack a right, and so got no lock.

    @property
    def has_begun(self) -> bool:
        return self._work is not None

    def next_step(self, task: Task) -> None:
        options = task.options
        if self._work and not self._state.cursor_is_clean:
            _forget_session(self._work)
        self._dialect = self._link.dialect = options.dialect
        self._state = SessionState(options.identity, starting_database(options))
        if work := self._work:
            work.session = self._state
            work.catalog = Catalog(work.catalog.databases, work.catalog.tables)

    def execute(self, script: str, execution: Execution) -> Result:
        return self._run(self._read(script), execution)

    def perform(self, statement: Statement, execution: Execution) -> Result:
        return self._run((Step(statement, self._state.database, "", False),), execution)

    def ask(self, query: str, execution: Execution) -> Result:
        try:
            return self._run(self._read_query(query), execution)
        except (StatementFailed, Denied) as error:
            if duck.is_aborted(self._link.cursor):
                raise TransactionEnded(str(error)) from None
            raise

    @contextmanager
    def reading(self) -> Iterator[Work]:
        with self._working(Execution(), writes=False) as work, work.statement():
            yield work

    def source(self) -> EmbeddedSource:
        return EmbeddedSource(self, self._dialect)

    def target(self) -> EmbeddedTarget:
        return _Target(self)

    def samples(self, execution: Execution) -> list[Sample]:
        if self._work is None:
            return []
        written = [t for t in self._work.catalog.tables.values() if t.id in self._work.written]
        samples = []
        for table in [each for each in written if each.is_stored][:SAMPLED_TABLES]:
            with suppress(Invalid, Denied):
                samples.append(self._sample(table, execution))
        return samples

    def close(self) -> None:
        """A load closes its ends, and the sandbox outlasts it."""

    def roll_back(self, execution: Execution) -> None:
        try:
            self._held.close()
        finally:
            self._work, self._state.cursor_is_clean = None, False
            super().close()

    def _sample(self, table: Table, execution: Execution) -> Sample:
        """As the user's own queries, so that their rights and Ranger's masks hold."""

        def query(text: str, dialect: Dialect) -> Result:
            limited = f"SELECT * FROM {text} LIMIT {SAMPLE_ROWS}"
            return self._run(read_script(limited, dialect, table.name.database, {}), execution)

        name = f"{in_backticks(table.name.database)}.{in_backticks(table.name.table)}"
        some = query(name, Dialect.HIVE)
        if some.rows and "rowid" not in table.fields:
            name = f"{duck.quoted(table.name.database)}.{duck.quoted(table.name.table)}"
            with suppress(Invalid, Denied):
                new = query(f"{name} WHERE rowid >= {duck.FIRST_UNCOMMITTED_ROW}", Dialect.DUCKDB)
                if new.rows:
                    return Sample(str(table.name), new, is_of_written=True)
        return Sample(str(table.name), some, is_of_written=False)

    def _run(self, steps: Script, execution: Execution) -> Result:
        writes = bool(claims_of(steps, self._warehouse.catalog))
        result, notices = Result(), list[str]()
        with self._working(execution, writes=writes) as work, self._link.stoppable(execution):
            for step in steps:
                # An earlier statement may have made its table external.
                if not fits_one_transaction((step,), work.catalog):
                    raise CannotUndo(f"a statement {_LASTING}")
                unlocked = (step,) if self._lacks_locks(step, work) else ()
                try:
                    result = self._link.run(work, (step,), unlocked)
                except NeedsLocks:
                    raise CannotUndo("it changes a table that could not be locked ahead") from None
                notices += result.notices
        return replace(result, notices=tuple(notices))

    def _lacks_locks(self, step: Step, work: Work) -> bool:
        refused = {claim.key for claim in claims_of(self._unlocked, work.catalog)}
        refused -= {claim.key for claim in work.claims}
        return any(claim.key in refused for claim in claims_of((step,), work.catalog))

    @contextmanager
    def _working(self, execution: Execution, *, writes: bool) -> Iterator[Work]:
        if self._work is None and not writes:
            with self._link.snapshot(self._state, execution) as work:
                yield work
            return
        work = self._work or self._begin(execution)
        if self._link.is_cut:
            raise StatementFailed("DuckDB stopped and was opened again. Try once more.")
        work.execution = execution
        try:
            yield work
        except duckdb.Error as error:
            raise duck.failure(error, self._dialect) from None

    def _begin(self, execution: Execution) -> Work:
        """All locks at once and before the snapshot, as for any transaction."""
        warehouse, identity = self._warehouse, self._state.identity
        while self._work is None:
            plan = LockPlan(warehouse, identity, self._planned, in_full=False)
            with suppress(Outdated), ExitStack() as held:
                self._lock(held, plan.claims, execution)
                held.enter_context(warehouse.crowd.joined_by(Patience(warehouse.crowd)))
                begun = held.enter_context(self._link.snapshot(self._state, execution))
                plan.confirm(begun.catalog)
                work = _Uncommitted(warehouse, begun.cursor, self._state, execution, begun.catalog)
                held.push(work.until_end)
                work.claims = [*plan.claims, *plan.watched]
                self._work, self._unlocked, self._held = work, tuple(plan.unlocked), held.pop_all()
        return self._work

    def _lock(self, held: ExitStack, claims: Sequence[Claim], execution: Execution) -> None:
        locks, user = self._warehouse.locks, self._state.identity.user
        try:
            with execution.stoppable(locks.wake):
                held.enter_context(
                    locks.holding(claims, execution, user=user, seconds=LOCK_SECONDS)
                )
        except TimeoutError:
            raise StatementFailed(
                f"Its tables stayed locked for {LOCK_SECONDS} seconds. A run would wait on. "
                "Try again later."
            ) from None


def _forget_session(work: Work) -> None:
    for kind, name in work.ask(_TEMPORARY_OBJECTS):
        work.ask(f"DROP {kind} IF EXISTS temp.main.{duck.quoted(name)}")
    for (name,) in work.ask("SELECT name FROM duckdb_variables()"):
        work.ask(f"RESET VARIABLE {duck.quoted(name)}")


def _undoable_steps(tasks: Sequence[Task], catalog: Catalog) -> Script:
    planned: list[Step] = []
    for task in tasks:
        database = starting_database(task.options)
        if task.into:
            planned.append(Step(LoadToCome(name_of(task.into)), database, "", False))
        elif not task.is_source:
            steps = read_script(task.script, task.options.dialect, database, {})
            if any(isinstance(step.statement, Control) for step in steps):
                raise CannotUndo(f"step {task.number} begins or ends a transaction of its own")
            if not fits_one_transaction(steps, catalog):
                raise CannotUndo(f"step {task.number} {_LASTING}")
            planned += steps
    return tuple(planned)
