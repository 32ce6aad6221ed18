"""One transaction: locks first, then the snapshot with its marker, the statements, the commit."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import partial

import duckdb

from querybeat.engines.asking import TransactionEnded
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import ALREADY_COMMITTED, StatementFailed, UnknownOutcome
from querybeat.errors import Denied, QuerybeatError
from querybeat.model.command import Dialect
from querybeat.model.result import Result
from querybeat.storage import StorageError
from querybeat.warehouse import duck
from querybeat.warehouse.locking import LockPlan, Outdated
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.memory import Patience
from querybeat.warehouse.script import Script, fits_one_transaction, labelled
from querybeat.warehouse.statements.base import DONE
from querybeat.warehouse.warehouse import AlreadyMarked, Warehouse
from querybeat.warehouse.work import NeedsLocks, SessionState, Work

_MOMENT = 0.01
_TRIES_TO_ROLL_BACK = 500
_MOST_CUTS = 3
_CUT_OFF = "DuckDB stopped and was opened again, which rolled this statement back."
_CROWDED = "Another statement has the warehouse's memory, so this was rolled back to try again."


class _CrowdedOut(Exception):
    """It ran out of memory beside a heavy statement, and gets another try."""


class _Stopped(QuerybeatError):
    """The warehouse stopped during a check, which must not take that for an error of its own."""


@dataclass(slots=True)
class Link:
    """A session's way into the warehouse."""

    warehouse: Warehouse
    cursor: duck.Cursor
    dialect: Dialect

    @property
    def is_cut(self) -> bool:
        """The warehouse was opened anew, so its transaction and temporary tables are gone."""
        return self.cursor not in self.warehouse.connection_ids

    def mend(self) -> None:
        if self.is_cut:
            self.cursor = self.warehouse.borrow()

    @contextmanager
    def snapshot(
        self, state: SessionState, execution: Execution, marker: str | None = None
    ) -> Iterator[Work]:
        """Rolls back whatever has not been committed by its end."""
        self.mend()
        work = None
        try:
            catalog = self.warehouse.begin(self.cursor, marker)
            work = Work(self.warehouse, self.cursor, state, execution, catalog)
            yield work
        except duckdb.Error as error:
            raise duck.failure(error, self.dialect) from None
        finally:
            if not (work and work.committed):
                self._roll_back()
            if work:
                work.until_end.close()

    def _roll_back(self) -> None:
        """Even this needs a little memory, which a heavy statement may have for a moment."""
        for _ in range(_TRIES_TO_ROLL_BACK):
            try:
                self.cursor.rollback()
            except duckdb.OutOfMemoryException:
                time.sleep(_MOMENT)
                continue
            except duckdb.Error:  # A failed commit has ended the transaction already.
                pass
            return

    def run(self, work: Work, steps: Script, unlocked: Script = ()) -> Result:
        result, notices = DONE, list[str]()
        for step in steps:
            work.unlocked = any(step is each for each in unlocked)
            with labelled(step.label):
                try:
                    with work.statement():
                        result = step.statement.run(work)
                except duckdb.Error as error:
                    raise duck.failure(error, self.dialect) from None
                except (StorageError, OSError) as error:
                    raise StatementFailed(str(error)) from None
            notices += [*dict.fromkeys(work.notices), *result.notices]
            work.notices.clear()
        work.unlocked = False
        return replace(result, notices=tuple(notices)) if notices else result

    @contextmanager
    def stoppable(self, execution: Execution) -> Iterator[None]:
        connection = self.warehouse.connection_ids.get(self.cursor, 0)
        with execution.stoppable(self._stop), self.warehouse.spill.over(connection, self.cursor):
            yield

    def _stop(self) -> None:
        with suppress(duckdb.ConnectionException):  # The warehouse has been closed.
            self.cursor.interrupt()
        self.warehouse.file_locks.wake()


