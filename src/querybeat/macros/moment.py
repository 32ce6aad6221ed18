"""moment 2.6's date arithmetic. As there, a moment changes in place."""

import calendar
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta, tzinfo

from querybeat.errors import Invalid
from querybeat.macros import dates
from querybeat.macros.duration import DAY_MILLIS, DAYS, MILLIS, MONTHS, Duration
from querybeat.macros.formats import EPOCH, format_moment, offset_minutes
from querybeat.macros.values import Builtin

FIELDS: dict[str, Callable[[datetime], int]] = {
    "millisecond": lambda at: at.microsecond // 1000,
    "second": lambda at: at.second,
    "minute": lambda at: at.minute,
    "hour": lambda at: at.hour,
    "date": lambda at: at.day,
    "day": dates.weekday,
    "weekday": dates.weekday,
    "isoWeekday": datetime.isoweekday,
    "dayOfYear": dates.day_of_year,
    "week": dates.week,
    "isoWeek": lambda at: at.isocalendar().week,
    "month": lambda at: at.month - 1,
    "quarter": dates.quarter,
    "year": lambda at: at.year,
    "weekYear": dates.week_year,
    "isoWeekYear": lambda at: at.isocalendar().year,
}

# One more of a field is one more of this unit.
_STEPS = {
    **dict.fromkeys(("date", "weekday", "isoWeekday", "dayOfYear"), "day"),
    **dict.fromkeys(("weekYear", "isoWeekYear"), "year"),
    "isoWeek": "week",
}

_MIDNIGHT = {"hour": 0, "minute": 0, "second": 0, "millisecond": 0}
_STARTS: dict[str, dict[str, int]] = {
    "year": {"month": 0, "date": 1, **_MIDNIGHT},
    "quarter": {"date": 1, **_MIDNIGHT},
    "month": {"date": 1, **_MIDNIGHT},
    "week": {**_MIDNIGHT, "weekday": 0},
    "isoWeek": {**_MIDNIGHT, "isoWeekday": 1},
    "day": _MIDNIGHT,
    "date": _MIDNIGHT,
    "hour": {"minute": 0, "second": 0, "millisecond": 0},
    "minute": {"second": 0, "millisecond": 0},
    "second": {"millisecond": 0},
    "millisecond": {},
}


def to_millis(instant: datetime) -> int:
    return (instant - EPOCH) // timedelta(milliseconds=1)


@dataclass(eq=False)
class Moment(Builtin):
    millis: int
    zone: tzinfo
    home: tzinfo  # The schedule's zone, which `local()` returns to.

    def __str__(self) -> str:
        return format_moment(self.wall, "ddd MMM DD YYYY HH:mm:ss [GMT]ZZ")

    def primitive(self) -> float:
        return float(self.millis)

    @property
    def wall(self) -> datetime:
        return (EPOCH + timedelta(milliseconds=self.millis)).astimezone(self.zone)

    @property
    def days_in_month(self) -> int:
        return calendar.monthrange(self.wall.year, self.wall.month)[1]

    def clone(self) -> "Moment":
        return replace(self)

    def iso_string(self) -> str:
        return format_moment(self.wall.astimezone(UTC), "YYYY-MM-DDTHH:mm:ss.SSS[Z]")

    def get(self, field: str) -> int:
        return FIELDS[field](self.wall)

    def set(self, field: str, value: int) -> "Moment":
        """A value out of range carries over: `date(0)` is the last day of the month before."""
        change = value - self.get(field)
        unit = _STEPS.get(field, field)
        if unit in MILLIS:
            self._move_to(self.wall + timedelta(milliseconds=change * MILLIS[unit]))
        elif field == "year":
            # moment 2.6 does not clamp here: 29 February becomes 1 March.
            first = self.wall.replace(year=value, day=1)
            self._move_to(first + timedelta(days=self.wall.day - 1))
        else:
            self.add(Duration.of(change, unit))
        return self

    def add(self, duration: Duration) -> "Moment":
        """Hours and less are real time; days and months follow the wall clock."""
        self.millis = int(self.millis + duration.millis)
        if duration.days:
            day = self.wall.day
            self._move_to(self.wall + timedelta(days=int(day + duration.days) - day))
        if duration.months:
            wall = self.wall
            years, month = divmod(int(wall.month - 1 + duration.months), 12)
            first = wall.replace(year=wall.year + years, month=month + 1, day=1)
            last_day = calendar.monthrange(first.year, first.month)[1]
            self._move_to(first.replace(day=min(wall.day, last_day)))
        return self

    def start_of(self, unit: str) -> "Moment":
        if unit not in _STARTS:
            raise Invalid(f"'{unit}' has no start or end. Use day, week, month or the like.")
        for field, value in _STARTS[unit].items():
            self.set(field, value)
        if unit == "quarter":
            self.set("month", self.get("month") // 3 * 3)
        return self

    def end_of(self, unit: str) -> "Moment":
        self.start_of(unit).add(Duration.of(1, _STEPS.get(unit, unit)))
        return self.add(Duration(millis=-1))

    def since(self, other: "Moment", unit: str) -> float:
        """This less the other, with its fraction."""
        other = replace(other, zone=self.zone)
        if unit in MILLIS:
            return (self.millis - other.millis) / MILLIS[unit]
        if unit in DAYS:
            return (self._wall_millis() - other._wall_millis()) / (DAYS[unit] * DAY_MILLIS)
        if unit not in MONTHS:
            raise Invalid(f"'{unit}' is not a length of time. Use days, weeks or the like.")
        whole = (self.wall.year - other.wall.year) * 12 + self.wall.month - other.wall.month
        mean_month = (self.days_in_month + other.days_in_month) * DAY_MILLIS / 2
        return (whole + (self._into_month() - other._into_month()) / mean_month) / MONTHS[unit]

    def _wall_millis(self) -> int:
        return self.millis + offset_minutes(self.wall) * 60_000

    def _into_month(self) -> int:
        return self._wall_millis() - self.clone().start_of("month")._wall_millis()

    def _move_to(self, wall: datetime) -> None:
        # JavaScript reads a missing or repeated local time with the offset before the change.
        self.millis = to_millis(wall.replace(fold=0))
