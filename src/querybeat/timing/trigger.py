"""The two kinds of trigger. These are stored, so their fields are part of the format."""

from dataclasses import dataclass
from datetime import time
from enum import StrEnum


class Unit(StrEnum):
    SECOND = "second"
    MINUTE = "minute"
    HOUR = "hour"
    DAY = "day"
    WEEK = "week"
    MONTH = "month"
    YEAR = "year"


@dataclass(frozen=True, slots=True)
class Cron:
    """A Quartz expression, as it was written."""

    expression: str


@dataclass(frozen=True, slots=True)
class Interval:
    """Slot k is the start plus k periods. `at` moves the start on to that time of day."""

    count: int
    unit: Unit
    at: time | None = None


Trigger = Cron | Interval
