"""Runs by the hour: those that ended in the last day, and the slots of the next.

The scheduler keeps no counters, which would slow every burst. The past does not change, so a
reader counts each stretch of it once, and remembers.
"""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from querybeat.errors import Invalid
from querybeat.metastore import Transaction, overview
from querybeat.service import lookup
from querybeat.service.caller import Caller
from querybeat.timing.durations import MICROSECOND
from querybeat.timing.timetable import Timetable

HOUR = timedelta(hours=1)
_DAY = timedelta(days=1)
_ALWAYS_FRESH_UP_TO = 200  # Schedules.
_KEPT_PER_SCHEDULE = timedelta(milliseconds=30)  # Five minutes with 10,000.


@dataclass(frozen=True, slots=True)
class Hour:
    start: datetime
    ended: int
    failed: int  # Of those that ended. The expired and the lost count too.
    due: int


class Meter:
    """One node's memory of the load. Users who see the same schedules share their counts."""

    def __init__(self) -> None:
        self._counts_for = lru_cache(maxsize=32)(_Counts)

    def hours(self, caller: Caller) -> list[Hour]:
        """24 before this hour, this one, and 24 after it."""
        with caller.store.read() as tx:
            hidden = frozenset(lookup.hidden_schedules(tx, caller))
            # An ending is stamped before it commits, which takes less than a lease.
            settling = timedelta(seconds=caller.node.config.lease_seconds)
            return self._counts_for(caller.namespace, hidden).hours(tx, caller.now(), settling)


class _Counts:
    def __init__(self, namespace: str, hidden: frozenset[int]) -> None:
        self._namespace = namespace
        self._hidden = hidden
        self._lock = threading.Lock()
        self._settled: dict[datetime, tuple[int, int]] = {}
        self._settled_to: datetime | None = None
        self._due: Counter[datetime] = Counter()
        self._due_kept_until: datetime | None = None

    def hours(self, tx: Transaction, now: datetime, settling: timedelta) -> list[Hour]:
        first = _hour_of(now) - _DAY
        starts = [first + HOUR * place for place in range(49)]
        with self._lock:
            since = max(self._settled_to or first, first)
            until = max(since, now - settling)
            kept = {start: self._settled.get(start, (0, 0)) for start in starts}
            self._settled, self._settled_to = self._plus_endings(tx, kept, since, until), until
            ended = self._plus_endings(tx, self._settled, until, now + MICROSECOND)
            if self._due_kept_until is None or now >= self._due_kept_until:
                self._forecast(tx, now)
            return [Hour(start, *ended[start], self._due[start]) for start in starts]

    def _plus_endings(
        self,
        tx: Transaction,
        counts: dict[datetime, tuple[int, int]],
        since: datetime,
        until: datetime,
    ) -> dict[datetime, tuple[int, int]]:
        counts = dict(counts)
        while since < until:
            hour = _hour_of(since)
            end = min(hour + HOUR, until)
            ended, failed = overview.endings(tx, self._namespace, self._hidden, since, end)
            counts[hour] = (counts[hour][0] + ended, counts[hour][1] + failed)
            since = end
        return counts

    def _forecast(self, tx: Transaction, now: datetime) -> None:
        definitions = overview.firing(tx, self._namespace, self._hidden)
        timetables: Counter[Timetable] = Counter()
        for definition in definitions:
            with suppress(Invalid):
                timetables[definition.timetable] += 1
        self._due = Counter()
        for timetable, schedules in timetables.items():
            for hour, slots in _slots_by_hour(timetable, now):
                self._due[hour] += slots * schedules
        many = len(definitions) > _ALWAYS_FRESH_UP_TO
        kept_until = min(now + _KEPT_PER_SCHEDULE * len(definitions), _hour_of(now) + HOUR)
        self._due_kept_until = kept_until if many else None


def _slots_by_hour(timetable: Timetable, now: datetime) -> Iterator[tuple[datetime, int]]:
    horizon = _hour_of(now) + _DAY + HOUR
    slot = timetable.next_after(now)
    while slot and slot < horizon:
        hour = _hour_of(slot)
        yield hour, timetable.count(slot - MICROSECOND, hour + HOUR - MICROSECOND)
        slot = timetable.first_from(hour + HOUR)


def _hour_of(instant: datetime) -> datetime:
    return instant.replace(minute=0, second=0, microsecond=0)
