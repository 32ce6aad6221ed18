"""Probes' answers, shared between the runs that ask the same question."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import TypeVar

Item = TypeVar("Item", bound=Hashable)


@dataclass(frozen=True, slots=True)
class Failure:
    """Why a probe could not tell. In an outage, all else from that store or cluster fails too."""

    cause: str
    is_outage: bool = False


Answer = bool | Failure


@dataclass(frozen=True, slots=True)
class _Entry:
    """One item's place in the answers of the probe that covers it."""

    asked_at: datetime
    probe: Future[Sequence[Answer]]
    index: int


class SharedAnswers:
    """Safe across threads. Past its capacity, it forgets the oldest answers."""

    def __init__(self, fresh_for: timedelta, capacity: int) -> None:
        self._fresh_for = fresh_for
        self._capacity = capacity
        self._entries: OrderedDict[Hashable, _Entry] = OrderedDict()
        self._lock = threading.Lock()

    def get(
        self,
        audience: Hashable,
        items: Sequence[Item],
        now: datetime,
        ask: Callable[[Sequence[Item]], Sequence[Answer]],
    ) -> list[Answer]:
        """An answer for each item. `ask` gets, in one call, those neither fresh nor in flight."""
        probe: Future[Sequence[Answer]] = Future()
        entries: list[_Entry] = []
        unanswered: list[Item] = []
        with self._lock:
            for item in items:
                entry = self._entries.get((audience, item))
                if entry is None or self._is_stale(entry, now):
                    entry = _Entry(now, probe, len(unanswered))
                    unanswered.append(item)
                    self._remember((audience, item), entry)
                entries.append(entry)
        # Ours is answered before we wait for another's, so two callers never wait for each other.
        if unanswered:
            try:
                probe.set_result(ask(unanswered))
            except BaseException as error:
                probe.set_exception(error)
                raise
        return [entry.probe.result()[entry.index] for entry in entries]

    def _is_stale(self, entry: _Entry, now: datetime) -> bool:
        # Either way, or a clock set back would keep an old answer.
        return entry.probe.done() and abs(now - entry.asked_at) >= self._fresh_for

    def _remember(self, key: Hashable, entry: _Entry) -> None:
        self._entries[key] = entry
        self._entries.move_to_end(key)
        if len(self._entries) > self._capacity:
            self._entries.popitem(last=False)
