"""The wall times that a cron expression matches, before any zone is applied."""

import calendar
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

from querybeat.timing.wallclock import DAY, HOUR, MINUTE

_EPOCH_DAY = date(1970, 1, 1).toordinal()
_SUNDAY, _SATURDAY = 1, 7


def _weekday(year: int, month: int, day: int) -> int:
    return date(year, month, day).isoweekday() % 7 + 1


def _month_length(year: int, month: int) -> int:
    return calendar.monthrange(year, month)[1]


@dataclass(frozen=True, slots=True)
class MonthDays:
    """`1,15` in the day of month."""

    days: tuple[int, ...]

    def in_month(self, year: int, month: int) -> Sequence[int]:
        return self.days[: bisect_right(self.days, _month_length(year, month))]


@dataclass(frozen=True, slots=True)
class SingleDay:
    """`15W`, `L`, `L-2`, `LW` or `L-2W` in the day of month."""

    day: int  # Zero is the month's last day, and -2 is two days before that.
    nearest_weekday: bool

    def in_month(self, year: int, month: int) -> Sequence[int]:
        length = _month_length(year, month)
        day = self.day if self.day > 0 else length + self.day
        if not 1 <= day <= length:
            return ()
        weekday = _weekday(year, month, day)
        if self.nearest_weekday and weekday == _SATURDAY:
            day += 2 if day == 1 else -1
        if self.nearest_weekday and weekday == _SUNDAY:
            day += -2 if day == length else 1
        return (day,)


@dataclass(frozen=True, slots=True)
class Weekdays:
    """`MON-FRI`, `FRI#2` or `FRIL` in the day of week, where 1 is Sunday."""

    weekdays: tuple[int, ...]
    occurrence: int | None = None  # Which one in the month: 1 is the first and -1 the last.

    def in_month(self, year: int, month: int) -> Sequence[int]:
        first = _weekday(year, month, 1)
        month_days = range(1, _month_length(year, month) + 1)
        days = [day for day in month_days if (first + day - 2) % 7 + 1 in self.weekdays]
        if self.occurrence is None:
            return days
        return days[-1:] if self.occurrence < 0 else days[self.occurrence - 1 : self.occurrence]


@dataclass(frozen=True, slots=True)
class AnyOf:
    """`MON#1,MON#3` or `MON,FRIL` in the day of week, or the two day fields of Unix cron."""

    rules: tuple["DayRule", ...]

    def in_month(self, year: int, month: int) -> Sequence[int]:
        return sorted({day for rule in self.rules for day in rule.in_month(year, month)})


@dataclass(frozen=True, slots=True)
class Both:
    """Unix cron's two day fields when one starts with a star, as in `*/2` with `FRI`."""

    dates: "DayRule"
    weekdays: Weekdays

    def in_month(self, year: int, month: int) -> Sequence[int]:
        allowed = self.weekdays.in_month(year, month)
        return [day for day in self.dates.in_month(year, month) if day in allowed]


DayRule = MonthDays | SingleDay | Weekdays | AnyOf | Both


@dataclass(frozen=True, slots=True)
class Pattern:
    """Each field's values in ascending order. Days are counted from 1 January 1970."""

    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: DayRule
    months: tuple[int, ...]
    years: tuple[int, ...]
    at_fixed_times: bool  # Each time fires once a day, even if the clocks skip or repeat it.
    _known_months: dict[tuple[int, int], list[int]] = field(default_factory=dict, compare=False)

    @property
    def per_day(self) -> int:
        return len(self.hours) * len(self.minutes) * len(self.seconds)

    def first_from(self, wall: int) -> int | None:
        today, clock = divmod(wall, DAY)
        passed = self._times_before(clock)
        for days in self._months_from(today):
            for day in days[bisect_left(days, today) :]:
                if day > today:
                    return day * DAY + self.time_of_day(0)
                if passed < self.per_day:
                    return day * DAY + self.time_of_day(passed)
        return None

    def last_until(self, wall: int) -> int | None:
        today, clock = divmod(wall, DAY)
        passed = self._times_before(clock + 1)
        for days in self._months_back_from(today):
            for day in reversed(days[: bisect_right(days, today)]):
                if day < today:
                    return day * DAY + self.time_of_day(self.per_day - 1)
                if passed:
                    return day * DAY + self.time_of_day(passed - 1)
        return None

    def count(self, first: int, last: int) -> int:
        """How many wall times match from `first` to `last`, both included."""
        if first > last:
            return 0
        first_day, first_clock = divmod(first, DAY)
        last_day, last_clock = divmod(last, DAY)
        total = 0
        for days in self._months_from(first_day, _date(last_day).year):
            total += self.per_day * (bisect_right(days, last_day) - bisect_left(days, first_day))
            if first_day in days:
                total -= self._times_before(first_clock)
            if last_day in days:
                total -= self.per_day - self._times_before(last_clock + 1)
        return total

    def time_of_day(self, position: int) -> int:
        """The second of the day of a matching day's firing, counting firings from 0."""
        rest, second = divmod(position, len(self.seconds))
        hour, minute = divmod(rest, len(self.minutes))
        return self.hours[hour] * HOUR + self.minutes[minute] * MINUTE + self.seconds[second]

    def _times_before(self, clock: int) -> int:
        """How many of a matching day's firings come before this second of the day."""
        hour, minute, second = clock // HOUR, clock // MINUTE % 60, clock % 60
        passed = bisect_left(self.hours, hour) * len(self.minutes) * len(self.seconds)
        if hour in self.hours:
            passed += bisect_left(self.minutes, minute) * len(self.seconds)
            if minute in self.minutes:
                passed += bisect_left(self.seconds, second)
        return passed

    def _months_from(self, day: int, last_year: int = date.max.year) -> Iterator[list[int]]:
        today = _date(day)
        years = self.years
        for year in years[bisect_left(years, today.year) : bisect_right(years, last_year)]:
            skipped = bisect_left(self.months, today.month) if year == today.year else 0
            for month in self.months[skipped:]:
                yield self._days_of(year, month)

    def _months_back_from(self, day: int) -> Iterator[list[int]]:
        today = _date(day)
        for year in reversed(self.years[: bisect_right(self.years, today.year)]):
            reached = bisect_right(self.months, today.month) if year == today.year else None
            for month in reversed(self.months[:reached]):
                yield self._days_of(year, month)

    def _days_of(self, year: int, month: int) -> list[int]:
        days = self._known_months.get((year, month))
        if days is None:
            if len(self._known_months) >= 24:
                self._known_months.clear()  # The planner needs only the months around now.
            before = date(year, month, 1).toordinal() - _EPOCH_DAY - 1
            days = [before + day for day in self.days.in_month(year, month)]
            self._known_months[year, month] = days
        return days


def _date(day: int) -> date:
    return date.fromordinal(day + _EPOCH_DAY)
