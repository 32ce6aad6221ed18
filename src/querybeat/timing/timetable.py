"""A schedule's slots: its trigger's firings in its zone, from its start to its end."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from querybeat.errors import Invalid
from querybeat.timing import words
from querybeat.timing.alignment import Alignment, Firings, FirstOfEachPeriod
from querybeat.timing.cron import CronFirings, cron_firings
from querybeat.timing.durations import MICROSECOND
from querybeat.timing.intervals import (
    RealTimeFirings,
    WallClockFirings,
    check_interval,
    follows_wall_clock,
)
from querybeat.timing.trigger import Cron, Trigger
from querybeat.timing.wallclock import DAY, to_datetime
from querybeat.timing.zones import format_utc, load_zone

# The years 1970 to 2199 on any zone's clocks.
_EARLIEST = -DAY
_LATEST = 84_007 * DAY


@dataclass(frozen=True, slots=True)
class Timetable:
    """Instants go in aware and come out in UTC. Get one from `timetable_for`."""

    trigger: Trigger
    zone: ZoneInfo
    _firings: CronFirings | RealTimeFirings | WallClockFirings
    _first: int
    _last: int
    _aligned: FirstOfEachPeriod | None

    @property
    def _slots(self) -> Firings:
        return self._aligned or self._firings

    def next_after(self, instant: datetime) -> datetime | None:
        """The first slot strictly after an instant."""
        return self._slot_from(math.floor(instant.timestamp()) + 1)

    def first_from(self, instant: datetime) -> datetime | None:
        """The first slot at or after an instant."""
        return self._slot_from(math.ceil(instant.timestamp()))

    def latest(self, instant: datetime) -> datetime | None:
        """The last slot at or before an instant."""
        limit = min(math.floor(instant.timestamp()), self._last)
        firing = self._slots.last_until(limit) if limit >= self._first else None
        return None if firing is None or firing < self._first else to_datetime(firing)

    def previous(self, instant: datetime) -> datetime | None:
        """The firing strictly before an instant, even outside the start and end."""
        limit = min(math.ceil(instant.timestamp()) - 1, _LATEST)
        firing = self._slots.last_until(limit) if limit >= _EARLIEST else None
        return None if firing is None else to_datetime(firing)

    def between(self, after: datetime, through: datetime) -> Iterator[datetime]:
        """The slots in (after, through], oldest first."""
        slot = self.next_after(after)
        while slot is not None and slot <= through:
            yield slot
            slot = self.next_after(slot)

    def count(self, after: datetime, through: datetime) -> int:
        """How many slots lie in (after, through], without visiting each."""
        first = max(math.floor(after.timestamp()) + 1, self._first)
        last = min(math.floor(through.timestamp()), self._last)
        return self._slots.count(first, last) if first <= last else 0

    def window_edge(self, instant: datetime) -> datetime:
        """Where a window that would start or end at this instant does so, once it is aligned."""
        if self._aligned is None:
            return instant
        return to_datetime(self._aligned.period_around(math.floor(instant.timestamp()))[0])

    def last_ending_by(self, instant: datetime) -> datetime:
        """The latest time that a slot could have, for its window to end by this instant."""
        if self._aligned is None:
            return instant
        _, end = self._aligned.period_around(math.floor(instant.timestamp()))
        return to_datetime(end) - MICROSECOND

    def before_first(self, slot: datetime) -> datetime:
        """Stands in for the previous firing where a cron has none, so that no window is empty."""
        return self.window_edge(slot) - timedelta(seconds=1)

    def unbounded(self) -> "Timetable":
        """The same firings with no start or end."""
        return replace(self, _first=_EARLIEST, _last=_LATEST)

    def describe(self) -> str:
        """The trigger in words, with the zone wherever it matters."""
        if self._aligned and self._aligned.leaves_some_out:
            return f"{self._trigger_words()}, but only the first time in each {self._aligned.unit}"
        return self._trigger_words()

    def _trigger_words(self) -> str:
        if isinstance(self._firings, CronFirings):
            return words.describe_cron(self._firings.pattern, self.zone.key)
        assert not isinstance(self.trigger, Cron)
        if isinstance(self._firings, WallClockFirings):
            return words.describe_days(self.trigger, self._firings.anchor_wall, self.zone.key)
        return words.every(self.trigger.count, self.trigger.unit)

    def gaps_notice(self) -> str | None:
        """A warning when slots are not as evenly or as closely spaced as the trigger suggests."""
        if self._aligned and self._aligned.leaves_some_out:
            unit = self._aligned.unit
            return (
                f"With align_window = '{unit}', only its first firing in each {unit} is a slot. "
                "The others would have an empty window, so they do not run."
            )
        return words.gaps_notice(self.trigger) if isinstance(self.trigger, Cron) else None

    def _slot_from(self, earliest: int) -> datetime | None:
        if earliest > self._last:
            return None
        firing = self._slots.first_from(max(earliest, self._first))
        return None if firing is None or firing > self._last else to_datetime(firing)


@lru_cache(maxsize=65_536)
def timetable_for(
    trigger: Trigger,
    time_zone: str,
    start: datetime | None,
    end: datetime | None,
    alignment: Alignment | None = None,
) -> Timetable:
    """Both bounds are included. An interval needs a start, which is its first slot."""
    zone = load_zone(time_zone)
    if start is not None and end is not None and end < start.replace(microsecond=0):
        raise Invalid(
            f"The end ({format_utc(end)}) is before the start ({format_utc(start)}). "
            "Give a later end or an earlier start.",
            field="ending",
        )
    last = _LATEST if end is None else min(math.floor(end.timestamp()), _LATEST)
    firings, first = _firings_and_first(trigger, zone, start)
    aligned = FirstOfEachPeriod(firings, alignment, zone, first) if alignment else None
    return Timetable(trigger, zone, firings, first, last, aligned)


def _firings_and_first(
    trigger: Trigger, zone: ZoneInfo, start: datetime | None
) -> tuple[CronFirings | RealTimeFirings | WallClockFirings, int]:
    if isinstance(trigger, Cron):
        first = _EARLIEST if start is None else max(math.ceil(start.timestamp()), _EARLIEST)
        return cron_firings(trigger, zone), first
    check_interval(trigger, field="every")
    if start is None:
        raise Invalid("An interval counts from its start. Give one with STARTING.", field="every")
    kind = WallClockFirings if follows_wall_clock(trigger) else RealTimeFirings
    firings = kind(trigger, math.floor(start.timestamp()), zone)
    return firings, firings.anchor
