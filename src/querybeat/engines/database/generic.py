"""A database reached through SQLAlchemy. Each session has a new connection, so nothing leaks."""

import re
import sqlite3
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError, NoSuchModuleError, SQLAlchemyError

from querybeat.engines import scripts, urls
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import (
    Cancelled,
    EngineSetup,
    MissingTable,
    SessionOptions,
    StatementFailed,
    UnknownOutcome,
    Unreachable,
)
from querybeat.engines.results import collect
from querybeat.errors import Invalid
from querybeat.model.identity import Identity
from querybeat.model.result import Column, Result
from querybeat.sql.quoting import Quoting
from querybeat.sql.statements import Statement

_MYSQL = {"mysql", "mariadb"}
_DDL_COMMITS = {*_MYSQL, "oracle", "snowflake"}
_COMPILABLE = {"SELECT", "VALUES", "WITH", "INSERT", "REPLACE", "UPDATE", "DELETE"}
_MISSING = re.compile(r"no such table|(table|relation) .* does(n't| not) exist|object name", re.I)
_PACKAGES = {"MySQLdb": "mysqlclient", "mysql": "mysql-connector-python"}
# psycopg's plain `cancel` holds up every thread of the node until the server answers.
_WAYS_TO_STOP = ("interrupt", "cancel_safe", "cancel")
_TYPES = {bool: "boolean", int: "bigint", float: "double"}


class GenericEngine:
    def __init__(self, setup: EngineSetup, url: sa.URL) -> None:
        if setup.cluster.run_as_owner:
            raise Invalid(
                f"{url.drivername}:// has no way to act as another user, so remove "
                "`run_as_owner`. PostgreSQL, HiveServer2 and Trino have one."
            )
        self._name = setup.name
        self._engine = _create_engine(url)
        self.quoting = Quoting.HIVE if url.get_backend_name() in _MYSQL else Quoting.STANDARD

    def connect(self, options: SessionOptions) -> "GenericSession":
        return GenericSession(self._connect(), self.quoting)

    def _connect(self) -> sa.Connection:
        try:
            return self._engine.connect()
        except (SQLAlchemyError, OSError, TypeError) as error:  # TypeError: an unknown option.
            cause = urls.without_secrets(getattr(error, "orig", error), self._engine.url)
            raise Unreachable(f"Cannot connect to cluster '{self._name}': {cause}") from None

    def ping(self) -> None:
        self._connect().close()

    def has_partitions(
        self, identity: Identity, database: str, table: str, specs: Sequence[Mapping[str, str]]
    ) -> list[bool]:
        def query(spec: Mapping[str, str]) -> sa.Select[Any]:
            # With a bare column name, SQLite would take an unknown one for a string.
            columns = [sa.column(name, sa.types.NullType()) for name in spec]
            source = sa.table(table, *columns, schema=None if database == "default" else database)
            terms = [source.c[name] == value for name, value in spec.items()]
            return sa.select(sa.literal_column("1")).select_from(source).where(*terms).limit(1)

        try:
            with closing(self._connect()) as connection, _translated(Execution()):
                return [connection.execute(query(spec)).first() is not None for spec in specs]
        except UnknownOutcome as error:
            raise Unreachable(str(error)) from None

    def cancel_orphan(self, query_id: str) -> bool:
        return False

    def close(self) -> None:
        self._engine.dispose()


