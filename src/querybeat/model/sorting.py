"""The orders in which schedules and runs are listed."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Generic, TypeVar


class ScheduleKey(StrEnum):
    NAME = "name"
    OWNER = "owner"
    HEALTH = "health"  # Failing, then with slots to mend, then stopped, then ended, then the rest.
    NEXT_RUN = "next_run"


class RunKey(StrEnum):
    RUN = "run"
    SCHEDULE = "schedule"
    STATE = "state"
    NOMINAL_TIME = "nominal_time"
    ENDED = "ended"
    TOOK = "took"


Key = TypeVar("Key", ScheduleKey, RunKey)


@dataclass(frozen=True, slots=True)
class Sort(Generic[Key]):
    """Rows that lack the value come last, either way."""

    key: Key
    descending: bool = False
