"""A session through SQLAlchemy. Each has a new connection, so nothing leaks."""

import sqlite3
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import sqlalchemy as sa
from sqlalchemy.engine.default import DefaultExecutionContext
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from querybeat.engines import scripts
from querybeat.engines.asking import one_query
from querybeat.engines.database import checked, dialects, mysql
from querybeat.engines.database.errors import cannot_connect, translated
from querybeat.engines.database.stopper import Stopper
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Cancelled, StatementFailed, UnknownOutcome
from querybeat.engines.results import collect
from querybeat.errors import QuerybeatError
from querybeat.model.result import Column, Result
from querybeat.sql.names import written
from querybeat.sql.quoting import Quoting
from querybeat.sql.statements import BLOCK, Boundary, Statement

_RUN = "querybeat_run"  # An execution option: see `read_at_once`.
_PROCEDURAL = {"CALL", "EXEC", "EXECUTE", BLOCK}
_COMPILABLE = {"SELECT", "VALUES", "WITH", "INSERT", "REPLACE", "UPDATE", "DELETE"}
_COUNTED = {"INSERT", "REPLACE", "UPDATE", "DELETE", "MERGE", "LOAD"}
_TYPES = {bool: "boolean", int: "bigint", float: "double"}


def read_at_once(cursor: DBAPICursor, sql: str, context: DefaultExecutionContext) -> bool:
    """Lends the driver's cursor to a session. SQLAlchemy's own result would close it after the
    first set of rows, and only log an error that comes later."""
    run = context.execution_options.get(_RUN)
    if run:
        run(cursor, lambda: context.dialect.do_execute_no_params(cursor, sql, context))
    return bool(run)


def _switch_to_autocommit(cluster: str, connection: sa.Connection) -> bool:
    """False if the dialect has none. Here SQLAlchemy wraps no driver's error."""
    try:
        connection.execution_options(isolation_level="AUTOCOMMIT")
    except (ArgumentError, NotImplementedError):
        return False
    except (connection.dialect.loaded_dbapi.Error, SQLAlchemyError, OSError) as error:
        raise cannot_connect(cluster, error, connection.engine.url) from None
    return True


class Answer(NamedTuple):
    rows: Sequence[Sequence[Any]]
    changed: int


