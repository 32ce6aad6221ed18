"""PostgreSQL as the target of a load."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from querybeat.engines.database.postgres import value_types
from querybeat.engines.database.postgres.connection import Connection, Refused, literal
from querybeat.engines.database.postgres.markers import Markers
from querybeat.engines.database.postgres.session import PostgresSession
from querybeat.engines.execution import Execution
from querybeat.engines.loading import watermarks
from querybeat.engines.loading.plan import LoadPlan, Misfit
from querybeat.engines.loading.protocol import TargetState
from querybeat.engines.loading.spool import NULL, Spool
from querybeat.engines.loading.types import Family, TypedColumn
from querybeat.engines.loading.watermarks import Overtaken, WatermarkMove, WatermarkTable
from querybeat.engines.probes import standard_name
from querybeat.engines.protocol import ALREADY_COMMITTED, Busy, Cancelled, StatementFailed
from querybeat.engines.scripts import sending
from querybeat.model.command import LoadMode
from querybeat.model.result import Result
from querybeat.model.table_name import TableName

# Whatever the server's default, what follows a lock must see what its last holder wrote.
_BEGIN = "BEGIN ISOLATION LEVEL READ COMMITTED"
_CREATE_WATERMARKS = f"""
    SELECT pg_advisory_xact_lock(hashtext('{watermarks.NAME}'));
    CREATE TABLE IF NOT EXISTS {watermarks.NAME} (
        schedule_uuid text, load_name text, schedule_name text NOT NULL,
        watermark text, fence text, set_by text NOT NULL, revision bigint NOT NULL,
        PRIMARY KEY (load_name, schedule_uuid)
    )
"""
# A session remembers that a name was missing until it next locks a table, as this does.
_REFRESH_CATALOG = "SELECT pg_relation_size('pg_catalog.pg_am')"
_STAGE = "pg_temp.querybeat_rows"
_PIECE_BYTES = 256 * 1024
_BAD_DATA = "22"  # A class of SQLSTATE.
_NO_PRIVILEGE = "42501"
_LOCKED = "55P03"
_NAME_BYTES = 63
_COPY_PLACE = re.compile(r"^CONTEXT: +COPY .*?, line \d+, (column .*)", re.MULTILINE)


def end_load_of(connection: Connection, marker: str) -> None:
    """No timeout frees the marker of a node that froze in the middle of its COPY."""
    connection.value(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        f"WHERE application_name = '{_application(marker)}' AND usename = session_user"
    )


def _application(marker: str) -> str:
    return f"querybeat load {hashlib.sha256(marker.encode()).hexdigest()[:16]}"


class PostgresTarget:
    family = Family.POSTGRES

    def __init__(self, session: PostgresSession, markers: Markers, role: str | None) -> None:
        self._session = session
        self._markers = markers
        self._role = role

    def look_at(self, table: TableName, mode: LoadMode, load_name: str | None) -> TargetState:
        with self._session.lent(Execution()) as connection:
            connection.run(f"BEGIN READ ONLY; {self._markers.lock_limit}")
            with _unless_locked(table):
                columns = _columns(connection, table)
            if load_name is None:
                return TargetState(columns=columns)
            with self._as_ourselves(connection):
                is_kept = _exists(connection, watermarks.NAME)
                stored = _watermarks(connection).read(load_name) if is_kept else []
            has_rows = columns is not None and _may_have_rows(connection, table)
        return TargetState(columns=columns, has_rows=has_rows, watermarks=stored)

    def new_column(self, source: TypedColumn) -> TypedColumn:
        is_plain = re.fullmatch(r"\w+", source.name) and source.type.family is not Family.POSTGRES
        name = source.name.lower() if is_plain else source.name
        if len(name.encode()) > _NAME_BYTES:
            raise StatementFailed(f"The column name '{name}' is too long. Shorten it with AS.")
        return TypedColumn(name, value_types.for_new_column(source.type))

    def adding_sql(self, table: TableName, columns: Sequence[TypedColumn]) -> str:
        added = ", ".join(f"ADD COLUMN {_definition(column)}" for column in columns)
        return f"ALTER TABLE {_sql(table)} {added}"

    def load(self, plan: LoadPlan, execution: Execution) -> Result:
        rows = plan.fitted(execution)  # First, since the server ends a transaction that idles.
        marker = execution.marker or ""
        assert marker, "A load into PostgreSQL always has one."
        with self._session.lent(execution) as connection:
            if plan.watermark:
                self._make_watermarks(connection)
            opening = f"{_BEGIN}; SET LOCAL application_name = '{_application(marker)}'"
            if not self._markers.begin(connection, marker, self._role, opening):
                return ALREADY_COMMITTED
            execution.check_lease()
            with sending(execution):
                self.prepare(connection, plan)
                written = write_rows(connection, plan, rows, execution)
                self._session.before_commit(execution)
                if execution.cancelled:
                    raise Cancelled("The load was cancelled.")
                connection.run("COMMIT")
            execution.note_rows(written)
            execution.note_committed()
        return Result()

    def move_watermark(self, table: TableName, move: WatermarkMove) -> None:
        with self._session.lent(Execution()) as connection:
            self._make_watermarks(connection)
            connection.run(f"{_BEGIN}; {self._markers.lock_limit}")
            with _unless_locked(table):
                connection.run(_lock(table))
            with self._as_ourselves(connection):
                _watermarks(connection).move(move)
            connection.run("COMMIT")

    def close(self) -> None:
        self._session.close()

    def prepare(self, connection: Connection, plan: LoadPlan) -> None:
        if plan.mode is not LoadMode.APPEND or plan.watermark or plan.found is None:
            connection.run(_lock(plan.table))
        if _columns(connection, plan.table) != plan.found:
            raise Overtaken
        if plan.watermark:
            with self._as_ourselves(connection):
                _watermarks(connection).move(plan.watermark)
        if plan.found is None:
            _create(connection, plan)

    def _make_watermarks(self, connection: Connection) -> None:
        connection.run(_BEGIN)
        with self._as_ourselves(connection):
            if not _exists(connection, watermarks.NAME):
                connection.run(_CREATE_WATERMARKS)
        connection.run("COMMIT")

    @contextmanager
    def _as_ourselves(self, connection: Connection) -> Iterator[None]:
        """Under `run_as_owner`, our own tables belong to the account in the cluster's URL."""
        if self._role:
            connection.run("SET LOCAL ROLE NONE")
        yield
        if self._role:
            connection.run(f"SET LOCAL ROLE {self._role}")


