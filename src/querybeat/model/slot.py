"""One nominal time of a schedule, with the data window that it stands for."""

from dataclasses import dataclass
from datetime import datetime
from enum import IntEnum

from querybeat.timing.zones import format_local


@dataclass(frozen=True, slots=True)
class Slot:
    """Its window runs from the slot before to its own time, or on a manual run to the latest slot.

    That is before any alignment, as the ledger needs it. `Job.window_of` gives what a job reads.
    """

    nominal_time: datetime
    window_start: datetime
    window_end: datetime


@dataclass(frozen=True, slots=True)
class Window:
    """The data in [start, end), as a job and its user see it."""

    start: datetime
    end: datetime

    @property
    def is_empty(self) -> bool:
        return self.start >= self.end

    def in_words(self, zone: str) -> str:
        return f"{format_local(self.start, zone)} to {format_local(self.end, zone)} {zone}"


class SlotUse(IntEnum):
    """How much of its slot a job reads, which says what is lost when a slot is skipped."""

    NONE = 0  # Every slot does the same work, so a later one makes up for it.
    TIME = 1  # The nominal time.
    WINDOW = 2  # The rows of a skipped window are never processed.
