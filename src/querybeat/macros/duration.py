"""moment's units, and an amount of time."""

import math
from dataclasses import dataclass

from querybeat.errors import Invalid, suggest
from querybeat.macros.values import Arguments, Builtin, Value, to_number, to_text

_SHORT_UNITS = {
    "ms": "millisecond",
    "s": "second",
    "m": "minute",
    "h": "hour",
    "d": "day",
    "D": "date",
    "w": "week",
    "W": "isoWeek",
    "M": "month",
    "Q": "quarter",
    "y": "year",
    "DDD": "dayOfYear",
    "e": "weekday",
    "E": "isoWeekday",
    "gg": "weekYear",
    "GG": "isoWeekYear",
}
_UNITS = {unit.lower(): unit for unit in _SHORT_UNITS.values()}

MILLIS = {"millisecond": 1, "second": 1000, "minute": 60_000, "hour": 3_600_000}
DAYS = {"day": 1, "week": 7}
MONTHS = {"month": 1, "quarter": 3, "year": 12}
DAY_MILLIS = 86_400_000


def unit_named(name: str) -> str:
    """moment ignores a unit that it does not know, which gives a wrong date in silence."""
    unit = _SHORT_UNITS.get(name) or _UNITS.get(name.lower().removesuffix("s"))
    if unit is None:
        raise Invalid(f"{name[:40]!r} is not a unit of time. {suggest(name[:40], _UNITS.values())}")
    return unit


def finite(value: Value) -> float:
    number = to_number(value)
    if not math.isfinite(number):
        raise Invalid(f"Expected a number, and got {to_text(value)[:40]!r}.")
    return number


@dataclass(frozen=True)
class Duration(Builtin):
    """Three parts, because days and months vary in length."""

    millis: float = 0
    days: float = 0
    months: float = 0

    @classmethod
    def of(cls, amount: float, unit: str) -> "Duration":
        if unit not in MILLIS | DAYS | MONTHS:
            raise Invalid(f"'{unit}' is not a length of time. Use days, weeks or the like.")
        return cls(*(amount * part.get(unit, 0) for part in (MILLIS, DAYS, MONTHS)))

    @classmethod
    def from_arguments(cls, args: Arguments) -> "Duration":
        """(7, 'days'), the older ('days', 7), ({days: 7}), a duration, or milliseconds."""
        first = args[0]
        if isinstance(first, Duration):
            return first
        if isinstance(first, dict):
            parts = (cls.of(finite(amount), unit_named(unit)) for unit, amount in first.items())
            return sum(parts, start=cls())
        if not args.has(1):
            return cls(millis=finite(first))
        if isinstance(first, str) and math.isnan(to_number(first)):
            return cls.of(finite(args[1]), unit_named(first))
        return cls.of(finite(first), unit_named(args.text(1)))

    def __add__(self, other: "Duration") -> "Duration":
        return Duration(
            self.millis + other.millis, self.days + other.days, self.months + other.months
        )

    def __neg__(self) -> "Duration":
        return Duration(-self.millis, -self.days, -self.months)

    def __str__(self) -> str:
        return to_text(self.primitive())

    def primitive(self) -> float:
        """In milliseconds, with moment's year of 365 days and month of 30."""
        years = int(self.months / 12)
        days = self.days + years * 365 + (self.months - years * 12) * 30
        return float(self.millis + days * DAY_MILLIS)
