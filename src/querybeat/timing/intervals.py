"""True intervals: firing k is the anchor plus k periods, so nothing drifts."""

import calendar
import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from querybeat.errors import Invalid
from querybeat.timing.durations import LONGEST_DAYS
from querybeat.timing.trigger import Interval, Unit
from querybeat.timing.wallclock import (
    DAY,
    HOUR,
    MINUTE,
    from_wall,
    offset_at,
    second_of_day,
    spans,
    to_datetime,
    to_local,
    to_wall,
)

# Months and years are averages, good for a first guess only.
_SECONDS = {
    Unit.SECOND: 1,
    Unit.MINUTE: MINUTE,
    Unit.HOUR: HOUR,
    Unit.DAY: DAY,
    Unit.WEEK: 7 * DAY,
    Unit.MONTH: 2_629_746,
    Unit.YEAR: 12 * 2_629_746,
}
_MONTHS = {Unit.MONTH: 1, Unit.YEAR: 12}
_REAL_TIME_UNITS = {Unit.SECOND, Unit.MINUTE, Unit.HOUR}


def follows_wall_clock(interval: Interval) -> bool:
    return interval.unit not in _REAL_TIME_UNITS


def period_seconds(interval: Interval) -> int:
    """The usual length of one period."""
    return interval.count * _SECONDS[interval.unit]


def check_interval(interval: Interval, *, field: str) -> None:
    if interval.count < 1:
        raise Invalid(
            f"An interval of {interval.count} {interval.unit}s never advances. Use 1 or more.",
            field=field,
        )
    if period_seconds(interval) > LONGEST_DAYS * DAY:
        raise Invalid("The interval is too long. The limit is 100 years.", field=field)


def parse_interval(text: str, *, field: str) -> Interval:
    """An interval from text such as '1 day' or '30 minutes'."""
    match = re.fullmatch(rf"(\d{{1,12}})\s*({'|'.join(Unit)})s?", text.strip().lower())
    if match is None:
        raise Invalid(
            f"Cannot read '{text[:80]}' as an interval for {field}. "
            "Give a whole number and one unit, such as '30 minutes', '1 day' or '1 month'.",
            field=field,
        )
    interval = Interval(int(match[1]), Unit(match[2]))
    check_interval(interval, field=field)
    return interval


def shift(instant: datetime, interval: Interval, periods: int, zone: ZoneInfo) -> datetime:
    """Move by whole periods. Days and longer follow the wall clock, and month ends clamp."""
    try:
        if periods == 0 or not follows_wall_clock(interval):
            return instant + timedelta(seconds=periods * period_seconds(interval))
        wall = to_wall(instant.astimezone(zone).replace(tzinfo=None))
        return to_datetime(from_wall(_shift_wall(wall, interval, periods), zone))
    except (OverflowError, ValueError, OSError):
        raise Invalid(
            f"Moving by {periods * interval.count:,} {interval.unit}s leaves the calendar. "
            "Use a smaller window or interval."
        ) from None


def _shift_wall(wall: int, interval: Interval, periods: int) -> int:
    if interval.unit not in _MONTHS:
        return wall + periods * period_seconds(interval)
    local = to_local(wall)
    months = local.month - 1 + periods * interval.count * _MONTHS[interval.unit]
    year, month = local.year + months // 12, months % 12 + 1
    day = min(local.day, calendar.monthrange(year, month)[1])
    return to_wall(local.replace(year, month, day))


def _first_wall_time(start: int, time_of_day: int, zone: ZoneInfo) -> int:
    """The first wall time with this time of day that fires at or after `start`."""
    today = (start + offset_at(start, zone)) // DAY * DAY + time_of_day
    days = (today - DAY, today, today + DAY, today + 2 * DAY)
    return next(wall for wall in days if from_wall(wall, zone) >= start)


def offset_cycle(interval: Interval) -> int:
    """The seconds within which `at` counts: a period under an hour ignores its hour, and so on."""
    period = period_seconds(interval)
    return next((cycle for cycle in (MINUTE, HOUR) if period < cycle), DAY)


class RealTimeFirings:
    """An interval in hours or less, which keeps its spacing through clock changes."""

    def __init__(self, interval: Interval, start: int, zone: ZoneInfo) -> None:
        self.period = period_seconds(interval)
        self.anchor = start
        if interval.at is not None:
            cycle = offset_cycle(interval)
            if cycle % self.period == 0:
                # Every cycle has the same firings, so there is no need to wait for the next one.
                cycle = self.period
            at = second_of_day(interval.at)
            if cycle == DAY:
                self.anchor = from_wall(_first_wall_time(start, at, zone), zone)
            else:
                self.anchor += (at - start - offset_at(start, zone)) % cycle

    def first_from(self, instant: int) -> int:
        return instant + (self.anchor - instant) % self.period

    def last_until(self, instant: int) -> int:
        return instant - (instant - self.anchor) % self.period

    def count(self, first: int, last: int) -> int:
        return (self.last_until(last) - self.last_until(first - 1)) // self.period


class WallClockFirings:
    """An interval in days or more, which keeps its local time of day."""

    def __init__(self, interval: Interval, start: int, zone: ZoneInfo) -> None:
        self._interval = interval
        self._period = period_seconds(interval)
        self._zone = zone
        self.anchor = start
        self.anchor_wall = start + offset_at(start, zone)
        if interval.at is not None:
            self.anchor_wall = _first_wall_time(start, second_of_day(interval.at), zone)
            self.anchor = from_wall(self.anchor_wall, zone)
        self._recent = (0, 0, 0)  # A firing's number, its instant, and that of the next one.

    def first_from(self, instant: int) -> int:
        return self._around(instant - 1)[2]

    def last_until(self, instant: int) -> int:
        return self._around(instant)[1]

    def count(self, first: int, last: int) -> int:
        total = self._numbers(first, last)
        if self._period == DAY:
            # A zone that crosses the date line skips a day, which can join two firings in one.
            for span in spans(first, last, self._zone):
                if span.jump >= DAY and max(first, span.start) <= span.changed_at:
                    total -= max(0, self._numbers(span.changed_at, span.changed_at) - 1)
        return total

    def _numbers(self, first: int, last: int) -> int:
        return self._around(last)[0] - self._around(first - 1)[0]

    def _around(self, instant: int) -> tuple[int, int, int]:
        """The last firing at or before an instant, with its number and its successor."""
        recent = self._recent
        if recent[1] <= instant < recent[2]:
            return recent
        number = (instant - self.anchor) // self._period
        while (firing := self._firing(number)) > instant:
            number -= 1
        while (following := self._firing(number + 1)) <= instant:
            number, firing = number + 1, following
        self._recent = recent = (number, firing, following)
        return recent

    def _firing(self, number: int) -> int:
        if number == 0:
            return self.anchor  # It may be the second pass of a repeated time.
        if self._interval.unit not in _MONTHS:
            return from_wall(self.anchor_wall + number * self._period, self._zone)
        return from_wall(_shift_wall(self.anchor_wall, self._interval, number), self._zone)
