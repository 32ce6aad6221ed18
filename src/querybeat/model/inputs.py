"""The data that a slot waits for. Windows count intervals from the slot, both ends included."""

from dataclasses import dataclass
from datetime import datetime

from querybeat.timing.trigger import Interval


@dataclass(frozen=True, slots=True, kw_only=True)
class FileInput:
    path: str  # May hold macros and strftime codes.
    done_flag: str | None = None
    window_start: int = 0
    window_end: int = 0
    interval: Interval | None = None  # Default: the schedule's own period, or a day for a cron.
    id: str | None = None


@dataclass(frozen=True, slots=True)
class PartitionColumn:
    """Every value must exist. A value may hold macros and strftime codes; "" matches any."""

    name: str
    values: tuple[str, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class TableInput:
    schema: str
    name: str
    columns: tuple[PartitionColumn, ...] = ()
    window_start: int = 0
    window_end: int = 0
    interval: Interval | None = None  # Default: a day.
    initial_instance: datetime | None = None
    time_zone: str | None = None


@dataclass(frozen=True, slots=True)
class InputReport:
    """What the last look at a run's inputs saw. An error is not the same as missing."""

    found: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()

    @property
    def ready(self) -> bool:
        return not self.missing and not self.errors

    def lacks_schedule(self, name: str) -> bool:
        """Whether this upstream holds the run back."""
        return any(_is_about(label, name) for label in (*self.missing, *self.errors))

    def without_word_of(self, name: str) -> "InputReport":
        """For someone who may not read this upstream."""

        def masked(labels: tuple[str, ...]) -> tuple[str, ...]:
            shown = ("a hidden schedule" if _is_about(each, name) else each for each in labels)
            return tuple(dict.fromkeys(shown))

        return InputReport(masked(self.found), masked(self.missing), masked(self.errors))

    def with_renamed(self, old: str, new: str) -> "InputReport":
        """As if this upstream had had its new name at the look."""

        def renamed(label: str) -> str:
            rest = label[len(f"schedule {old}") :]
            return f"schedule {new}{rest}" if _is_about(label, old) else label

        parts = (self.found, self.missing, self.errors)
        return InputReport(*(tuple(map(renamed, labels)) for labels in parts))

    def __add__(self, other: "InputReport") -> "InputReport":
        return InputReport(
            self.found + other.found, self.missing + other.missing, self.errors + other.errors
        )


def _is_about(label: str, schedule_name: str) -> bool:
    """`scheduler.slots.upstream` writes these labels."""
    name = schedule_name.lower()
    return label.lower().startswith((f"schedule {name},", f"schedule {name}:"))
