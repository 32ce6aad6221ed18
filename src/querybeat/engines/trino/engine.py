"""A Trino or Presto cluster."""

import re
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from functools import partial

from requests import RequestException

from querybeat.engines import probes, scripts, zones
from querybeat.engines.execution import Execution
from querybeat.engines.probes import standard_name
from querybeat.engines.protocol import (
    Busy,
    EngineSetup,
    MissingTable,
    SessionOptions,
    StatementFailed,
    Unreachable,
)
from querybeat.engines.trino import query, refusals
from querybeat.engines.trino.coordinator import Coordinator
from querybeat.engines.trino.handles import Handle
from querybeat.errors import Denied, QuerybeatError, suggest
from querybeat.model.identity import Identity
from querybeat.model.result import Result
from querybeat.sql.quoting import Quoting
from querybeat.sql.statements import Statement

_VALIDATE = "EXPLAIN (TYPE VALIDATE)\n"
_LINE = re.compile(r"(?<=^line )\d+")
# A coordinator answers `SELECT 1` before it has a worker. This is a scan, as real work is.
_PING = "SELECT count(*) FROM system.runtime.tasks"


class TrinoSession:
    def __init__(self, coordinator: Coordinator, user: str, database: str | None) -> None:
        self._coordinator = coordinator
        self._request, self._state = coordinator.client(user, database)
        self._under_way: Handle | None = None

    def take_over(self, handle: Handle) -> None:
        handle.restore(self._state)
        self._under_way = handle

    def require_answer(self) -> None:
        """So that a cluster that is down is found out before any statement is sent."""
        try:
            self._request.get(self._request.get_url("/v1/info"))
        except RequestException as error:
            raise self._coordinator.unreachable(self._coordinator.cause(error)) from None
        except UnicodeError:
            raise StatementFailed("Trino takes only Latin-1 names for users and schemas.") from None

    @property
    def database(self) -> str | None:
        catalog, schema = self._state.catalog, self._state.schema
        return f"{catalog}.{schema}" if catalog and schema else None

    def execute(self, script: str, execution: Execution) -> Result:
        def run(statement: Statement, is_last: bool) -> Result:
            send = partial(self._run, statement, execution, wants_rows=is_last)
            return refusals.until_accepted(send, execution, self._coordinator.patience)

        statements = scripts.statements(script, Quoting.STANDARD)
        if execution.ends_session:
            scripts.require_commit(statements)
        return scripts.run_in_order(statements, execution, run, self._in_transaction)

    def _run(self, statement: Statement, execution: Execution, *, wants_rows: bool) -> Result:
        asked = query.Query(self._coordinator, self._request, self._state, execution, statement)
        under_way, self._under_way = self._under_way, None
        if under_way:
            return asked.take_over(under_way, wants_rows=wants_rows)
        return asked.run(wants_rows=wants_rows)

    def _in_transaction(self) -> bool:
        return self._request.transaction_id != "NONE"

    def check(self, script: str) -> None:
        statements = scripts.statements(script, Quoting.STANDARD)
        scripts.require_commit(statements)
        for statement in probes.explainable(statements, also={"REFRESH"}):
            try:
                probes.ask(self, _VALIDATE + statement.text)
            except StatementFailed as error:
                without_ours = _LINE.sub(lambda line: str(int(line[0]) - 1), str(error))
                raise type(error)(without_ours) from None

    def kill(self, query_id: str) -> bool:
        try:
            return query.kill(self._request, query_id).status_code in (200, 204, 410)
        except RequestException as error:
            raise self._coordinator.unreachable(self._coordinator.cause(error)) from None

    def detach(self) -> None:
        """It holds no connection of its own."""

    def close(self) -> None:
        if self._in_transaction():
            with suppress(QuerybeatError):
                probes.ask(self, "ROLLBACK")


class TrinoEngine:
    zone_sql = zones.TRINO
    quoting = Quoting.STANDARD

    def __init__(self, setup: EngineSetup) -> None:
        self._coordinator = Coordinator(setup)
        self._run_as_owner = setup.cluster.run_as_owner
        self.starts_on_demand = self._coordinator.starts_on_demand

    def connect(self, options: SessionOptions) -> TrinoSession:
        owner = options.identity.user if self._run_as_owner else ""
        session = TrinoSession(self._coordinator, owner or self._coordinator.user, options.database)
        session.require_answer()
        return session

    def take_over(self, options: SessionOptions, handle: str) -> TrinoSession:
        under_way = Handle.load(handle)
        session = TrinoSession(self._coordinator, under_way.user, None)
        session.take_over(under_way)
        session.require_answer()
        return session

    def ping(self) -> None:
        """A coordinator that denies or hides the table, or that has a full queue, is up."""
        try:
            with closing(self.connect(probes.OURSELVES)) as session:
                probes.ask(session, _PING)
        except (Denied, MissingTable, Busy):
            return
        except StatementFailed as error:
            raise Unreachable(f"The cluster cannot run a query: {error}") from None

    def has_partitions(
        self, identity: Identity, database: str, table: str, specs: Sequence[Mapping[str, str]]
    ) -> list[bool]:
        schema = ".".join(map(standard_name, database.split(".")))
        with closing(self.connect(SessionOptions(identity=identity))) as session:
            described = probes.ask(session, f"SHOW COLUMNS FROM {schema}.{standard_name(table)}")
            types = {str(name): str(kind) for name, kind, *_ in described}
            keys = {name for name, _, extra, *_ in described if extra == "partition key"}
            # Hive's connector lists its partitions, even empty ones. Elsewhere rows must tell.
            if keys and all(column.lower() in keys for spec in specs for column in spec):
                table += "$partitions"
            conditions = [
                [_equals(column.lower(), value, types) for column, value in spec.items()]
                for spec in specs
            ]
            return probes.rows_exist(session, f"{schema}.{standard_name(table)}", conditions)

    def cancel_orphan(self, query_id: str) -> bool:
        with closing(self.connect(probes.OURSELVES)) as session:
            return session.kill(query_id)

    def close(self) -> None:
        self._coordinator.close()


def _equals(column: str, value: str, types: Mapping[str, str]) -> str:
    if column not in types:
        raise StatementFailed(f"The table has no column '{column}'. {suggest(column, types)}")
    literal = "'" + value.replace("'", "''") + "'"
    if not types[column].startswith("varchar"):  # A cast to varchar(n) would cut the value short.
        literal = f"CAST({literal} AS {types[column]})"
    return f"{standard_name(column)} = {literal}"
