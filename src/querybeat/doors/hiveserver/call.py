"""One call in progress: who makes it, and the way to what they have open."""

from dataclasses import dataclass
from typing import Any

from querybeat.doors.hiveserver.clients import Client
from querybeat.doors.hiveserver.login import Login
from querybeat.doors.hiveserver.operation import Handle, Operation
from querybeat.doors.hiveserver.session import Session
from querybeat.doors.hiveserver.sessions import Sessions
from querybeat.service.caller import Caller

_LOOK_EVERY_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Call:
    caller: Caller
    login: Login
    client: Client
    sessions: Sessions

    def session(self, request: Any) -> Session:
        return self.sessions.session(self.caller, Handle.read(request.sessionHandle.sessionId))

    def operation(self, request: Any) -> tuple[Session, Operation]:
        handle = Handle.read(request.operationHandle.operationId)
        return self.sessions.operation(self.caller, handle)

    def wait_for(self, operation: Operation) -> None:
        """Cancels it if the client leaves meanwhile."""
        while not operation.ended.wait(_LOOK_EVERY_SECONDS):
            if self.client.has_left():
                operation.cancel()

    def finish(self, session: Session, operation: Operation) -> None:
        """One that fails is closed here, as the client gets no handle to close it by."""
        self.wait_for(operation)
        if operation.error:
            self.sessions.close_operation(session, operation)
            raise operation.error
