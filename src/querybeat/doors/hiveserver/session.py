"""One session: a connection of the SQL door, and the thread that runs its statements in turn."""

import threading
from collections.abc import Callable
from functools import partial
from queue import SimpleQueue

from querybeat.doors.hiveserver.clients import Client
from querybeat.doors.hiveserver.login import Login
from querybeat.doors.hiveserver.operation import Handle, Operation, Work
from querybeat.doors.hiveserver.rowsets import cut_notice
from querybeat.doors.hiveserver.settings import DEFAULT_DATABASE, Settings
from querybeat.doors.hiveserver.wording import as_hive_says
from querybeat.doors.sql.connection import Connection
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import MissingTable
from querybeat.errors import Invalid
from querybeat.model.result import Result
from querybeat.service.caller import Caller
from querybeat.sql.quoting import quote_name

# PyHive opens every session so, also where the cluster has no such database, or no USE at all.
_GREETING = f"USE `{DEFAULT_DATABASE}`"


class Session:
    def __init__(
        self, caller: Caller, login: Login, settings: Settings, protocol: int, holder: Client | None
    ) -> None:
        self.handle = Handle.new()
        self.user_id = caller.principal.user_id
        self.login = login
        self.settings = settings
        self.protocol = protocol
        self.holder = holder  # The socket that it ends with, if any.
        self.used_at = caller.now()
        self.operations: dict[Handle, Operation] = {}  # `Sessions` guards it.
        self._node = caller.node
        self._connection = Connection(caller, settings.cluster, settings.dialect)
        self._is_new = True
        self._turns: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self.thread = threading.Thread(target=self._take_turns, name="hive session", daemon=True)

    def opening(self) -> Work:
        """Applies the settings that the client connected with."""
        statements = list(self.settings.for_the_cluster)
        if self.settings.database != DEFAULT_DATABASE:
            statements.insert(0, f"USE {quote_name(self.settings.database)}")

        def work(execution: Execution) -> Result:
            for statement in statements:
                self._execute(self.login, statement, execution)
            return Result()

        return work

    def executing(self, login: Login, script: str) -> Work:
        is_greeting, self._is_new = self._is_new and script == _GREETING, False
        return partial(self._execute, login, "" if is_greeting else script)

    def _execute(self, login: Login, script: str, execution: Execution) -> Result:
        if "\0" in script:
            raise Invalid("The statement holds a NUL character. Remove it.")
        self._connection.caller = login.caller(self._node)  # Rights may change while it waits.
        result = Result()
        try:
            for answer in self._connection.answers(script, execution):
                result = answer.result
                for notice in result.notices:
                    execution.log(f"NOTICE: {notice}")
        except MissingTable as error:
            raise as_hive_says(error, script) from None
        if result.truncated:
            execution.log(f"WARNING: {cut_notice(result)}")
        return result

    def queue(self, operation: Operation) -> None:
        self._turns.put(operation.run)

    def _take_turns(self) -> None:
        for turn in iter(self._turns.get, None):
            turn()
            del turn  # Else the last result would stay in memory while the session is idle.
        self._connection.close()

    def close(self) -> None:
        """Does not wait: the thread closes the connection once its statement has stopped."""
        for operation in reversed(self.operations.values()):
            operation.cancel()
        self._turns.put(None)
