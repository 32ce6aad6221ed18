"""The two kinds of trigger. These are stored, so their fields are part of the format."""

from dataclasses import dataclass
from datetime import time
from enum import StrEnum

from querybeat.timing.pattern import Pattern
from querybeat.timing.quartz import parse_quartz
from querybeat.timing.unix_cron import parse_unix_cron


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
    """An expression as it was written: Quartz's, or with `unix` a crontab's."""

    expression: str
    unix: bool = False

    @property
    def pattern(self) -> Pattern:
        return parse_unix_cron(self.expression) if self.unix else parse_quartz(self.expression)


@dataclass(frozen=True, slots=True)
class Interval:
    """Slot k is the start plus k periods. `at` moves the start on to that time of day."""

    count: int
    unit: Unit
    at: time | None = None


Trigger = Cron | Interval
