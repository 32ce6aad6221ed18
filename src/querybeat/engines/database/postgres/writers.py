"""PostgreSQL's open transactions, any of which may yet commit a row below a watermark.

Every transaction holds a lock on its own virtual id from its start, before it has written or
even read. Any user may see those locks.
"""

import re
import time

from querybeat.engines.database.postgres.connection import Connection
from querybeat.engines.database.postgres.rows import text_of
from querybeat.engines.database.postgres.session import PostgresSession
from querybeat.engines.execution import Execution
from querybeat.engines.loading.protocol import Writer
from querybeat.engines.loading.types import Kind, ValueType

READER = "querybeat (reads only)"

# Autovacuum has no user. `xact_start` is NULL for another user's session.
_OPEN = f"""
    SELECT a.pid, l.virtualxid, a.usename, a.application_name,
           to_char(a.xact_start AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS')
    FROM pg_locks l JOIN pg_stat_activity a ON a.pid = l.pid
    WHERE l.locktype = 'virtualxid' AND l.mode = 'ExclusiveLock' AND l.granted
      AND a.datname = current_database() AND a.usesysid IS NOT NULL AND a.pid <> pg_backend_pid()
      AND a.application_name NOT IN ('{READER}', 'pg_dump')
    ORDER BY a.xact_start, a.pid
"""
_PREPARED = "SELECT transaction, gid FROM pg_prepared_xacts WHERE database = current_database()"
_IS_REPLICA = "SELECT 1 WHERE pg_is_in_recovery()"
_ORIGIN = """
    SELECT c.relkind IN ('r', 'p'), pg_get_expr(d.adbin, d.adrelid), a.atttypid::regtype,
           s.seqcache, s.seqincrement > 0 AND NOT s.seqcycle,
           extract(timezone FROM now()) = extract(timezone FROM now() + interval '6 months')
    FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid
    LEFT JOIN pg_attrdef d ON (d.adrelid, d.adnum) = (a.attrelid, a.attnum)
    LEFT JOIN pg_sequence s ON s.seqrelid IN (
        SELECT refobjid FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = d.oid
        UNION SELECT objid FROM pg_depend
        WHERE deptype = 'i' AND (refobjid, refobjsubid) = (a.attrelid, a.attnum)
    )
    WHERE a.attrelid = {table} AND a.attnum = {column}
"""
_CLOCK = re.compile(
    r"(now|(clock|statement|transaction)_timestamp)\(\)"
    r"|(CURRENT_TIMESTAMP|CURRENT_DATE|LOCALTIMESTAMP)(\(\d\))?"
)
_CLOCK_IN_UTC = re.compile(r"(?=.*'utc')(?=.*(now\(\)|CURRENT_TIMESTAMP))[^+-]*", re.IGNORECASE)
# A transaction reads the clock a moment before it takes its lock.
_MOMENT_SECONDS = 0.05


class Writers:
    def __init__(self, session: PostgresSession) -> None:
        self._session = session

    def writers(self) -> list[Writer] | None:
        with self._session.lent(Execution()) as connection:
            if connection.value(_IS_REPLICA):
                return None
            # In this order, one that is prepared meanwhile is in at least one of the lists.
            running = [_running(*row) for row in connection.table(_OPEN)]
            prepared = [
                Writer(f"prepared {number}", f"the prepared transaction '{name}'", is_prepared=True)
                for number, name in connection.table(_PREPARED)
            ]
        return running + prepared

    def outlast_ties(self, of: ValueType) -> None:
        if of.kind in (Kind.TIMESTAMP, Kind.INSTANT):
            time.sleep(10.0 ** -(of.scale or 0) + _MOMENT_SECONDS)

    def unfenced_because(self, query: str, column: str) -> str | None:
        with self._session.lent(Execution(), query) as connection:
            if connection.value(_IS_REPLICA):
                return "the source is a replica, which cannot see the primary's transactions"
            connection.run("BEGIN READ ONLY")
            origin = _origin(connection, query, column)
        if origin is None or origin[0] != "t":
            return f"{column} is not a table's own column, so its values may come in any order"
        _, default, kind, cache, rises, has_one_offset = origin
        if cache and int(cache) > 1:
            return f"the sequence of {column} has CACHE {cache}, so its values come out of order"
        if cache:
            return None if rises == "t" else f"the sequence of {column} falls or starts over"
        if _CLOCK_IN_UTC.fullmatch(default or ""):
            return None
        if not _CLOCK.fullmatch(default or ""):
            return f"the default of {column} is neither a sequence nor now()"
        if kind == "timestamp without time zone" and has_one_offset != "t":
            return f"{column} has no zone, so it goes back an hour when the clocks do"
        return None


def _running(
    pid: str | None, number: str | None, user: str | None, program: str | None, began: str | None
) -> Writer:
    facts = [f"user {user}", program and f"application {program}", began and f"since {began} UTC"]
    words = f"the transaction of process {pid} ({', '.join(filter(None, facts))})"
    return Writer(f"{pid} {number}", words)


def _origin(connection: Connection, query: str, column: str) -> list[str | None] | None:
    described = connection.describe(query)
    place = [text_of(described.fname(each)) for each in range(described.nfields)].index(column)
    sql = _ORIGIN.format(table=described.ftable(place), column=described.ftablecol(place))
    return next(iter(connection.table(sql)), None)
