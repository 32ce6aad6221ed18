"""A database reached through SQLAlchemy."""

import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import NoSuchModuleError, SQLAlchemyError

from querybeat.engines import urls
from querybeat.engines.database import dialects, mysql
from querybeat.engines.database.errors import cannot_connect, translated
from querybeat.engines.database.session import GenericSession, read_at_once
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import (
    EngineSetup,
    SessionOptions,
    UnknownOutcome,
    Unreachable,
)
from querybeat.errors import Invalid
from querybeat.model.identity import Identity
from querybeat.sql.quoting import Quoting

_PACKAGES = {"MySQLdb": "mysqlclient", "mysql": "mysql-connector-python"}


class GenericEngine:
    def __init__(self, setup: EngineSetup, url: sa.URL) -> None:
        if setup.cluster.run_as_owner:
            raise Invalid(
                f"{url.drivername}:// has no way to act as another user, so remove "
                "`run_as_owner`. PostgreSQL, HiveServer2 and Trino have one."
            )
        self._name = setup.name
        self._engine = _create_engine(url)
        if setup.cluster.password and self._engine.driver == "pymysql":
            sa.event.listen(self._engine, "do_connect", _password_in_utf8)
        self._traits = dialects.traits_of(url.get_backend_name())
        self._can_stop: bool | None = None
        self.quoting = self._traits.quoting
        self.zone_sql = self._traits.zone_sql
        self.has_use = self._traits.current_database is not None

    def connect(self, options: SessionOptions) -> GenericSession:
        session = GenericSession(self._name, self._connect, self._traits)
        session.start_in(options.database)
        return session

    def can_stop(self) -> bool:
        if self._can_stop is None:
            with closing(GenericSession(self._name, self._connect, self._traits)) as session:
                self._can_stop = session.can_stop()
        return self._can_stop

    def _connect(self) -> sa.Connection:
        try:
            return self._engine.connect()
        except (SQLAlchemyError, OSError, TypeError) as error:  # TypeError: an unknown option.
            raise cannot_connect(self._name, error, self._engine.url) from None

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
            with closing(self._connect()) as connection, translated(Execution()):
                return [connection.execute(query(spec)).first() is not None for spec in specs]
        except UnknownOutcome as error:
            raise Unreachable(str(error)) from None

    def cancel_orphan(self, query_id: str) -> bool:
        if not (self.quoting is Quoting.MYSQL and mysql.is_lasting(query_id)):
            return False
        with closing(self._connect()) as connection, translated(Execution()):
            mysql.kill(connection, query_id, whole_connection=True)
        return True

    def close(self) -> None:
        self._engine.dispose()


def _create_engine(url: sa.URL) -> sa.Engine:
    is_mysql = dialects.traits_of(url.get_backend_name()).quoting is Quoting.MYSQL
    if is_mysql and "connect_timeout" not in url.query:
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
    sa.event.listen(engine, "do_execute_no_params", read_at_once)
    if engine.name == "sqlite":
        sa.event.listen(engine, "connect", lambda raw, _: raw.set_authorizer(_only_its_own_file))
    return engine


def _password_in_utf8(
    _dialect: object, _record: object, _args: object, given: dict[str, Any]
) -> None:
    """As MySQL's own client sends it. PyMySQL would choose Latin-1."""
    if isinstance(given["password"], str):
        given["password"] = given["password"].encode()


def _only_its_own_file(action: int, file: str | None, *_: object) -> int:
    """SQLite runs inside the node, where ATTACH could open the metastore."""
    attaches = action == sqlite3.SQLITE_ATTACH and file not in ("", ":memory:")
    return sqlite3.SQLITE_DENY if attaches else sqlite3.SQLITE_OK
