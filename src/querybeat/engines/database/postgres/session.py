"""Runs a command on one pooled connection, with a marker or without."""

import hashlib
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain

from querybeat.engines import scripts
from querybeat.engines.asking import is_own_transaction
from querybeat.engines.database.checked import Run
from querybeat.engines.database.postgres import asking, rows, stamps, traits
from querybeat.engines.database.postgres.connection import READ_ONLY, Connection, Refused
from querybeat.engines.database.postgres.markers import Markers
from querybeat.engines.database.postgres.pool import Pool
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import (
    ALREADY_COMMITTED,
    Cancelled,
    StatementFailed,
    UnknownOutcome,
    Unreachable,
)
from querybeat.engines.results import collect
from querybeat.errors import Denied
from querybeat.model.result import Result
from querybeat.sql.quoting import Quoting
from querybeat.sql.statements import Boundary, Statement

# The same in SQL and below. It tells a statement from a later one on the same backend.
FINGERPRINT = "left(encode(sha256(convert_to(left(query, 200), 'UTF8')), 'hex'), 8)"

_NOTHING = Result()
_HAS_WRITTEN = "SELECT txid_current_if_assigned()"
_CANCELLED = "57014"
_SYNTAX_ERROR = "42601"
_SHARED = "The cluster is behind a pooler in transaction or statement mode,"
_POOL_BY_SESSION = "Set pool_mode = session, connect directly"
_NOT_THE_STATEMENTS_FAULT = {"55P03", "57014", "42P18"}


def _fingerprint(sql: str) -> str:
    return hashlib.sha256(sql[:200].encode()).hexdigest()[:8]