@contextmanager
def _unless_locked(table: TableName) -> Iterator[None]:
    try:
        yield
    except Refused as error:
        if error.sqlstate != _LOCKED:
            raise
        raise Busy(f"Another transaction holds a lock on {table}.") from None


def _sql(table: TableName) -> str:
    return ".".join(standard_name(part.folded) for part in table.parts)


def _names(columns: Sequence[TypedColumn], prefix: str = "") -> str:
    return ", ".join(prefix + standard_name(column.name) for column in columns)


def _definition(column: TypedColumn) -> str:
    return f"{standard_name(column.name)} {column.type.name}"


def _lock(table: TableName) -> str:
    """It keeps out other loads, however they spell the table's schema, and no other writer."""
    name = literal(f"querybeat load {table.parts[-1].folded}")
    return f"SELECT pg_advisory_xact_lock(hashtext({name})); {_REFRESH_CATALOG}"


def _exists(connection: Connection, table: str) -> bool:
    return bool(connection.value(f"SELECT to_regclass({literal(table)})"))


def _columns(connection: Connection, table: TableName) -> list[TypedColumn] | None:
    if not _exists(connection, _sql(table)):
        return None
    return value_types.columns_of(connection, connection.describe(f"TABLE {_sql(table)}"))


def _may_have_rows(connection: Connection, table: TableName) -> bool:
    try:
        return bool(connection.table(f"SELECT 1 FROM {_sql(table)} LIMIT 1"))
    except Refused as error:
        if error.sqlstate != _NO_PRIVILEGE:
            raise
        return True


def _watermarks(connection: Connection) -> WatermarkTable:
    return WatermarkTable(watermarks.NAME, literal, connection.table)