class GenericSession:
    def __init__(
        self, cluster: str, connect: Callable[[], sa.Connection], traits: dialects.Traits
    ) -> None:
        self._cluster = cluster
        self._traits = traits
        self.database: str | None = None  # None is the URL's.
        self._connection = connection = connect()
        self._driver = connection.connection.driver_connection
        try:
            self._autocommits = _switch_to_autocommit(cluster, connection)
        except BaseException:
            self.close()
            raise
        self._commits_each = not self._autocommits
        self._is_mysql = traits.quoting is Quoting.MYSQL
        self._mysql_name = mysql.connection_name(connection) if self._is_mysql else None
        self._stopper = Stopper(cluster, connection, connect, self._mysql_name)
        # Without parameters a driver leaves `%` alone. MySQL's read a whole result unless told.
        connection.execution_options(no_parameters=True, stream_results=self._is_mysql)

    def start_in(self, database: str | None) -> None:
        """As in an input, `default` is the URL's database. A failure closes the session."""
        if not (database and database != "default" and self._traits.current_database):
            return
        try:
            self.send(f"USE {written(database, self._traits.quoting)}", Execution())
        except BaseException:
            self.close()
            raise
        self.database = database

    def can_stop(self) -> bool:
        return self._stopper.can_stop()

    def execute(self, script: str, execution: Execution) -> Result:
        def run(statement: Statement, is_last: bool) -> Result:
            try:
                with translated(execution):
                    return self._run(statement, is_last, execution)
            except (StatementFailed, Cancelled, UnknownOutcome) as error:
                if statement.keyword in _PROCEDURAL and self._autocommits:
                    execution.log("A procedure or a block keeps what it wrote before it stopped.")
                    execution.note_committed()
                if self._stopper.has_killed and isinstance(error, UnknownOutcome):
                    raise Cancelled("The server ended the statement's connection.") from None
                raise

        statements = scripts.statements(script, self._traits.quoting)
        self._check_transactions(statements, ends_session=execution.ends_session)
        execution.query_id = self._mysql_name
        self._stopper.has_complained = False
        if execution.before_commit and self._autocommits and checked.fits(statements, self._traits):
            return checked.CheckedScript(run, self._traits, execution).run(statements)
        result = scripts.run_in_order(statements, execution, run, self._in_transaction)
        if not execution.ends_session and self._left_open_on_mysql():
            return replace(result, notices=(scripts.STILL_OPEN,))
        return result

    def ask(self, query: str, execution: Execution) -> Result:
        statement = one_query(query, self._traits.quoting)
        with translated(execution):
            if self._is_mysql:
                self._connection.exec_driver_sql("START TRANSACTION READ ONLY").close()
            return self._run(statement, True, execution)

    @property
    def driver(self) -> Any:
        """The DB-API connection."""
        return self._driver

    @property
    def dialect(self) -> sa.Dialect:
        return self._connection.dialect

    def read(self, query: str, execution: Execution, take: Callable[[DBAPICursor], None]) -> None:
        """Lend the cursor to `take`, which must fetch all its rows. The query cannot write."""
        if self._traits.read_only:
            self.send(self._traits.read_only, execution)

        def run(cursor: DBAPICursor, send: Callable[[], None]) -> None:
            stop = partial(self._stopper.stop, cursor, execution)
            with execution.stoppable(stop):
                send()
                try:
                    take(cursor)
                except (QuerybeatError, OSError):
                    stop()  # Or closing the cursor would read the rest.
                    raise

        with translated(execution):
            self._connection.exec_driver_sql(query, execution_options={_RUN: run}).close()

    def send(self, sql: str, execution: Execution, *parameters: tuple[object, ...]) -> Answer:
        """One statement of our own, once for each set of parameters. Values stay the driver's."""
        with self._own_statement(execution):
            result = self._connection.exec_driver_sql(
                sql, list(parameters) or None, execution_options={"stream_results": False}
            )
            return Answer(result.all() if result.returns_rows else (), result.rowcount)

    def ask_in_transaction(self, query: str, execution: Execution) -> Result:
        """For the checks of a transaction that `send` has opened."""

        def run(statement: Statement, is_last: bool) -> Result:
            with translated(execution):
                return self._run(statement, is_last, execution)

        return checked.CheckedScript(run, self._traits, execution).ask(query)

    def use_transactions(self) -> None:
        """From here on, only `commit` does."""
        connection = self._connection
        if self._autocommits:
            connection.rollback()
            connection.execution_options(isolation_level=connection.default_isolation_level)
        self._commits_each = False

    def perform(
        self, statement: sa.Executable, execution: Execution, rows: Sequence[Mapping[str, Any]] = ()
    ) -> Sequence[Sequence[Any]]:
        """Like `send`, for a statement that SQLAlchemy spells."""
        with self._own_statement(execution):
            options = {"no_parameters": False}
            result = self._connection.execute(statement, rows or None, execution_options=options)
            return result.all() if result.returns_rows else ()

    def reflect(self, named: sa.Table) -> sa.Table | None:
        """The database's table of that name, with its columns."""
        with translated(Execution()), suppress(sa.exc.NoSuchTableError):
            sa.inspect(self._connection).reflect_table(named, None, resolve_fks=False)
            return named
        return None

    def ask_in_savepoint(self, query: str, execution: Execution) -> Result:
        """For a check, whose error or write must not reach the transaction around it."""
        statement = one_query(query, self._traits.quoting)
        with translated(execution), closing(self._connection.begin_nested()):
            return self._run(statement, True, execution)

    def commit(self) -> None:
        with translated(Execution()):
            self._connection.commit()

    def roll_back(self) -> None:
        with translated(Execution()):
            self._connection.rollback()

    @contextmanager
    def _own_statement(self, execution: Execution) -> Iterator[None]:
        if execution.cancelled:
            raise Cancelled("The load was cancelled.")
        stop = partial(self._stopper.stop, None, execution)
        with translated(execution), execution.stoppable(stop):
            yield

    def _check_transactions(self, statements: Sequence[Statement], *, ends_session: bool) -> None:
        if not self._autocommits:
            self._refuse_transactions(statements)
        elif ends_session:
            scripts.require_commit(statements, ddl_commits=self._traits.ddl_commits)

    def _refuse_transactions(self, statements: Sequence[Statement]) -> None:
        """`_run` commits after each statement, which would end the script's own transaction."""
        for number, statement in enumerate(statements, 1):
            rolls_back = statement.keyword == "ROLLBACK" or statement.boundary is Boundary.ROLLBACK
            if statement.opens_transaction or rolls_back:
                raise StatementFailed(
                    f"Statement {number} {'rolls back' if rolls_back else 'opens'} a transaction, "
                    f"which a script cannot do on cluster '{self._cluster}': its SQLAlchemy "
                    "dialect has no AUTOCOMMIT, so each statement commits by itself. Remove it, "
                    "or put the transaction in a stored procedure."
                )

    def _in_transaction(self) -> bool:
        """Only SQLite tells. Elsewhere, work counts as committed."""
        return isinstance(self._driver, sqlite3.Connection) and self._driver.in_transaction

    def _left_open_on_mysql(self) -> bool:
        """Only to warn of. Its work still counts as committed, since MyISAM has no rollback."""
        return self._is_mysql and mysql.in_transaction(self._driver)

    def _run(self, statement: Statement, is_last: bool, execution: Execution) -> Result:
        result = Result()

        def run(cursor: DBAPICursor, send: Callable[[], None]) -> None:
            nonlocal result
            is_procedural = statement.keyword in _PROCEDURAL
            stop = partial(self._stopper.stop, cursor, execution, is_procedural=is_procedural)
            with execution.stoppable(stop):
                send()
                if (
                    statement.keyword in _COUNTED
                    and not cursor.description
                    and cursor.rowcount >= 0
                ):
                    execution.note_rows(cursor.rowcount)
                result = self._read(cursor, statement, is_last, execution)

        self._connection.exec_driver_sql(statement.text, execution_options={_RUN: run}).close()
        if self._commits_each:
            self._connection.commit()
        if statement.keyword == "USE" and self._traits.current_database:
            self.database = self._connection.exec_driver_sql(self._traits.current_database).scalar()
        return result

    def _read(
        self, cursor: DBAPICursor, statement: Statement, is_last: bool, execution: Execution
    ) -> Result:
        """Goes through every set of rows, and answers with the last."""
        result = Result()
        while True:
            if cursor.description:
                rows = iter(cursor.fetchone, None)
                if is_last:
                    columns = [self.column(name) for name, *_ in cursor.description]
                    result = _typed(collect(columns, rows, execution))
                if self._traits.several_results or not (result.truncated and statement.is_query):
                    deque(rows, maxlen=0)  # A lazy driver works only as far as it is read.
            if not (self._traits.several_results and cursor.nextset()):
                return result

    def column(self, name: str) -> Column:
        dialect = self._connection.dialect
        return Column(dialect.normalize_name(name) if dialect.requires_name_normalize else name)

    def check(self, script: str) -> None:
        statements = scripts.statements(script, self._traits.quoting)
        self._check_transactions(statements, ends_session=True)
        for statement in statements:
            # What follows any other statement may depend on it.
            if self._traits.quoting is not Quoting.SQLITE or statement.keyword not in _COMPILABLE:
                return
            with translated(Execution()):
                self._connection.exec_driver_sql(f"EXPLAIN {statement.text}").close()

    def close(self) -> None:
        with suppress(SQLAlchemyError):
            self._connection.close()


def _typed(result: Result) -> Result:
    """DB-API has no portable type names, so the values tell."""
    columns = []
    for index, column in enumerate(result.columns):
        kinds = {type(row[index]) for row in result.rows if row[index] is not None}
        name = _TYPES.get(kinds.pop(), "string") if len(kinds) == 1 else "string"
        columns.append(Column(column.name, name))
    return Result(columns=tuple(columns), rows=result.rows, truncated=result.truncated)