class Transaction:
    """Whenever it starts again, all of its earlier try has been rolled back."""

    def __init__(
        self,
        link: Link,
        state: SessionState,
        steps: Script,
        execution: Execution,
        *,
        marker: str | None = None,
        commits: bool = True,
        read_check: Callable[[str], Script] | None = None,
    ) -> None:
        """With `read_check`, it calls `execution.before_commit`."""
        self._link = link
        self._warehouse = link.warehouse
        self._state = state
        self._steps = steps
        self._execution = execution
        self._marker = marker
        self._commits = commits
        self._read_check = read_check
        self._patience = Patience(link.warehouse.crowd)
        self._work: Work | None = None  # Of the latest try.
        self._broken: dict[str, str] = {}  # The errors of checks that undid a try, by their query.

    def perform(self) -> Result:
        state, execution = self._state, self._execution
        database, settings = state.database, dict(state.settings)
        all_locks = was_crowded = False
        cuts = 0
        while True:
            try:
                return self._try(all_locks=all_locks)
            except AlreadyMarked:
                return ALREADY_COMMITTED
            except TransactionEnded:  # DuckDB has no savepoints.
                execution.log("A check's error undid the step, which starts again without it.")
            except _CrowdedOut:
                if not was_crowded:
                    execution.log(_CROWDED)
                was_crowded = True
                self._patience.pause()
            except NeedsLocks:
                all_locks = True
            except Outdated:
                pass
            except QuerybeatError as error:
                if not self._was_cut_off(error):
                    raise
                if (cuts := cuts + 1) > _MOST_CUTS or not self._can_repeat:
                    raise StatementFailed(f"{_CUT_OFF} The last error: {error}") from None
                execution.log(f"{_CUT_OFF} It starts again.")
            state.database, state.settings = database, dict(settings)

    def _was_cut_off(self, error: QuerybeatError) -> bool:
        """Whether the warehouse has stopped under it before its commit."""
        if isinstance(error, duck.Shut | _Stopped | UnknownOutcome):
            self._warehouse.revive()
        has_committed = self._work is not None and self._work.committed
        is_told = has_committed or isinstance(error, UnknownOutcome) or self._execution.cancelled
        return self._link.is_cut and not is_told

    def _try(self, *, all_locks: bool) -> Result:
        """Locks come before the snapshot, or two overwrites would both keep their rows."""
        self._work = None
        execution, identity, marker = self._execution, self._state.identity, self._marker
        plan = LockPlan(self._warehouse, identity, self._steps, in_full=all_locks)
        if not (plan.writes or marker):
            with self._in_the_crowd():
                return self._without_locks()
        locks = self._warehouse.locks
        wanted = [*plan.claims, Claim(marker)] if marker else plan.claims
        with ExitStack() as held:
            with execution.stoppable(locks.wake):
                held.enter_context(locks.holding(wanted, execution, user=identity.user))
            with self._in_the_crowd(), self._link.snapshot(self._state, execution, marker) as work:
                return self._with_locks(work, plan)

    def _without_locks(self) -> Result:
        link, execution = self._link, self._execution
        if any(step.statement.needs_snapshot for step in self._steps):
            with link.snapshot(self._state, execution) as work:
                self._require_fit(work)
                result = self._run(work)
                if work.wrote_files:
                    work.commit()
                return result
        link.mend()
        with link.stoppable(execution):
            return link.run(Work(link.warehouse, link.cursor, self._state, execution), self._steps)

    def _with_locks(self, work: Work, plan: LockPlan) -> Result:
        plan.confirm(work.catalog)
        work.claims = [*plan.claims, *plan.watched]
        self._require_fit(work)
        if plan.writes:
            self._execution.check_lease()  # The wait for the locks may have outlasted it.
        result = self._run(work, tuple(plan.unlocked))
        # The commit cannot be interrupted, so that a cancel cannot leave its outcome in doubt.
        if self._commits and (plan.writes or work.wrote_files):
            with plan.sources_at_rest(work):
                if not work.wrote_files:
                    work.check_cancel()
                work.commit()
        return result

    def _require_fit(self, work: Work) -> None:
        is_atomic = self._marker or len(self._steps) > 1 or not self._commits
        if is_atomic and not fits_one_transaction(self._steps, work.catalog):
            raise StatementFailed("A statement that writes files cannot be part of a transaction.")

    def _run(self, work: Work, unlocked: Script = ()) -> Result:
        self._work, execution = work, self._execution
        if any(step.writes_again for step in self._steps):
            work.after_commit.append(execution.note_committed)
        with self._link.stoppable(execution):
            result = self._link.run(work, self._steps, unlocked)
            if execution.before_commit and self._read_check and self._can_undo:
                execution.before_commit(partial(self._ask_within, work, self._read_check))
        return result

    @property
    def _can_undo(self) -> bool:
        work = self._work
        has_effects = work is not None and (work.wrote_files or work.committed)
        return not has_effects and all(step.statement.can_roll_back for step in self._steps)

    @property
    def _can_repeat(self) -> bool:
        return self._can_undo and not self._execution.gave_rows

    @contextmanager
    def _in_the_crowd(self) -> Iterator[None]:
        with self._warehouse.crowd.joined_by(self._patience):
            try:
                yield
            except duck.OutOfMemory:
                self._leave_if_crowded_out()
                raise

    def _leave_if_crowded_out(self) -> None:
        if self._can_repeat and self._patience.tries_again():
            raise _CrowdedOut from None

    def _ask_within(self, work: Work, read: Callable[[str], Script], query: str) -> Result:
        if query in self._broken:
            raise StatementFailed(self._broken[query])
        try:
            return self._link.run(work, read(query))
        except (StatementFailed, Denied) as error:
            if isinstance(error, duck.Shut) or self._link.is_cut:
                raise _Stopped(str(error)) from None
            if isinstance(error, duck.OutOfMemory):
                self._leave_if_crowded_out()
            if duck.is_aborted(work.cursor):
                self._broken[query] = str(error)
                raise TransactionEnded(str(error)) from None
            raise
