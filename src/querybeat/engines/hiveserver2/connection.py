"""One connection to the server, and the pool that keeps idle ones."""

import struct
import threading
import time
from collections.abc import Callable
from typing import Any

import httpx
from TCLIService import TCLIService, ttypes
from thrift.protocol.TBinaryProtocol import TBinaryProtocol
from thrift.Thrift import TApplicationException, TException, TType

from querybeat.engines import urls
from querybeat.engines.hiveserver2.address import Address
from querybeat.engines.hiveserver2.transports import NotDelivered, open_transport

_SUCCESSES = {ttypes.TStatusCode.SUCCESS_STATUS, ttypes.TStatusCode.SUCCESS_WITH_INFO_STATUS}
_FAULTS = (TException, OSError, EOFError, UnicodeError, struct.error, httpx.HTTPError)
# Firewalls drop quiet connections without a word, and finding that out costs a whole timeout.
_LONGEST_REST_SECONDS = 30
_MODIFIED_ROWS_FIELD = 11


class Broken(Exception):
    """A request got no answer."""


class Unsent(Broken):
    """A request never reached the server."""


class Refused(Exception):
    """The server answered with an error."""

    def __init__(self, message: str | None, trace: list[str] | None = None) -> None:
        super().__init__(message or "The server gave no reason.")
        self.trace = "\n".join(trace or ())


class _Protocol(TBinaryProtocol):  # type: ignore[misc]
    """Keeps a status's `numModifiedRows`, which the generated client is too old to know."""

    modified_rows: int | None = None
    _field: int | None = None

    def readFieldBegin(self) -> Any:
        name, kind, self._field = super().readFieldBegin()
        return name, kind, self._field

    def skip(self, kind: int, *depth: int) -> None:
        if (kind, self._field) == (TType.I64, _MODIFIED_ROWS_FIELD):
            self.modified_rows = self.readI64()
        else:
            super().skip(kind, *depth)


class Connection:
    """Raises Broken, with a text that is free of the password."""

    def __init__(self, address: Address) -> None:
        self.address = address
        self.is_broken = False
        self.session_outlives_socket = False
        self.used_at = time.monotonic()
        self._open()

    def _open(self) -> None:
        try:
            self._transport = open_transport(self.address)
        except _FAULTS as error:
            raise Unsent(str(self._broken(error))) from None
        self._protocol = _Protocol(self._transport)
        self._client = TCLIService.Client(self._protocol)

    @property
    def can_recover(self) -> bool:
        """Over HTTP each request stands alone. A socket mostly takes its session with it."""
        return self.address.http_path is not None or self.session_outlives_socket

    def call(self, name: str, **fields: object) -> Any:
        if self.is_broken and not self.can_recover:
            raise Unsent("the connection broke earlier")
        if self.is_broken and self.address.http_path is None:
            self._transport.close()
            self._open()
        request = getattr(ttypes, f"T{name}Req")(**fields)
        self._protocol.modified_rows = None
        try:
            response = getattr(self._client, name)(request)
        except TApplicationException as error:
            if error.type == TApplicationException.UNKNOWN_METHOD:
                raise Refused(str(error)) from None
            raise self._broken(error) from None
        except _FAULTS as error:
            raise self._broken(error) from None
        self.is_broken = False
        self.used_at = time.monotonic()
        if response.status.statusCode not in _SUCCESSES:
            raise Refused(response.status.errorMessage, response.status.infoMessages)
        if name == "GetOperationStatus":
            response.numModifiedRows = self._protocol.modified_rows
        return response

    def _broken(self, error: Exception) -> Broken:
        self.is_broken = True
        cause = urls.without_secrets(getattr(error, "inner", None) or error, self.address.url)
        if not cause or "read 0 bytes" in cause:
            cause = "the server closed the connection"
        kind = Unsent if isinstance(error, NotDelivered) else Broken
        return kind(cause.rstrip("."))

    def close(self) -> None:
        self._transport.close()


class Pool:
    """It keeps connections but never sessions, so no `USE` or `SET` can reach another run."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._lock = threading.Lock()
        self._idle: list[Connection] = []

    def take(self, address: Address) -> Connection | None:
        """It may have died while idle."""
        self._drop(lambda each: time.monotonic() - each.used_at >= _LONGEST_REST_SECONDS)
        with self._lock:
            for connection in reversed(self._idle):
                if connection.address is address:
                    self._idle.remove(connection)
                    return connection
        return None

    def give_back(self, connection: Connection) -> None:
        connection.session_outlives_socket = False
        with self._lock:
            if not connection.is_broken and len(self._idle) < self._size:
                self._idle.append(connection)
                return
        connection.close()

    def forget(self, address: Address) -> None:
        self._drop(lambda each: each.address is address)

    def close(self) -> None:
        self._size = 0
        self._drop(lambda _: True)

    def _drop(self, is_unwanted: Callable[[Connection], bool]) -> None:
        with self._lock:
            for connection in list(filter(is_unwanted, self._idle)):
                self._idle.remove(connection)
                connection.close()
