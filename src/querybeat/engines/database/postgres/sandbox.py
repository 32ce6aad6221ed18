"""PostgreSQL's sandbox: one transaction for all steps, and savepoints for our questions."""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import replace

from querybeat.engines import scripts
from querybeat.engines.asking import TransactionEnded
from querybeat.engines.database.checked import Run
from querybeat.engines.database.postgres import asking, traits
from querybeat.engines.database.postgres.connection import Connection, Refused
from querybeat.engines.database.postgres.markers import Markers
from querybeat.engines.database.postgres.pool import Pool
from querybeat.engines.database.postgres.session import PostgresSession
from querybeat.engines.database.postgres.source import PostgresSource
from querybeat.engines.database.postgres.target import PostgresTarget, write_rows
from querybeat.engines.execution import Execution
from querybeat.engines.loading.plan import LoadPlan
from querybeat.engines.protocol import StatementFailed, UnknownOutcome
from querybeat.engines.sandbox import (
    LOCK_SECONDS,
    SAMPLE_ROWS,
    SAMPLED_TABLES,
    Sample,
    Task,
    cannot_undo,
)
from querybeat.model.result import Result
from querybeat.sql.quoting import Quoting
from querybeat.sql.splitter import code_of
from querybeat.sql.statements import Statement

# So that the server frees the locks of a node that has died or frozen.
_LIMITS = f"""
    SET LOCAL lock_timeout = '{LOCK_SECONDS}s';
    SET LOCAL idle_in_transaction_session_timeout = '10min';
    DO $$ BEGIN PERFORM set_config('client_connection_check_interval', '1s', true);
    EXCEPTION WHEN OTHERS THEN NULL; END $$
"""
# A commit would fire the deferred constraints and triggers. Those that can be named fire for good,
# and are deferred again. The rest are only checked, under a savepoint that keeps them deferred.
_AS_AT_A_COMMIT = """
    DO $$ DECLARE names text; BEGIN
        SELECT string_agg(name, ', ') INTO names FROM (
            SELECT format('%s.%I', connamespace::regnamespace, conname) AS name FROM pg_constraint
            WHERE (connamespace, conname) IN
                    (SELECT connamespace, conname FROM pg_constraint WHERE condeferred)
                AND has_schema_privilege(connamespace, 'USAGE')
                AND NOT pg_is_other_temp_schema(connamespace)
            GROUP BY 1 HAVING bool_and(condeferred)
        ) AS deferred;
        IF names IS NOT NULL THEN
            EXECUTE format('SET CONSTRAINTS %s IMMEDIATE', names);
            EXECUTE format('SET CONSTRAINTS %s DEFERRED', names);
        END IF;
    END $$;
    SAVEPOINT querybeat_step; SET CONSTRAINTS ALL IMMEDIATE;
    ROLLBACK TO querybeat_step; RELEASE querybeat_step
"""
_FORGET_SESSION = "RESET ALL; RESET ROLE; CLOSE ALL; DEALLOCATE ALL; DISCARD TEMP"
# These counts also hold what earlier transactions of the connection have yet to report.
_WRITTEN = """
    SELECT format('%I.%I', schemaname, relname), n_tup_ins + n_tup_upd + n_tup_del
    FROM pg_stat_xact_user_tables
    WHERE n_tup_ins + n_tup_upd + n_tup_del > 0 AND schemaname NOT LIKE 'pg_temp%' ORDER BY 1
"""
_OWN_ROWS = "xmin::text = (txid_current() % 4294967296)::text"
_SAMPLE_LIMIT = "SET LOCAL statement_timeout = '2s'"
_LASTING_CALL = re.compile(
    r"""\b( setval | dblink\w* | lo_export | pg_file_\w+ | pg_(?:cancel|terminate)_backend
        | pg_stat_reset\w* | pg_reload_conf | pg_switch_wal | pg_promote | \w+_replication_slot\w*
        | pg_logical_slot_get\w* | pg_logical_emit_message | pg_backup_\w+
        | http(?:_\w+)? | query_export_to_s3 | aws_lambda\.invoke
    )"?\s*\(""",
    re.VERBOSE | re.IGNORECASE,
)
_RUNS_A_PROGRAM = re.compile(r"\b(?:FROM|TO)\s+PROGRAM\s+\S*['$]", re.IGNORECASE)
_COPIES_OUT = re.compile(r"\bCOPY\b[^;]*\bTO\s+E?'", re.IGNORECASE)
_HAS_A_BODY = re.compile(r"DO\b|CREATE\s+(?:OR\s+REPLACE\s+)?(?:FUNCTION|PROCEDURE)\b")
# Outside a transaction, the first kind fails or loses its rows, and the second does nothing.
_NEEDS_A_TRANSACTION = re.compile(
    r"LOCK\b|DECLARE\b(?!.*\bWITH\s+HOLD\b)|CREATE\b.*\bON\s+COMMIT\s+(?:DROP|DELETE)\b", re.DOTALL
)
_SETS_FOR_A_TRANSACTION = re.compile(r"SET\s+(?:LOCAL|CONSTRAINTS)\b")


