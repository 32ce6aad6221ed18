"""A session on the server. Each run has a new one."""

import re
from contextlib import suppress
from typing import Any

from TCLIService.ttypes import TGetInfoType

from querybeat.engines import probes, scripts
from querybeat.engines.execution import Execution
from querybeat.engines.hiveserver2 import failures
from querybeat.engines.hiveserver2.connection import Broken, Connection, Pool, Refused
from querybeat.engines.hiveserver2.operation import Operation
from querybeat.engines.protocol import StatementFailed, Unreachable
from querybeat.model.result import Result
from querybeat.sql import splitter
from querybeat.sql.quoting import Quoting
from querybeat.sql.statements import Statement

_USE = re.compile(r"USE\s+(?:(?:DATABASE|SCHEMA|NAMESPACE)\s+)?((?:`[^`]+`|[\w.])+)", re.IGNORECASE)
# Spark answers an EXPLAIN that fails with a row, not with an error.
_FAILED_PLAN = "Error occurred during query planning:"


class HiveServerSession:
    def __init__(self, pool: Pool, connection: Connection, handle: Any) -> None:
        self._pool = pool
        self._connection = connection
        self._handle = handle
        self._was_used = False
        self.database: str | None = None

    def use(self, database: str) -> None:
        probes.ask(self, f"USE {qualified(database)}")
        self._was_used = False

    def user(self) -> str:
        """Hive's `current_user()` may be the server's own account. Spark has only that one."""
        try:
            answer = probes.ask(self, "SELECT logged_in_user()")
        except StatementFailed:
            answer = probes.ask(self, "SELECT current_user()")
        self._was_used = False
        return str(answer[0][0]) if answer else ""

    def execute(self, script: str, execution: Execution) -> Result:
        def run(statement: Statement, is_last: bool) -> Result:
            operation = Operation(self._connection, execution)
            if self._connection.is_broken:
                self._require_alive()
            result = operation.run(self._handle, statement, wants_rows=is_last)
            if used := _USE.match(statement.text, splitter.skip_blank(statement.text)):
                self.database = used[1].replace("`", "")
            return result

        if self._was_used:
            self._require_alive()
        self._was_used = True
        return scripts.run_in_order(scripts.statements(script, Quoting.HIVE), execution, run)

    def _require_alive(self) -> None:
        """Found out now, a session that died while idle has provably run nothing."""
        try:
            name = TGetInfoType.CLI_SERVER_NAME
            self._connection.call("GetInfo", sessionHandle=self._handle, infoType=name)
        except (Broken, Refused) as error:
            raise Unreachable(f"The session on the cluster has ended: {error}.") from None

    def check(self, script: str) -> None:
        for statement in probes.explainable(scripts.statements(script, Quoting.HIVE)):
            plan = "\n".join(str(row[0]) for row in probes.ask(self, f"EXPLAIN {statement.text}"))
            if plan.startswith(_FAILED_PLAN):
                raise failures.failure(plan.removeprefix(_FAILED_PLAN).strip() or plan)

    def close(self) -> None:
        if handle := self._handle:
            self._handle = None
            with suppress(Broken, Refused):
                self._connection.call("CloseSession", sessionHandle=handle)
            self._pool.give_back(self._connection)


def quoted(name: str) -> str:
    """Always in backticks, since it may be a reserved word."""
    return "`" + name.replace("`", "``") + "`"


def qualified(database: str) -> str:
    """In Spark, a catalog may stand before the database."""
    return ".".join(map(quoted, database.split(".")))
