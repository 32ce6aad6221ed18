"""Runs a script: locks first, then the snapshot, the marker, the statements and the commit."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial

import duckdb

from querybeat.engines.asking import NOT_A_QUERY, TransactionEnded, one_query
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import (
    ALREADY_COMMITTED,
    SessionOptions,
    StatementFailed,
    Unreachable,
)
from querybeat.engines.scripts import sending
from querybeat.errors import Denied
from querybeat.model.command import Dialect
from querybeat.model.result import Result
from querybeat.storage import StorageError
from querybeat.warehouse import duck, stamps
from querybeat.warehouse.catalog import DEFAULT_DATABASE
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.script import (
    Script,
    Step,
    claims_of,
    fits_one_transaction,
    labelled,
    read_script,
    transactions,
)
from querybeat.warehouse.statements.base import DONE, Statement
from querybeat.warehouse.statements.reader import quoting_of
from querybeat.warehouse.warehouse import Warehouse
from querybeat.warehouse.work import Rehearsed, SessionState, Work


def starting_database(options: SessionOptions) -> str:
    return (options.database or DEFAULT_DATABASE).lower()


class EmbeddedSession:
    def __init__(self, warehouse: Warehouse, options: SessionOptions) -> None:
        self._warehouse = warehouse
        self._dialect = options.dialect
        self._state = SessionState(options.identity, starting_database(options))
        self._cursor = warehouse.borrow()
        self._closed = False

    @property
    def database(self) -> str:
        return self._state.database

    def execute(self, script: str, execution: Execution) -> Result:
        execution.query_id = f"querybeat_{uuid.uuid4().hex}"
        steps = self._read(script)
        if execution.marker and (claims := claims_of(steps, self._warehouse.catalog)):
            with sending(execution):
                try:
                    return self._transact(steps, execution, claims, marker=execution.marker)
                except duck.CannotWrite as error:  # Not the command's fault, and all rolled back.
                    raise Unreachable(str(error)) from None
        result, notices, has_written = DONE, list[str](), False
        groups = self._groups(steps, execution)
        for number, (group, commits) in enumerate(groups, 1):
            claims = claims_of(group, self._warehouse.catalog)
            is_whole = number == len(groups) and commits and not has_written
            if claims or not all(step.statement.can_roll_back for step in group):
                execution.check_lease()  # Before any lock, since it may wait for the metastore.
                has_written = True
            with sending(execution):
                result = self._run_group(
                    group, execution, claims, commits=commits, checked=is_whole
                )
            notices += result.notices
        return replace(result, notices=tuple(notices)) if notices else result

    def _groups(self, steps: Script, execution: Execution) -> list[tuple[Script, bool]]:
        """A step with checks is one transaction if it can be, with a marker or without."""
        if execution.before_commit and fits_one_transaction(steps, self._warehouse.catalog):
            return [(steps, True)]
        return list(transactions(steps))

    def perform(self, statement: Statement, execution: Execution) -> Result:
        """One statement that no SQL spells, in a transaction of its own."""
        execution.query_id = f"querybeat_{uuid.uuid4().hex}"
        steps = (Step(statement, self._state.database, "", writes_again=bool(statement.targets)),)
        claims = claims_of(steps, self._warehouse.catalog)
        with sending(execution):
            try:
                return self._transact(steps, execution, claims, marker=execution.marker)
            except duck.CannotWrite as error:
                raise Unreachable(str(error)) from None

    def _run_group(
        self,
        group: Script,
        execution: Execution,
        claims: Sequence[Claim],
        *,
        commits: bool,
        checked: bool,
    ) -> Result:
        if claims or any(step.statement.needs_snapshot for step in group):
            return self._transact(group, execution, claims, commits=commits, checked=checked)
        work = Work(self._warehouse, self._cursor, self._state, execution)
        with execution.stoppable(self._stop):
            return _run(work, group, self._dialect)

    def ask(self, query: str, execution: Execution) -> Result:
        with self._snapshot(self._state, execution) as work, execution.stoppable(self._stop):
            return _run(work, self._read_query(query), self._dialect)

    def require_watchable(self, table: str) -> None:
        with self.reading() as work:
            stamps.plan_of(work, table)

    def stamp(self, table: str, execution: Execution) -> str:
        try:
            with self._snapshot(self._state, execution) as work, work.statement():
                return stamps.stamp(work, table)
        except (StorageError, OSError) as error:
            raise StatementFailed(str(error)) from None

    def check(self, script: str) -> None:
        state = replace(self._state, settings=dict(self._state.settings))
        steps = [step for group, _ in transactions(self._read(script)) for step in group]
        try:
            for step in steps:
                with suppress(Rehearsed), self._snapshot(state, Execution()) as work:
                    work.rehearsal = True
                    _run(work, (step,), self._dialect)
                if step.statement.redefines:
                    return  # What follows may need what it makes.
        finally:
            self._state.cursor_is_clean = state.cursor_is_clean

    @contextmanager
    def reading(self) -> Iterator[Work]:
        """For the engine's own questions."""
        with self._snapshot(self._state, Execution()) as work, work.statement():
            yield work

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._warehouse.give_back(self._cursor, reusable=self._state.cursor_is_clean)

    def _read(self, script: str) -> Script:
        return read_script(script, self._dialect, self._state.database, self._state.settings)

    def _read_query(self, query: str) -> Script:
        one_query(query, quoting_of(self._dialect))
        steps = self._read(query)
        if claims_of(steps, self._warehouse.catalog):
            raise StatementFailed(NOT_A_QUERY)
        return steps

    def _stop(self) -> None:
        with suppress(duckdb.ConnectionException):  # The warehouse has been closed.
            self._cursor.interrupt()
        self._warehouse.file_locks.wake()

    def _transact(
        self,
        steps: Script,
        execution: Execution,
        claims: Sequence[Claim],
        *,
        marker: str | None = None,
        commits: bool = True,
        checked: bool = True,
    ) -> Result:
        """DuckDB has no savepoints, so after a check's error the work is done again without it."""
        broken: dict[str, str] = {}  # Such errors, by their query.
        database, settings = self._state.database, dict(self._state.settings)
        while True:
            try:
                return self._transact_once(
                    steps, execution, claims, marker, commits, broken if checked else None
                )
            except TransactionEnded:
                execution.log("A check's error undid the step, which starts again without it.")
                self._state.database, self._state.settings = database, dict(settings)
                execution.rows_written = None

    def _transact_once(
        self,
        steps: Script,
        execution: Execution,
        claims: Sequence[Claim],
        marker: str | None,
        commits: bool,
        broken: dict[str, str] | None,
    ) -> Result:
        """Locks come before the snapshot, or two overwrites would both keep their rows."""
        wanted = [*claims, Claim(marker)] if marker else claims
        locks = self._warehouse.locks
        with ExitStack() as held:
            with execution.stoppable(locks.wake):
                held.enter_context(locks.holding(wanted, execution))
            work = held.enter_context(self._snapshot(self._state, execution))
            work.claims = claims
            is_atomic = marker or len(steps) > 1 or not commits
            if is_atomic and not fits_one_transaction(steps, work.catalog):
                raise StatementFailed(
                    "A statement that writes files cannot be part of a transaction."
                )
            if marker and not self._mark(marker):
                return ALREADY_COMMITTED
            if claims:
                execution.check_lease()  # The wait for the locks may have outlasted it.
            if any(step.writes_again for step in steps):
                work.after_commit.append(execution.note_committed)
            # The commit stays outside, so that a cancel cannot leave its outcome in doubt.
            with execution.stoppable(self._stop):
                result = _run(work, steps, self._dialect)
                can_undo = not work.wrote_files and all(s.statement.can_roll_back for s in steps)
                if execution.before_commit and broken is not None and can_undo:
                    execution.before_commit(partial(self._ask_within, work, broken))
            if (claims or work.wrote_files) and commits:
                if not work.wrote_files:
                    work.check_cancel()
                work.commit()
            return result

    def _ask_within(self, work: Work, broken: dict[str, str], query: str) -> Result:
        if query in broken:
            raise StatementFailed(broken[query])
        try:
            return _run(work, self._read_query(query), self._dialect)
        except (StatementFailed, Denied) as error:
            try:
                self._cursor.execute("SELECT 1").fetchall()
            except duckdb.Error:
                broken[query] = str(error)
                raise TransactionEnded(str(error)) from None
            raise

    @contextmanager
    def _snapshot(self, state: SessionState, execution: Execution) -> Iterator[Work]:
        """Rolls back whatever has not been committed by its end."""
        work = None
        try:
            catalog = self._warehouse.begin(self._cursor)
            work = Work(self._warehouse, self._cursor, state, execution, catalog)
            yield work
        except duckdb.Error as error:
            raise duck.failure(error, self._dialect) from None
        finally:
            if not (work and work.committed):
                with suppress(duckdb.Error):  # A failed commit has ended the transaction already.
                    self._cursor.rollback()
            if work:
                work.until_end.close()

    def _mark(self, marker: str) -> bool:
        try:
            self._cursor.execute(f"EXECUTE mark({duck.literal(marker)})")
        except duckdb.ConstraintException:
            return False
        return True


def _run(work: Work, steps: Script, dialect: Dialect) -> Result:
    result, notices = DONE, list[str]()
    for step in steps:
        with labelled(step.label):
            try:
                with work.statement():
                    result = step.statement.run(work)
            except duckdb.Error as error:
                raise duck.failure(error, dialect) from None
            except (StorageError, OSError) as error:
                raise StatementFailed(str(error)) from None
        notices += [*dict.fromkeys(work.notices), *result.notices]
        work.notices.clear()
    return replace(result, notices=tuple(notices)) if notices else result