def require_undoable(tasks: Sequence[Task]) -> None:
    for task in tasks:
        for number, statement in enumerate(scripts.statements(task.script, Quoting.POSTGRES), 1):
            if why := _why_it_lasts(statement):
                raise cannot_undo(task, number, statement.keyword, why)


def _why_it_lasts(statement: Statement) -> str | None:
    text = statement.text  # A body is a string, so its strings are searched too.
    if not _HAS_A_BODY.match(statement.code):
        text = code_of(text, Quoting.POSTGRES, keep_names=True)
    if call := _LASTING_CALL.search(text):
        return f"calls {call[1].lower()}(), which no rollback undoes"
    if _RUNS_A_PROGRAM.search(text) or _COPIES_OUT.search(text):
        return "runs a program or writes a file"
    if not traits.fits_our_transaction(statement):
        return "may begin or end a transaction, or cannot run within one"
    return None


class PostgresSandbox(PostgresSession):
    def __init__(self, pool: Pool, markers: Markers, role: str | None) -> None:
        super().__init__(pool, markers, role)
        self.has_begun = False
        self._commits_each = False
        self._written_before: list[list[str | None]] = []

    def next_step(self, task: Task) -> None:
        self._commits_each = task.commits_each
        if self.has_begun:
            self._prepare(())
            forget = "DISCARD TEMP" if self._shares_backends else _FORGET_SESSION
            as_owner = f"SET LOCAL ROLE {self._role}" if self._role else ""
            self._connection.run(f"{forget}; {_LIMITS}; {as_owner}")

    def execute(self, script: str, execution: Execution) -> Result:
        self._begin()
        result = super().execute(script, execution)
        if not self._commits_each:
            with self._lent_as_it_is(execution) as connection:
                connection.run(_AS_AT_A_COMMIT)
        return result

    def ask(self, query: str, execution: Execution) -> Result:
        self._begin()
        with self._lent_as_it_is(execution) as connection:
            try:
                connection.run("SET CONSTRAINTS ALL IMMEDIATE")  # As before a run's checks.
                return asking.ask(connection, execution, query)
            except Refused as error:
                if connection.has_failed and not execution.cancelled:
                    raise TransactionEnded(str(error)) from None
                raise

    def load(self, plan: LoadPlan, execution: Execution) -> Result:
        rows = plan.fitted(execution)
        self._begin()
        with self._lent_as_it_is(execution) as connection:
            target = PostgresTarget(self, self._markers, self._role)
            target.prepare(connection, replace(plan, watermark=None))
            execution.note_rows(write_rows(connection, plan, rows, execution))
            connection.run(_AS_AT_A_COMMIT)
        return Result()

    def source(self) -> PostgresSource:
        return PostgresSource(self)

    def target(self) -> PostgresTarget:
        return _Target(self, self._markers, self._role)

    def samples(self, execution: Execution) -> list[Sample]:
        if not self.has_begun:
            return []
        with self.lent(execution) as connection:
            written = [row for row in connection.table(_WRITTEN) if row not in self._written_before]
        found = (self._sample(str(table), execution) for table, _ in written[:SAMPLED_TABLES])
        return [sample for sample in found if sample]

    @contextmanager
    def lent(self, execution: Execution, query: str = "") -> Iterator[Connection]:
        """What the borrower does is undone, and the work before it stays."""
        if not self.has_begun:
            with super().lent(execution, query) as connection:
                yield connection
            return
        with self._lent_as_it_is(execution) as connection:
            connection.log = None  # A borrower's BEGIN draws a warning, and sets its modes.
            connection.run("SAVEPOINT querybeat_lent")
            try:
                yield connection
            finally:
                if connection.is_open:
                    connection.run("ROLLBACK TO querybeat_lent; RELEASE querybeat_lent")

    def close(self) -> None:
        """A load closes its ends, and the sandbox outlasts it."""

    def roll_back(self, execution: Execution) -> None:
        super()._roll_back()
        super().close()

    def _run_in_order(self, script: Sequence[Statement], execution: Execution, run: Run) -> Result:
        def as_if_committed(statement: Statement, is_last: bool) -> Result:
            if _NEEDS_A_TRANSACTION.match(statement.code):
                raise StatementFailed(
                    "It works only within a transaction, and a run commits each statement by "
                    "itself. Add BEGIN and COMMIT, or set `exactly_once` for the cluster."
                )
            if _SETS_FOR_A_TRANSACTION.match(statement.code):
                execution.log("Outside a transaction, SET LOCAL and SET CONSTRAINTS do nothing.")
                return Result()
            result = run(statement, is_last)
            self._connection.run(_AS_AT_A_COMMIT)
            return result

        return super()._run_in_order(
            script, execution, as_if_committed if self._commits_each else run
        )

    def _sample(self, table: str, execution: Execution) -> Sample | None:
        for condition in (_OWN_ROWS, "true"):
            query = f"SELECT * FROM {table} WHERE {condition} LIMIT {SAMPLE_ROWS}"
            with suppress(Refused), self.lent(execution) as connection:
                connection.run(_SAMPLE_LIMIT)
                rows = asking.ask(connection, execution, query)
                if rows.rows or condition != _OWN_ROWS:
                    return Sample(table, rows, is_of_written=condition == _OWN_ROWS)
        return None

    def _begin(self) -> None:
        if not self.has_begun:
            self._prepare(())
            self.has_begun = self._has_state = True
            self._connection.run(f"BEGIN; {_LIMITS}")
            self._written_before = self._connection.table(_WRITTEN)

    def _lent_as_it_is(self, execution: Execution) -> AbstractContextManager[Connection]:
        return super().lent(execution)

    def _prepare(self, script: Sequence[Statement]) -> None:
        """Once it has begun, a new connection would commit each statement."""
        if not self.has_begun:
            return super()._prepare(script)
        if not self._connection.is_open or self._connection.is_idle:
            raise UnknownOutcome("The connection to PostgreSQL broke, which rolled the work back.")
        if self._shares_backends:
            self._refuse_session_state(script)
        return None

    def _identify(self, sql: str, execution: Execution) -> None:
        """Comes just before a statement is sent. The server may split it where we did not."""
        self._prepare(())
        if ";" in sql:
            self._connection.parse(sql)  # It refuses several statements, such as a hidden COMMIT.

    def _in_transaction(self) -> bool:
        """Ours is not one that the script has left open."""
        return False

    def _roll_back(self) -> None:
        if not self.has_begun:
            super()._roll_back()


class _Target(PostgresTarget):
    _session: PostgresSandbox

    def load(self, plan: LoadPlan, execution: Execution) -> Result:
        return self._session.load(plan, execution)
