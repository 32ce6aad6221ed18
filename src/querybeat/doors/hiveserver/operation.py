"""One statement or catalog call, from its start until the client closes it."""

import logging
import secrets
import threading
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from TCLIService import ttypes

from querybeat.doors.hiveserver.rowsets import Cursor
from querybeat.doors.hiveserver.statuses import TimedOut, for_the_user
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Cancelled
from querybeat.errors import QuerybeatError
from querybeat.model.result import Column, Result

log = logging.getLogger(__name__)

Work = Callable[[Execution], Result]

_CANCEL_AGAIN_SECONDS = 0.2


class Handle(NamedTuple):
    guid: bytes
    secret: bytes

    @classmethod
    def new(cls) -> "Handle":
        return cls(secrets.token_bytes(16), secrets.token_bytes(16))

    @classmethod
    def read(cls, identifier: Any) -> "Handle":
        return cls(identifier.guid, identifier.secret) if identifier else cls(b"", b"")

    def thrift(self) -> Any:
        return ttypes.THandleIdentifier(self.guid, self.secret)


class Operation:
    """One thread runs it. Others wait for it, read its log, or stop it."""

    def __init__(self, work: Work, now: Callable[[], datetime], timeout: float = 0) -> None:
        self.handle = Handle.new()
        self.execution = Execution()
        self.ended = threading.Event()
        self.started_at: datetime | None = None
        self.ended_at: datetime | None = None
        self.expects_rows = True
        self.result = Result()
        self.error: QuerybeatError | None = None
        self._work = work
        self._now = now
        self._timeout = timeout
        self._lock = threading.Lock()
        self._why_stopped: QuerybeatError | None = None
        self._log: list[str] = []
        self._log_position = 0

    def run(self) -> None:
        with self._lock:
            if self.ended.is_set():
                return
            self.started_at = self._now()
        try:
            self.result = self._work(self.execution)
        except Cancelled as error:
            self.error = self._why_stopped or error
        except Exception as error:
            self.error = for_the_user(error)
        finally:
            self._end()

    def _end(self) -> None:
        self.ended_at = self._now()
        self.execution.end_log()
        self.ended.set()

    def cancel(self) -> None:
        """Does not wait. A statement that finishes all the same is reported as finished."""
        self._stop(Cancelled("The statement was cancelled."))

    def stop_if_overdue(self, now: datetime) -> None:
        if self.started_at and 0 < self._timeout <= (now - self.started_at).total_seconds():
            self._stop(TimedOut(f"The statement timed out after {self._timeout:g} seconds."))

    def _stop(self, why: QuerybeatError) -> None:
        with self._lock:
            if self.ended.is_set() or self._why_stopped:
                return
            self._why_stopped = why
            if self.started_at is None:
                self.error = why
                self._end()
                return
        threading.Thread(target=self._keep_cancelling, name="hive cancel", daemon=True).start()

    def _keep_cancelling(self) -> None:
        while not self.ended.is_set():
            try:
                self.execution.cancel()
            except Exception as error:
                log.debug("A cancel did not reach its cluster: %r", error)
            self.ended.wait(_CANCEL_AGAIN_SECONDS)

    @property
    def has_rows(self) -> bool:
        """A guess, until it has succeeded."""
        has_succeeded = self.ended.is_set() and not self.error
        return bool(self.result.columns) if has_succeeded else self.expects_rows

    @cached_property
    def cursor(self) -> Cursor:
        """Once it has ended."""
        if self.error:
            raise self.error.with_traceback(None)
        return Cursor(self.result)

    def whole_log(self) -> list[str]:
        with self._lock:
            self._log += self.execution.take_log().splitlines()
            return list(self._log)

    def log_page(self, size: int, *, rewind: bool) -> Cursor:
        """The lines that the client has not fetched yet."""
        start = 0 if rewind else self._log_position
        lines = self.whole_log()[start : start + size]
        self._log_position = start + len(lines)
        rows = tuple((line,) for line in lines)
        return Cursor(Result(columns=(Column("operation_log"),), rows=rows))
