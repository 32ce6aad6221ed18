"""Tells whether a pooler such as PgBouncer passes one client's transactions among backends."""

import select
import threading
import time
from collections.abc import Callable
from contextlib import closing

import psycopg
from psycopg.pq.abc import PGconn

BACKEND_PID = "SELECT pg_backend_pid()"
# Changes nothing, but some proxies give a client a backend of its own at its first SET.
_ANY_SETTING = "RESET querybeat.probe"
_ROUNDS = 12  # In a busy pool, a few can go well by chance.
_PATIENCE_MS = 1000
_TRUSTED_SECONDS = 60

Ask = Callable[[str], object]


def is_pooled(connection: psycopg.Connection, backend_pid: object) -> bool:
    """A pooler makes up the process id that it gives a client for cancelling."""
    return str(connection.pgconn.backend_pid) != str(backend_pid)


class PoolMode:
    """Of one address. No pooler says how it pools, so this watches two clients take turns."""

    def __init__(self, connect: Callable[[], psycopg.Connection]) -> None:
        self._connect = connect
        self._lock = threading.Lock()
        self._shares = False
        self._known_until = 0.0

    def shares_backends(self, ask: Ask) -> bool:
        """`ask` runs SQL on an idle, pooled connection and gives the first value."""
        with self._lock:
            if time.monotonic() >= self._known_until:
                with closing(self._connect()) as other:
                    self._shares = _take_turns(ask, other.pgconn)
                self._known_until = time.monotonic() + _TRUSTED_SECONDS
            return self._shares


def _take_turns(ask: Ask, other: PGconn) -> bool:
    """Pooled by session, our backend is always the same, and never the other client's."""
    ask(_ANY_SETTING)
    ours = str(ask(BACKEND_PID))
    other_waits = False  # In a full session pool, it does so to the end.
    for _ in range(_ROUNDS):
        if not other_waits:
            other.send_query(BACKEND_PID.encode())
        other_waits = not _has_answer(other, 0 if other_waits else _PATIENCE_MS)
        while not other_waits and (answer := other.get_result()):
            if answer.ntuples and answer.get_value(0, 0) == ours.encode():
                return True
        # Twice, or a pooler that goes round two backends would give each client its own.
        if any(str(ask(BACKEND_PID)) != ours for _ in range(2)):
            return True
    return False


def _has_answer(connection: PGconn, milliseconds: int) -> bool:
    poller = select.poll()
    poller.register(connection.socket, select.POLLIN)
    return bool(poller.poll(milliseconds))
