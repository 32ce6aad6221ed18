"""Runs a script: locks first, then the snapshot, the marker, the statements and the commit."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace

import duckdb

from querybeat.engines.execution import Execution
from querybeat.engines.protocol import (
    ALREADY_COMMITTED,
    SessionOptions,
    StatementFailed,
    Unreachable,
)
from querybeat.engines.scripts import sending
from querybeat.model.command import Dialect
from querybeat.model.result import Result
from querybeat.storage import StorageError
from querybeat.warehouse import duck
from querybeat.warehouse.catalog import DEFAULT_DATABASE
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.script import (
    Script,
    claims_of,
    fits_one_transaction,
    labelled,
    read_script,
    transactions,
)
from querybeat.warehouse.statements.base import DONE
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
        result, notices = DONE, list[str]()
        for group, commits in list(transactions(steps)):
            claims = claims_of(group, self._warehouse.catalog)
            if claims or not all(step.statement.can_roll_back for step in group):
                execution.check_lease()  # Before any lock, since it may wait for the metastore.
            with sending(execution):
                result = self._run_group(group, execution, claims, commits=commits)
            notices += result.notices
        return replace(result, notices=tuple(notices)) if notices else result

    def _run_group(
        self, group: Script, execution: Execution, claims: Sequence[Claim], *, commits: bool
    ) -> Result:
        if claims or any(step.statement.needs_snapshot for step in group):
            return self._transact(group, execution, claims, commits=commits)
        work = Work(self._warehouse, self._cursor, self._state, execution)
        with execution.stoppable(self._stop):
            return _run(work, group, self._dialect)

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
            if (claims or work.wrote_files) and commits:
                if not work.wrote_files:
                    work.check_cancel()
                work.commit()
            return result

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
