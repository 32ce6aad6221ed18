"""Whole hours, days, weeks and months on a zone's clocks. Instants are as in `wallclock`."""

from dataclasses import dataclass
from datetime import timedelta
from enum import StrEnum
from functools import cached_property
from typing import Protocol
from zoneinfo import ZoneInfo

from querybeat.timing.wallclock import DAY, HOUR, from_wall, offset_at, span_at, to_local, to_wall

_FIRINGS_SAMPLED = 32


class Alignment(StrEnum):
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"


def period_around(instant: int, unit: Alignment, zone: ZoneInfo) -> tuple[int, int]:
    """The [start, end) that holds the instant. Periods tile, whatever the clocks do."""
    if unit is Alignment.HOUR:
        return _hour_start(instant, zone), _next_hour(instant, zone)
    wall = _first_midnight(instant + offset_at(instant, zone), unit)
    start = from_wall(wall, zone)
    # Where clocks go back over midnight, the next period has begun although they show this one.
    while (end := from_wall(wall := _next_midnight(wall, unit), zone)) <= instant:
        start = end
    return start, end


def _first_midnight(wall: int, unit: Alignment) -> int:
    local = to_local(wall)
    days_in = {Alignment.WEEK: local.weekday(), Alignment.MONTH: local.day - 1}.get(unit, 0)
    return wall - wall % DAY - days_in * DAY


def _next_midnight(first_midnight: int, unit: Alignment) -> int:
    if unit is Alignment.MONTH:
        return to_wall((to_local(first_midnight) + timedelta(days=31)).replace(day=1))
    return first_midnight + (7 * DAY if unit is Alignment.WEEK else DAY)


def _hour_start(instant: int, zone: ZoneInfo) -> int:
    """An hour starts each time that the clocks show a full hour, or jump forward over one."""
    span = span_at(instant, zone)
    start = instant - (instant + span.offset) % HOUR
    if start >= span.changed_at or not span.jump:
        return start
    was_skipped = span.changed_at - start <= span.jump
    return span.changed_at if was_skipped else _hour_start(span.changed_at - 1, zone)


def _next_hour(instant: int, zone: ZoneInfo) -> int:
    span = span_at(instant, zone)
    end = instant + HOUR - (instant + span.offset) % HOUR
    if end < span.end:
        return end
    return span.end if _hour_start(span.end, zone) == span.end else _next_hour(span.end, zone)


class Firings(Protocol):
    def first_from(self, instant: int) -> int | None: ...

    def last_until(self, instant: int) -> int | None: ...

    def count(self, first: int, last: int) -> int: ...


@dataclass(frozen=True)
class FirstOfEachPeriod:
    """A trigger's first firing in each period. A later one's aligned window would be empty."""

    every: Firings
    unit: Alignment
    zone: ZoneInfo
    sampled_from: int

    def period_around(self, instant: int) -> tuple[int, int]:
        return period_around(instant, self.unit, self.zone)

    def first_from(self, instant: int) -> int | None:
        start, end = self.period_around(instant)
        first = self.every.first_from(start)
        return first if first is None or first >= instant else self.every.first_from(end)

    def last_until(self, instant: int) -> int | None:
        last = self.every.last_until(instant)
        return None if last is None else self.every.first_from(self.period_around(last)[0])

    def count(self, first: int, last: int) -> int:
        total = 0
        firing = self.first_from(first)
        while firing is not None and firing <= last:
            total += 1
            firing = self.every.first_from(self.period_around(firing)[1])
        return total

    @cached_property
    def leaves_some_out(self) -> bool:
        """As a rule. Two firings that share a day only when the clocks change may go unseen."""
        firing = self.every.first_from(self.sampled_from)
        for _ in range(_FIRINGS_SAMPLED):
            if firing is None:
                break
            _, end = self.period_around(firing)
            firing = self.every.first_from(firing + 1)
            if firing is not None and firing < end:
                return True
        return False
