"""A session lives in the client: each request carries its catalog, schema and properties."""

import re
from contextlib import suppress

from requests import RequestException

from querybeat.engines import probes, scripts
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import StatementFailed
from querybeat.engines.trino import query
from querybeat.engines.trino.coordinator import Coordinator
from querybeat.errors import QuerybeatError
from querybeat.model.result import Result
from querybeat.sql.quoting import Quoting
from querybeat.sql.statements import Statement

_VALIDATE = "EXPLAIN (TYPE VALIDATE)\n"
_LINE = re.compile(r"(?<=^line )\d+")


class TrinoSession:
    def __init__(self, coordinator: Coordinator, user: str, database: str | None) -> None:
        self._coordinator = coordinator
        self._request, self._state = coordinator.client(user, database)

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
            asked = query.Query(self._coordinator, self._request, execution)
            return asked.run(statement.text, wants_rows=is_last)

        statements = scripts.statements(script, Quoting.STANDARD)
        if execution.ends_session:
            scripts.require_commit(statements)
        return scripts.run_in_order(statements, execution, run, self._in_transaction)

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

    def close(self) -> None:
        if self._in_transaction():
            with suppress(QuerybeatError):
                probes.ask(self, "ROLLBACK")
