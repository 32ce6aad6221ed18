"""A stretch of time that a user asks about."""

from dataclasses import dataclass
from datetime import UTC, datetime

from querybeat.errors import Invalid
from querybeat.timing.durations import MICROSECOND
from querybeat.timing.zones import format_utc, parse_instant

_EARLIEST = datetime(1969, 1, 1, tzinfo=UTC)
_LATEST = datetime(2201, 1, 1, tzinfo=UTC)


@dataclass(frozen=True, slots=True)
class TimeRange:
    start: datetime = _EARLIEST
    end: datetime = _LATEST  # Excluded.

    @classmethod
    def read(cls, start_text: str | None, end_text: str | None, zone: str) -> "TimeRange":
        """A time without an offset is in `zone`. An end that is None is open."""
        start = _EARLIEST if start_text is None else parse_instant(start_text, zone, field="from")
        end = _LATEST if end_text is None else parse_instant(end_text, zone, field="to")
        if end <= start:
            raise Invalid(
                f"The range from {format_utc(start)} to {format_utc(end)} is empty. "
                "Its end is excluded, so give a later one.",
                field="to",
            )
        return cls(start, end)

    @property
    def stretch(self) -> tuple[datetime, datetime]:
        """The same slots as (after, last], which is how the ledger counts."""
        return self.start - MICROSECOND, self.end - MICROSECOND
