"""Keeps idle connections. It never makes anyone wait: `workers` and `max_running` are the limit."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg
from psycopg.conninfo import make_conninfo
from sqlalchemy import URL

from querybeat.engines import urls
from querybeat.engines.database.postgres.connection import Connection, Refused
from querybeat.engines.protocol import UnknownOutcome, Unreachable
from querybeat.errors import Invalid
from querybeat.metastore.db.poolers import PoolMode

_DEFAULTS = {
    "application_name": "querybeat",
    "connect_timeout": str(urls.CONNECT_SECONDS),
    # A host that vanishes is given up after a minute, not after the system's two hours.
    "keepalives_idle": "20",
    "keepalives_interval": "10",
    "keepalives_count": "4",
    "tcp_user_timeout": "60000",
}


class Pool:
    def __init__(self, cluster: str, url: URL, size: int) -> None:
        self._cluster = cluster
        self._url = url
        self._size = size
        self._idle: deque[Connection] = deque()  # Its appends and pops are atomic.
        parameters = _DEFAULTS | url.translate_connect_args(username="user", database="dbname")
        parameters |= {name: ",".join(values) for name, values in url.normalized_query.items()}
        parameters["client_encoding"] = "UTF8"
        try:
            self._conninfo = make_conninfo(**parameters)
        except psycopg.Error as error:
            raise Invalid(f"its url has an {urls.without_secrets(error, url)}.") from None
        self._mode = PoolMode(lambda: psycopg.connect(self._conninfo))

    def take(self) -> Connection:
        """It may have died while idle: pass it through `revive` just before use."""
        try:
            return self._idle.pop()
        except IndexError:
            return self._open()

    def revive(self, connection: Connection) -> Connection:
        """This connection if it is alive, else another that is."""
        if connection.is_alive():
            return connection
        connection.close()
        self._close_idle()  # What ended one has most likely ended them all.
        return self._open()

    def shares_backends(self, connection: Connection) -> bool:
        """Whether a pooler may run this idle connection's next transaction on another backend."""
        try:
            return connection.is_pooled and self._mode.shares_backends(connection.value)
        except (psycopg.Error, Refused, UnknownOutcome) as error:
            cause = urls.without_secrets(error, self._url)
            raise Unreachable(f"The pooler of cluster '{self._cluster}' failed: {cause}") from None

    def give_back(self, connection: Connection) -> None:
        if connection.is_read_only:
            # After a failover, the same address leads new connections to the writable server.
            connection.close()
            self._close_idle()
        elif connection.is_idle and len(self._idle) < self._size:
            self._idle.append(connection)
        else:
            connection.close()

    @contextmanager
    def borrowed(self) -> Iterator[Connection]:
        """For our own statements, which are safe to repeat: any failure is Unreachable."""
        connection = self.revive(self.take())
        try:
            yield connection
        except (Refused, UnknownOutcome) as error:
            raise Unreachable(f"Cluster '{self._cluster}': {error}") from None
        finally:
            self.give_back(connection)

    def close(self) -> None:
        self._size = 0
        self._close_idle()

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _open(self) -> Connection:
        try:
            connection = Connection(self._conninfo)
        except psycopg.Error as error:
            cause = urls.without_secrets(error, self._url)
            raise Unreachable(f"Cannot connect to cluster '{self._cluster}': {cause}") from None
        if not connection.is_open:
            connection.close()
            raise Unreachable(f"Cluster '{self._cluster}' closed a new connection.")
        return connection
