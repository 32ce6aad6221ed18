"""Shared and exclusive locks, taken all at once and in order of arrival, so none can deadlock."""

import threading
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from querybeat.engines.execution import Execution
from querybeat.warehouse.catalog import Name
from querybeat.warehouse.duck import cancelled


class Claim(NamedTuple):
    key: Hashable
    exclusive: bool = True


def on_warehouse() -> list[Claim]:
    return [Claim(())]


def on_database(name: str, *, exclusive: bool = True) -> list[Claim]:
    return [Claim((), exclusive=False), Claim((name,), exclusive)]


def on_table(name: Name, *, exclusive: bool = True) -> list[Claim]:
    return [*on_database(name.database, exclusive=False), Claim(name, exclusive)]


class _Request:
    def __init__(self, claims: Iterable[Claim]) -> None:
        self.keys: set[Hashable] = set()
        self.exclusive: set[Hashable] = set()
        for key, exclusive in claims:
            self.keys.add(key)
            if exclusive:
                self.exclusive.add(key)

    def conflicts(self, other: "_Request") -> bool:
        return not (self.exclusive.isdisjoint(other.keys) and other.exclusive.isdisjoint(self.keys))


class Locks:
    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        self._queue: list[_Request] = []  # Holders and waiters alike.

    @contextmanager
    def holding(
        self, claims: Iterable[Claim], execution: Execution, *, seconds: float | None = None
    ) -> Iterator[None]:
        """Raises Cancelled if `wake` follows a cancel, and TimeoutError after `seconds`."""
        request = _Request(claims)
        try:
            with self._changed:
                self._queue.append(request)
                if not self._is_free(request):
                    self._wait(request, execution, seconds)
            yield
        finally:
            with self._changed:
                self._queue.remove(request)
                self._changed.notify_all()

    def wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _wait(self, request: _Request, execution: Execution, seconds: float | None) -> None:
        execution.log("Waiting for another statement to finish with a table.")
        if not self._changed.wait_for(
            lambda: execution.cancelled or self._is_free(request), seconds
        ):
            raise TimeoutError
        if execution.cancelled:
            raise cancelled()

    def _is_free(self, request: _Request) -> bool:
        earlier = self._queue[: self._queue.index(request)]
        return not any(map(request.conflicts, earlier))