def _create_engine(url: sa.URL) -> sa.Engine:
    if url.get_backend_name() in _MYSQL and "connect_timeout" not in url.query:
        url = url.update_query_dict({"connect_timeout": str(urls.CONNECT_SECONDS)})
    try:
        if url.get_dialect().is_async:
            raise Invalid(f"{url.drivername}:// is an asyncio driver. Name a blocking one.")
        engine = sa.create_engine(url, poolclass=sa.NullPool)
    except NoSuchModuleError:
        raise Invalid(
            f"nothing serves {url.drivername}://. Use duckdb, hive, trino, presto or postgresql, "
            "or install the SQLAlchemy dialect or the Querybeat plug-in for that scheme."
        ) from None
    except ImportError as error:
        package = _PACKAGES.get(error.name or "", error.name)
        raise Invalid(
            f"the driver for {url.drivername}:// is missing. Run: pip install {package}"
        ) from None
    except (SQLAlchemyError, ValueError) as error:
        raise Invalid(urls.without_secrets(error, url)) from None
    if engine.name == "sqlite":
        sa.event.listen(engine, "connect", lambda raw, _: raw.set_authorizer(_only_its_own_file))
    return engine


def _only_its_own_file(action: int, file: str | None, *_: object) -> int:
    """SQLite runs inside the node, where ATTACH could open the metastore."""
    attaches = action == sqlite3.SQLITE_ATTACH and file not in ("", ":memory:")
    return sqlite3.SQLITE_DENY if attaches else sqlite3.SQLITE_OK


class GenericSession:
    database = None

    def __init__(self, connection: sa.Connection, quoting: Quoting) -> None:
        self._connection = connection
        self._quoting = quoting
        self._dialect = connection.dialect.name
        self._driver = connection.connection.driver_connection
        self._autocommits = False
        with suppress(SQLAlchemyError, NotImplementedError):
            connection.execution_options(isolation_level="AUTOCOMMIT")
            self._autocommits = True
        # Without parameters a driver leaves `%` alone. MySQL's read a whole result unless told.
        connection.execution_options(no_parameters=True, stream_results=self._dialect in _MYSQL)

    def execute(self, script: str, execution: Execution) -> Result:
        def run(statement: Statement, is_last: bool) -> Result:
            with _translated(execution), execution.stoppable(self._interrupt):
                return self._run(statement, is_last, execution)

        statements = scripts.statements(script, self._quoting)
        if execution.ends_session:
            self._require_commit(statements)
        return scripts.run_in_order(statements, execution, run, self._in_transaction)

    def _require_commit(self, statements: Sequence[Statement]) -> None:
        if self._autocommits:  # Else `_run` commits after each statement.
            scripts.require_commit(statements, ddl_commits=self._dialect in _DDL_COMMITS)

    def _in_transaction(self) -> bool:
        """Only SQLite tells. Elsewhere, work counts as committed."""
        return isinstance(self._driver, sqlite3.Connection) and self._driver.in_transaction

    def _run(self, statement: Statement, is_last: bool, execution: Execution) -> Result:
        result = Result()
        with self._connection.exec_driver_sql(statement.text) as cursor:
            if cursor.returns_rows:
                if is_last:
                    result = _typed(collect([*map(Column, cursor.keys())], cursor, execution))
                if not (result.truncated and statement.is_query):
                    deque(cursor, maxlen=0)  # A lazy driver works only as far as it is read.
        if not self._autocommits:
            self._connection.commit()
        return result

    def _interrupt(self) -> None:
        ways = (getattr(self._driver, name, None) for name in _WAYS_TO_STOP)
        if stop := next(filter(None, ways), None):
            with suppress(self._connection.dialect.loaded_dbapi.Error):
                stop()

    def check(self, script: str) -> None:
        statements = scripts.statements(script, self._quoting)
        self._require_commit(statements)
        for statement in statements:
            # What follows any other statement may depend on it.
            if self._dialect != "sqlite" or statement.keyword not in _COMPILABLE:
                return
            with _translated(Execution()):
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


@contextmanager
def _translated(execution: Execution) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        cause = str(error.orig).strip()
        if error.connection_invalidated:
            raise UnknownOutcome(f"The connection broke before the answer came: {cause}") from None
        if execution.cancelled:
            raise Cancelled(cause) from None
        raise (MissingTable if _MISSING.search(cause) else StatementFailed)(cause) from None
    except sa.exc.PendingRollbackError:
        raise Unreachable("The connection to the cluster broke earlier. Connect again.") from None
