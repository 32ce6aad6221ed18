"""A PostgreSQL cluster."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import datetime

from sqlalchemy import URL

from querybeat.engines import probes, scripts, zones
from querybeat.engines.database.postgres import traits
from querybeat.engines.database.postgres.connection import BACKEND_ID, literal
from querybeat.engines.database.postgres.markers import Markers
from querybeat.engines.database.postgres.pool import Pool
from querybeat.engines.database.postgres.sandbox import PostgresSandbox, require_undoable
from querybeat.engines.database.postgres.session import FINGERPRINT, PostgresSession
from querybeat.engines.database.postgres.source import PostgresSource
from querybeat.engines.database.postgres.target import PostgresTarget, end_load_of
from querybeat.engines.protocol import EngineSetup, SessionOptions
from querybeat.engines.sandbox import Task
from querybeat.errors import Denied, Invalid
from querybeat.model.identity import Identity
from querybeat.sql.quoting import Quoting

_NAME_BYTES = 63


class PostgresEngine:
    has_use = False
    shows_writers = True
    quoting = Quoting.POSTGRES
    zone_sql = zones.POSTGRES

    def __init__(self, setup: EngineSetup, url: URL) -> None:
        self._pool = Pool(setup.name, url, setup.workers)
        self._markers = Markers(setup.lease_seconds)
        self._run_as_owner = setup.cluster.run_as_owner

    def connect(self, options: SessionOptions) -> PostgresSession:
        return PostgresSession(self._pool, self._markers, self._role_of(options))

    def open_source(self, options: SessionOptions) -> PostgresSource:
        return PostgresSource(self.connect(options))

    def open_target(self, options: SessionOptions) -> PostgresTarget:
        return PostgresTarget(self.connect(options), self._markers, self._role_of(options))

    def sandbox(self, tasks: Sequence[Task]) -> PostgresSandbox:
        require_undoable(tasks)
        return PostgresSandbox(self._pool, self._markers, self._role_of(tasks[0].options))

    def _role_of(self, options: SessionOptions) -> str | None:
        return _role(options.identity.user) if self._run_as_owner else None

    def ping(self) -> None:
        with self._pool.borrowed() as connection:
            connection.value("SELECT 1")

    def has_partitions(
        self, identity: Identity, database: str, table: str, specs: Sequence[Mapping[str, str]]
    ) -> list[bool]:
        source = _name(table) if database == "default" else f"{_name(database)}.{_name(table)}"
        conditions = [
            [f"{_name(column)} = {literal(value)}" for column, value in spec.items()]
            for spec in specs
        ]
        with closing(self.connect(SessionOptions(identity=identity))) as session:
            return probes.rows_exist(session, source, conditions)

    def cancel_orphan(self, query_id: str) -> bool:
        """Ends the backend: a cancel does not reach one that is idle or blocked on a write."""
        with self._pool.borrowed() as connection:
            connection.value(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE state <> 'idle' "
                f"AND {BACKEND_ID} || '-' || {FINGERPRINT} = {literal(query_id)}"
            )
        return True

    def covers(self, script: str, options: SessionOptions) -> bool:
        try:
            return all(map(traits.fits_our_transaction, scripts.statements(script, self.quoting)))
        except Invalid:
            return False

    def has_marker(self, marker: str) -> bool:
        with self._pool.borrowed() as connection:
            end_load_of(connection, marker)
            return self._markers.exists(connection, marker)

    def prune_markers(self, before: datetime) -> int:
        with self._pool.borrowed() as connection:
            return self._markers.prune(connection, before)

    def close(self) -> None:
        self._pool.close()


def _role(user: str) -> str:
    # To PostgreSQL "none" is the account that logged in, and a long name is its first 63 bytes.
    if user == "none" or len(user.encode()) > _NAME_BYTES:
        raise Denied(f"'{user}' cannot be the name of a PostgreSQL role.")
    return probes.standard_name(user)


def _name(name: str) -> str:
    """As in PostgreSQL's own SQL, case counts only within double quotes."""
    is_quoted = name.startswith('"') and name.endswith('"')
    return probes.standard_name(name[1:-1] if is_quoted else name.lower())
