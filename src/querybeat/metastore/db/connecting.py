"""How a connection to each kind of metastore is set up."""

import select
import sqlite3

import psycopg
import sqlalchemy
from sqlalchemy import URL, Engine, event, exc, make_url
from sqlalchemy.engine import Dialect, ExceptionContext

from querybeat.errors import Invalid, Unavailable
from querybeat.metastore.db import poolers

_OLDEST_SQLITE = (3, 35)  # The first with RETURNING.
_BUSY_SECONDS = 30
_KEPT_LOG_BYTES = 16 * 1024 * 1024  # One large result would leave the WAL that large.
_READ_ONLY = "25006"
# Not in the startup packet, which a pooler refuses. What the URL's `options` set is left alone.
_APPLY_SETTINGS = """
    SELECT set_config(name, wanted.value, false)
    FROM unnest(%s::text[], %s::text[]) AS wanted (name, value) JOIN pg_settings USING (name)
    WHERE source <> 'client'
"""


def create_engine(text: str, lease_seconds: float) -> Engine:
    """Connections are in autocommit mode; `Metastore.write` begins its own transactions."""
    try:
        url = make_url(text)
        backend = url.get_backend_name()
    except (exc.ArgumentError, ValueError):
        backend = None
    if backend in ("postgresql", "postgres"):
        if "@" in (url.host or ""):  # The rest of the password would be looked up, and printed.
            raise Invalid("The metastore's URL has two @. In a password, write it as %40.")
        return _postgres(url.set(drivername="postgresql+psycopg"), lease_seconds)
    if backend == "sqlite":
        # Taken as it is, since a URL parser would misread `?` and `%` in a folder's name.
        return _sqlite(text.partition(":///")[2])
    raise Invalid("metastore must be postgresql://user@host/db or sqlite:///FILE.")


def _postgres(url: URL, lease_seconds: float) -> Engine:
    lease_ms = int(lease_seconds * 1000)
    settings = {
        # A frozen node must lose its locks, and a waiting one give up, within a lease.
        "idle_in_transaction_session_timeout": lease_ms // 2,
        "lock_timeout": lease_ms // 4,
        # The queue's tables grow a thousandfold between two ANALYZEs, which misleads the planner.
        "enable_seqscan": "off",
        "enable_bitmapscan": "off",
        "enable_hashjoin": "off",
        "enable_mergejoin": "off",
        "jit": "off",
    }
    defaults = {
        "application_name": "querybeat",
        "client_encoding": "utf8",  # From a SQL_ASCII database, text would come as bytes.
        "connect_timeout": "5",
        "tcp_user_timeout": str(max(lease_ms, 10_000)),
        "keepalives_idle": "10",
        "target_session_attrs": "read-write",
    }
    engine = sqlalchemy.create_engine(
        url.set(query={**defaults, **url.query}),
        isolation_level="AUTOCOMMIT",
        pool_size=8,
        max_overflow=24,
        pool_use_lifo=True,
        hide_parameters=True,
    )

    pool_mode = poolers.PoolMode(lambda: connect_directly(engine))

    @event.listens_for(engine, "connect")
    def prepare(connection: psycopg.Connection, _record: object) -> None:
        _require_own_backend(connection, pool_mode)
        connection.execute(_APPLY_SETTINGS, [list(settings), list(map(str, settings.values()))])

    @event.listens_for(engine, "do_connect")
    def use_latest_password(
        dialect: Dialect, _record: object, _arguments: object, parameters: dict[str, object]
    ) -> None:
        parameters["password"] = dialect.create_connect_args(engine.url)[1].get("password")

    @event.listens_for(engine, "handle_error")
    def drop_if_read_only(context: ExceptionContext) -> None:
        """After a failover, the same address leads new connections to the writable server."""
        if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
            context.is_disconnect = True

    @event.listens_for(engine, "checkout")
    def refuse_if_ended(connection: psycopg.Connection, *_: object) -> None:
        """A server speaks on an idle connection only to end it. This costs no round trip."""
        poller = select.poll()
        poller.register(connection.fileno(), select.POLLIN)
        if poller.poll(0):
            raise exc.InvalidatePoolError

    return engine


def change_password(engine: Engine, text: str) -> None:
    """For the connections that are opened from now on, if the server takes it."""
    url = engine.url._replace(password=make_url(text).password)
    try:
        psycopg.connect(**engine.dialect.create_connect_args(url)[1]).close()
    except psycopg.Error as error:
        cause = cause_of(error)
        raise Invalid(f"The metastore does not take its new password: {cause}") from None
    engine.url = url


def cause_of(error: Exception) -> str:
    """The driver's first line, without the statement and its parameters."""
    return str(getattr(error, "orig", error)).strip().partition("\n")[0]


def connect_directly(engine: Engine) -> psycopg.Connection:
    """A PostgreSQL connection outside the engine's pool, and without its settings."""
    _, parameters = engine.dialect.create_connect_args(engine.url)
    return psycopg.connect(**parameters, autocommit=True)


def _require_own_backend(connection: psycopg.Connection, pool_mode: poolers.PoolMode) -> None:
    def ask(sql: str) -> object:
        cursor = connection.execute(sql, prepare=False)
        return cursor.fetchall()[0][0] if cursor.description else None

    if poolers.is_pooled(connection, ask(poolers.BACKEND_PID)) and pool_mode.shares_backends(ask):
        connection.close()
        raise Unavailable(
            "The metastore is behind a pooler in transaction or statement mode, where a node's "
            "timeouts would not hold. Set pool_mode = session for it, or connect directly."
        )


def _sqlite(path: str) -> Engine:
    if not path:
        raise Invalid("metastore needs a file, as in sqlite:///metastore.sqlite.")
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise Invalid(
            f"SQLite {sqlite3.sqlite_version} is too old. Use a Python with 3.35 or later."
        )
    engine = sqlalchemy.create_engine(
        URL.create("sqlite", database=path),
        isolation_level="AUTOCOMMIT",
        connect_args={"timeout": _BUSY_SECONDS},
        pool_size=8,
        max_overflow=-1,
        pool_use_lifo=True,
        hide_parameters=True,
    )

    @event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _record: object) -> None:
        if connection.execute("PRAGMA page_count").fetchone() == (0,):
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")  # Only a new file can get it.
        connection.execute("PRAGMA journal_mode = WAL")
        connection.execute(f"PRAGMA journal_size_limit = {_KEPT_LOG_BYTES}")
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute("PRAGMA cache_size = -16000")

    return engine
