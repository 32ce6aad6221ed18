"""One nominal time of a schedule, with the data window that it stands for."""

from dataclasses import dataclass
from datetime import datetime


@dataclass(frozen=True, slots=True)
class Slot:
    """The window is [start, end). It ends at the nominal time, except on a manual run."""

    nominal_time: datetime
    window_start: datetime
    window_end: datetime
