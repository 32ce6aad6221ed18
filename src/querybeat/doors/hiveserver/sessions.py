"""The open sessions and operations, each for its own user alone."""

import threading
import time
from collections.abc import Callable
from datetime import datetime

from querybeat import limits
from querybeat.doors.hiveserver.clients import Client
from querybeat.doors.hiveserver.operation import Handle, Operation
from querybeat.doors.hiveserver.session import Session
from querybeat.doors.hiveserver.statuses import PastLimit, UnknownHandle
from querybeat.service.caller import Caller
from querybeat.service.node import Node

# Each starts with Hive's words, by which clients such as Hue know to open another.
_NO_SESSION = (
    "Invalid SessionHandle: You have no such session on this node. "
    "It was closed, or stayed idle too long. Connect again."
)
_NO_OPERATION = (
    "Invalid OperationHandle: You have no such statement open. It was closed, or its session was."
)


class Sessions:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._lock = threading.RLock()
        self._open: dict[Handle, Session] = {}
        self._ending: list[threading.Thread] = []

    def add(self, session: Session) -> None:
        with self._lock:
            if len(self._of_user(session.user_id)) >= limits.HIVE_SESSIONS:
                raise PastLimit(
                    f"You have {limits.HIVE_SESSIONS} sessions open, which is the limit. "
                    "Close some."
                )
            session.thread.start()
            self._open[session.handle] = session

    def session(self, caller: Caller, handle: Handle) -> Session:
        with self._lock:
            session = self._open.get(handle)
            if session is None or session.user_id != caller.principal.user_id:
                raise UnknownHandle(_NO_SESSION)
            session.used_at = caller.now()
            return session

    def add_operation(self, session: Session, operation: Operation) -> None:
        with self._lock:
            if session.handle not in self._open:
                raise UnknownHandle(_NO_SESSION)
            held = sum(len(each.operations) for each in self._of_user(session.user_id))
            if held >= limits.HIVE_OPERATIONS:
                raise PastLimit(
                    f"You have {held} statements open, which is the limit. "
                    "Close the cursors and result sets that you are done with."
                )
            session.operations[operation.handle] = operation

    def operation(self, caller: Caller, handle: Handle) -> tuple[Session, Operation]:
        with self._lock:
            for session in self._of_user(caller.principal.user_id):
                if operation := session.operations.get(handle):
                    session.used_at = caller.now()
                    return session, operation
        raise UnknownHandle(_NO_OPERATION)

    def close_operation(self, session: Session, operation: Operation) -> None:
        with self._lock:
            session.operations.pop(operation.handle, None)
        operation.cancel()

    def _of_user(self, user_id: int) -> list[Session]:
        return [session for session in self._open.values() if session.user_id == user_id]

    def holders(self) -> set[Client | None]:
        with self._lock:
            return {session.holder for session in self._open.values()}

    def sweep(self, now: datetime) -> None:
        """A session is not idle while a statement of its own runs."""
        idle_seconds = self._node.config.hive_idle_seconds
        with self._lock:
            for session in self._open.values():
                for operation in session.operations.values():
                    operation.stop_if_overdue(now)
                    session.used_at = max(session.used_at, operation.ended_at or now)
            self.close_those(lambda each: (now - each.used_at).total_seconds() > idle_seconds)

    def close_those(self, chosen: Callable[[Session], bool]) -> None:
        with self._lock:
            self._ending = [thread for thread in self._ending if thread.is_alive()]
            for session in list(filter(chosen, self._open.values())):
                del self._open[session.handle]
                session.close()
                self._ending.append(session.thread)

    def close_all(self, wait_seconds: float) -> None:
        self.close_those(lambda _: True)
        deadline = time.monotonic() + wait_seconds
        for thread in list(self._ending):
            thread.join(max(0, deadline - time.monotonic()))