class PostgresSession:
    database = None

    def __init__(self, pool: Pool, markers: Markers, role: str | None) -> None:
        self._pool = pool
        self._markers = markers
        self._role = role  # A quoted name.
        self._connection = pool.take()
        self._has_state = False
        self._shares_backends = False
        self._was_cancelled = False
        self._closed = False

    def execute(self, script: str, execution: Execution) -> Result:
        statements = _statements(script)
        if execution.ends_session:
            scripts.require_commit(statements)
        self._prepare(statements)
        connection = self._connection
        self._has_state = self._has_state or not all(map(traits.leaves_no_state, statements))
        connection.log = execution.log
        try:
            with execution.stoppable(self._cancel):
                if execution.marker and statements:
                    return self._run_once(statements, execution.marker, execution)
                if execution.before_commit and _fits_our_transaction(statements):
                    with self._transaction("BEGIN"):
                        return self._run_all(statements, execution, owns_transaction=True)
                result = self._run_all(statements, execution, owns_transaction=False)
        except Refused as error:
            if execution.cancelled and error.sqlstate == _CANCELLED:
                raise Cancelled("PostgreSQL stopped the statement.") from None
            execution.log(error.context)
            raise
        finally:
            connection.log = None
        if execution.ends_session and self._in_transaction() and connection.value(_HAS_WRITTEN):
            raise scripts.never_committed("What its query wrote")
        return result

    def ask(self, query: str, execution: Execution) -> Result:
        with self._reading(execution):
            return asking.ask(self._connection, execution, query)

    def require_watchable(self, table: str) -> None:
        with self._reading(Execution()):
            self._connection.run(self._markers.lock_limit)
            self._connection.run(f"EXPLAIN {stamps.query_for(self._connection, table)}")

    def stamp(self, table: str, execution: Execution) -> str:
        with self._reading(execution):
            answer = self._connection.run(stamps.query_for(self._connection, table))
            return rows.text_of(answer.get_value(0, 0))

    @contextmanager
    def _reading(self, execution: Execution) -> Iterator[None]:
        self._prepare(())
        self._has_state = True  # A function may take a lock that outlasts the transaction.
        with execution.stoppable(self._cancel), self._transaction("BEGIN READ ONLY"):
            yield

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[None]:
        """Rolls back whatever has not been committed by its end."""
        try:
            try:
                self._connection.run(f"{begin}; {self._markers.idle_limit}")
            except UnknownOutcome as error:
                raise Unreachable(str(error)) from None
            yield
        finally:
            self._roll_back()

    def before_commit(self, execution: Execution) -> None:
        if not execution.before_commit:
            return
        self._has_state = True
        # A deferred trigger would write its rows after the checks had looked.
        self._connection.run("SET CONSTRAINTS ALL IMMEDIATE")
        execution.before_commit(partial(asking.ask, self._connection, execution))
        if self._connection.has_failed:  # COMMIT would roll back, and answer that all is well.
            raise StatementFailed("The transaction was rolled back, because a check broke it.")

    @contextmanager
    def lent(self, execution: Execution, query: str = "") -> Iterator[Connection]:
        """The connection, for a load's own statements. What they leave open is rolled back."""
        statements = _statements(query)
        self._prepare(statements)
        self._has_state = self._has_state or not all(map(traits.leaves_no_state, statements))
        self._connection.log = execution.log
        try:
            with execution.stoppable(self._cancel):
                yield self._connection
        except Refused as error:
            if execution.cancelled and error.sqlstate == _CANCELLED:
                raise Cancelled("PostgreSQL stopped the statement.") from None
            raise
        finally:
            self._connection.log = None
            self._roll_back()

    def _prepare(self, script: Sequence[Statement]) -> None:
        """Make sure of the connection while nothing has been sent yet."""
        previous = self._connection
        self._connection = self._pool.revive(previous)
        if self._connection is not previous and self._has_state:
            self._has_state = False
            raise Unreachable(
                "The connection broke, and its settings and temporary tables with it."
            )
        if self._connection.is_idle:
            self._shares_backends = self._pool.shares_backends(self._connection)
        if self._shares_backends:
            self._refuse_session_state(script)
        if self._role and not self._has_state:
            try:
                self._connection.value(f"SET ROLE {self._role}")
            except Refused as error:
                raise Denied(f"Cannot act as the PostgreSQL role {self._role}: {error}") from None
            except UnknownOutcome as error:
                raise Unreachable(str(error)) from None
            self._has_state = True

    def _refuse_session_state(self, script: Sequence[Statement]) -> None:
        """It would be missing from our next statement, and be there for somebody else's."""
        if self._role:
            raise Denied(
                f"{_SHARED} so statements would not run as {self._role}. {_POOL_BY_SESSION}, "
                "or remove `run_as_owner`."
            )
        for number, statement in enumerate(script, 1):
            if traits.sets_session_state(statement):
                raise StatementFailed(
                    f"{_SHARED} so what statement {number} sets would reach other clients, and "
                    f"not this script. {_POOL_BY_SESSION}, or keep it within a transaction, as "
                    "SET LOCAL and ON COMMIT DROP do."
                )

    def _run_once(self, script: Sequence[Statement], marker: str, execution: Execution) -> Result:
        if all(map(traits.only_reads, script)):
            try:
                return self._run_read_only(script, execution)
            except Refused as error:
                if error.sqlstate != READ_ONLY:  # Else it writes after all, say through a view.
                    raise
        try:
            if not self._markers.begin(self._connection, marker, self._role):
                return ALREADY_COMMITTED
            # `run_in_order` checks the lease only now, when a rescuer would wait for our marker.
            return self._run_all(script, execution, owns_transaction=True)
        finally:
            self._roll_back()

    def _run_read_only(self, script: Sequence[Statement], execution: Execution) -> Result:
        def run(statement: Statement, is_last: bool) -> Result:
            return self._query(statement, execution, is_last, may_abandon=True)

        try:
            self._connection.run(f"BEGIN READ ONLY; {self._markers.idle_limit}")
            return scripts.run_in_order(script, execution, run)
        finally:
            self._roll_back()

    def _run_all(
        self, script: Sequence[Statement], execution: Execution, *, owns_transaction: bool
    ) -> Result:
        connection = self._connection

        def run(statement: Statement, is_last: bool) -> Result:
            if connection.has_failed and statement.boundary is Boundary.COMMIT:
                self._roll_back()  # PostgreSQL would do the same, and answer that all is well.
                raise StatementFailed(
                    "The transaction was rolled back, because one of its statements failed."
                )
            commits = owns_transaction and is_last
            if is_last and execution.before_commit and is_own_transaction(script):
                self.before_commit(execution)
            if traits.returns_no_rows(statement):
                commits_at_once = commits and not execution.before_commit
                sql = f"{statement.text}\n;COMMIT" if commits_at_once else statement.text
                self._identify(sql, execution)
                # `run` is cheaper, but would give only the answer to the COMMIT.
                answers = connection.stream(sql) if commits_at_once else [connection.run(sql)]
                deque(rows.noting_written(answers, execution.note_rows), maxlen=0)
                result = _NOTHING
            else:
                may_abandon = connection.is_idle and traits.only_reads(statement)
                result = self._query(statement, execution, is_last, may_abandon=may_abandon)
            if commits and not connection.is_idle:
                self.before_commit(execution)
                connection.run("COMMIT")
            return result

        return self._run_in_order(script, execution, run)

    def _run_in_order(self, script: Sequence[Statement], execution: Execution, run: Run) -> Result:
        return scripts.run_in_order(script, execution, run, self._in_transaction)

    def _in_transaction(self) -> bool:
        return not self._connection.is_idle

    def _query(
        self, statement: Statement, execution: Execution, is_last: bool, *, may_abandon: bool
    ) -> Result:
        self._identify(statement.text, execution)
        chunks = self._connection.stream(statement.text)
        if not statement.is_query:
            chunks = rows.noting_written(chunks, execution.note_rows)
        result = _NOTHING
        if is_last and (first := next(chunks)).nfields:
            result = collect(rows.columns(first), rows.values(chain([first], chunks)), execution)
        abandons = result.truncated and may_abandon
        if abandons:
            self._cancel()
        try:
            deque(chunks, maxlen=0)
        except Refused as error:
            if not (abandons and error.sqlstate == _CANCELLED):
                raise
        return result

    def _identify(self, sql: str, execution: Execution) -> None:
        if (backend := self._connection.backend_id) and not self._shares_backends:
            execution.query_id = f"{backend}-{_fingerprint(sql)}"

    def _cancel(self) -> None:
        self._was_cancelled = True
        self._connection.cancel()

    def _roll_back(self) -> None:
        if self._connection.is_open and not self._connection.is_idle:
            try:
                self._connection.value("ROLLBACK")
            except (Refused, UnknownOutcome):
                self._connection.sever()

    def check(self, script: str) -> None:
        statements = _statements(script)
        scripts.require_commit(statements)
        self._prepare(statements)
        if not self._connection.is_idle:  # An error would spoil the user's transaction.
            return
        names_are_known = True
        for statement in statements:
            try:
                self._connection.parse_apart(statement.text, self._markers.lock_limit)
            except UnknownOutcome as error:
                raise Unreachable(str(error)) from None
            except Refused as error:
                counts = names_are_known and error.sqlstate not in _NOT_THE_STATEMENTS_FAULT
                if counts or error.sqlstate == _SYNTAX_ERROR:
                    raise
            finally:
                self._roll_back()
            # Later statements may use what this one creates or sets.
            names_are_known = names_are_known and traits.changes_no_names(statement)

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        connection = self._connection
        # A cancel request that is still on its way would hit the next user's statement.
        if self._was_cancelled or not connection.is_idle:
            connection.close()
            return
        if self._has_state:
            with suppress(Refused, UnknownOutcome):
                connection.value("DISCARD ALL")
                self._has_state = False
        if self._has_state:
            connection.close()
        else:
            self._pool.give_back(connection)


def _fits_our_transaction(script: Sequence[Statement]) -> bool:
    return bool(script) and all(map(traits.fits_our_transaction, script))


def _statements(script: str) -> list[Statement]:
    statements = scripts.statements(script, Quoting.POSTGRES)
    if any(map(traits.copies_through_client, statements)):
        raise StatementFailed(
            "COPY has no STDIN or STDOUT here. Name a file on the server, or use INSERT or SELECT."
        )
    return statements
