"""The table `querybeat_markers`: a row for each step that committed."""

from datetime import datetime

from querybeat.engines.database.postgres.connection import Connection, Refused, literal
from querybeat.engines.protocol import StatementFailed, UnknownOutcome, Unreachable

_FIND = """
    SELECT relnamespace::regnamespace || '.querybeat_markers'
    FROM pg_class WHERE oid = to_regclass('querybeat_markers')
"""
# IF NOT EXISTS alone does not keep two nodes apart.
_CREATE = """
    SELECT pg_advisory_xact_lock(hashtext('querybeat_markers'));
    CREATE TABLE IF NOT EXISTS querybeat_markers (
        marker text COLLATE "C" PRIMARY KEY,
        created_at timestamptz NOT NULL DEFAULT now()
    )
"""
_DUPLICATE = "23505"
_NO_TABLE = "42P01"
_CONTENDED = {"55P03", "40001", "40P01", "57014"}
_LONGEST_LOCK_WAIT_SECONDS = 5
_PRUNE_SECONDS = 600


class Markers:
    def __init__(self, lease_seconds: float) -> None:
        lock_ms = int(min(lease_seconds, _LONGEST_LOCK_WAIT_SECONDS) * 1000)
        self.lock_limit = f"SET LOCAL lock_timeout = {lock_ms}"
        # The server ends a frozen node's transaction before that node's lease runs out.
        idle_ms = int(lease_seconds * 1000 / 2)
        self.idle_limit = f"SET LOCAL idle_in_transaction_session_timeout = {idle_ms}"
        self._table: str | None = None  # With its schema, since a script may set `search_path`.

    def begin(
        self, connection: Connection, marker: str, role: str | None, opening: str = "BEGIN"
    ) -> bool:
        """Open a transaction that holds the marker. False if an earlier attempt committed it."""
        try:
            try:
                self._begin(connection, marker, role, opening)
            except Refused as error:
                if error.sqlstate != _NO_TABLE:
                    raise
                connection.run("ROLLBACK")
                self._table = None
                self._begin(connection, marker, role, opening)
        except UnknownOutcome as error:
            raise Unreachable(str(error)) from None
        except Refused as error:
            if error.sqlstate == _DUPLICATE:
                return False
            if error.sqlstate in _CONTENDED:
                raise Unreachable(f"Another attempt still holds this step: {error}") from None
            raise StatementFailed(
                "`exactly_once` and loads need to create and write the table querybeat_markers: "
                f"{error}"
            ) from None
        return True

    def _begin(self, connection: Connection, marker: str, role: str | None, opening: str) -> None:
        as_ourselves = "SET LOCAL ROLE NONE; " if role else ""
        if not self._table:
            self._table = connection.value(as_ourselves + _FIND)
        if not self._table:
            connection.run(f"{as_ourselves}{self.lock_limit}; {_CREATE}")
            self._table = connection.value(as_ourselves + _FIND)
        as_owner = f"; SET LOCAL ROLE {role}" if role else ""
        connection.run(
            f"{opening}; {as_ourselves}{self.idle_limit}; {self.lock_limit}; "
            f"INSERT INTO {self._table} VALUES ({literal(marker)}); "
            f"SET LOCAL lock_timeout TO DEFAULT{as_owner}"
        )

    def exists(self, connection: Connection, marker: str) -> bool:
        """Tries to insert it, since a SELECT would not wait for a transaction that holds it."""
        table = connection.value(_FIND)
        if not table:
            return False
        insert = f"INSERT INTO {table} VALUES ({literal(marker)}) ON CONFLICT DO NOTHING"
        begin = f"BEGIN ISOLATION LEVEL READ COMMITTED; {self.lock_limit}"
        return connection.value(f"{begin}; {insert} RETURNING 1; ROLLBACK") is None

    def prune(self, connection: Connection, before: datetime) -> int:
        table = connection.value(_FIND)
        if not table:
            return 0
        delete = f"DELETE FROM {table} WHERE created_at < '{before.isoformat()}' RETURNING 1"
        sql = f"{self.lock_limit}; WITH pruned AS ({delete}) SELECT count(*) FROM pruned"
        return int(connection.value(sql, _PRUNE_SECONDS) or 0)