def _create(connection: Connection, plan: LoadPlan) -> None:
    if len(plan.table.parts) > 1:
        schema = standard_name(plan.table.parts[-2].folded)
        if not connection.value(f"SELECT to_regnamespace({literal(schema)})"):
            lock = _lock(TableName(plan.table.parts[:-1]))
            connection.run(f"{lock}; CREATE SCHEMA IF NOT EXISTS {schema}")
    parts = list(map(_definition, plan.columns))
    if plan.mode is LoadMode.MERGE:
        parts.append(f"UNIQUE ({_names(plan.whole_key)})")
    connection.run(f"CREATE TABLE {_sql(plan.table)} ({', '.join(parts)})")


def write_rows(connection: Connection, plan: LoadPlan, rows: Spool, execution: Execution) -> int:
    table = _sql(plan.table)
    if plan.mode is LoadMode.OVERWRITE:
        tests = [f"{_names([each.column])} = {literal(each.value)}" for each in plan.partition]
        connection.run(f"DELETE FROM {table} WHERE {' AND '.join(tests) or 'true'}")
    columns = _names(plan.columns)
    if not plan.mode.has_key and _takes_copy(connection, table):
        return _copy(connection, f"{table} ({columns})", rows, execution)
    like = f"SELECT {columns} FROM {table} WITH NO DATA"
    connection.run(f"CREATE TEMPORARY TABLE {_STAGE} ON COMMIT DROP AS {like}")
    _copy(connection, _STAGE, rows, execution)
    insert = f"INSERT INTO {table} ({columns}) OVERRIDING SYSTEM VALUE SELECT * FROM {_STAGE} new"
    if not plan.mode.has_key:
        return connection.run(insert).command_tuples or 0
    return _merge(connection, plan, insert)


def _takes_copy(connection: Connection, table: str) -> bool:
    """COPY refuses a view and row security, and passes rules by."""
    return bool(
        connection.value(
            "SELECT 1 FROM pg_class WHERE relkind IN ('r', 'p') AND NOT relrowsecurity "
            f"AND NOT relhasrules AND oid = {literal(table)}::regclass"
        )
    )


def _merge(connection: Connection, plan: LoadPlan, insert: str) -> int:
    """It needs no unique index, which `ON CONFLICT` would."""
    table, key = _sql(plan.table), _names(plan.key)
    texts = ", ".join(f"{_names([column])}::text" for column in plan.key)
    bad = f"SELECT {texts} FROM {_STAGE} GROUP BY {key} HAVING count(*) > 1 OR num_nulls({key}) > 0"
    for values in connection.table(f"ANALYZE {_STAGE}; {bad} LIMIT 1"):
        raise plan.bad_key(values)
    same = f"({_names(plan.whole_key, 'old.')}) = ({_names(plan.whole_key, 'new.')})"
    updated = 0
    if others := [column for column in plan.columns if column not in plan.whole_key]:
        changes = f"({_names(others)}) = ROW({_names(others, 'new.')})"
        update = f"UPDATE {table} old SET {changes} FROM {_STAGE} new WHERE {same}"
        updated = connection.run(update).command_tuples or 0
    if plan.mode is LoadMode.UPDATE:
        return updated
    added = connection.run(f"{insert} WHERE NOT EXISTS (SELECT FROM {table} old WHERE {same})")
    return updated + (added.command_tuples or 0)


def _copy(connection: Connection, table: str, rows: Spool, execution: Execution) -> int:
    def pieces() -> Iterator[bytes]:
        with rows.path.open("rb") as file:
            while piece := file.read(_PIECE_BYTES):
                if execution.cancelled:
                    raise Cancelled("The load was cancelled.")
                yield piece

    try:
        return connection.copy_in(
            f"COPY {table} FROM STDIN (FORMAT csv, HEADER, NULL '{NULL}')", pieces()
        )
    except Refused as error:
        if not error.sqlstate.startswith(_BAD_DATA):
            raise
        place = _COPY_PLACE.search(error.context)
        where = f" in {place[1]}" if place else ""
        raise Misfit(f"PostgreSQL refused a value{where}: {error}") from None
