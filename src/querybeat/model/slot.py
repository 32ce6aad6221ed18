"""One nominal time of a schedule, with the data window that it stands for."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum


@dataclass(frozen=True, slots=True)
class Slot:
    """The window is [start, end). It ends at the nominal time, except on a manual run."""

    nominal_time: datetime
    window_start: datetime
    window_end: datetime


@dataclass(frozen=True, slots=True)
class Window:
    """The data in [start, end), as a job and its user see it."""

    start: datetime
    end: datetime


class SlotUse(IntEnum):
    """How much of its slot a job reads, which says what is lost when a slot is skipped."""

    NONE = 0  # Every slot does the same work, so a later one makes up for it.
    TIME = 1  # The nominal time.
    WINDOW = 2  # The rows of a skipped window are never processed.
