"""A schedule's slots through all its edits, each by the trigger that was in force."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from querybeat.errors import Invalid
from querybeat.model.definition import Definition
from querybeat.timing.durations import MICROSECOND
from querybeat.timing.timetable import Timetable

_EARLIEST = datetime(1969, 1, 1, tzinfo=UTC)
_LATEST = datetime(2201, 1, 1, tzinfo=UTC)


class Edit(NamedTuple):
    """Where one version took over. Its first slot's window reaches back to `slots_after`."""

    definition: Definition
    slots_after: datetime  # The newest slot of earlier versions.
    first_slot: datetime | None  # None if it is simply the next firing.


class _Period(NamedTuple):
    """The slots in (after, last] are this timetable's."""

    after: datetime
    last: datetime
    timetable: Timetable


class TriggerHistory:
    """It has no start or end: the first trigger is followed back, and the newest one on."""

    def __init__(self, newest_first: Iterable[Edit]) -> None:
        periods: list[_Period] = []
        last = _LATEST
        for edit in newest_first:
            try:
                timetable = edit.definition.timetable.unbounded()
            except Invalid:
                if not periods:
                    continue
                timetable = periods[-1].timetable  # The edit that mended it is the best guess.
            after = edit.first_slot - MICROSECOND if edit.first_slot else edit.slots_after
            periods.append(_Period(after, last, timetable))
            last = min(last, after, edit.slots_after)
        if periods:
            periods[-1] = periods[-1]._replace(after=_EARLIEST)
        self._periods = periods[::-1]

    def between(self, after: datetime, last: datetime) -> Iterator[datetime]:
        """The slots in (after, last], oldest first."""
        for period in self._within(after, last):
            yield from period.timetable.between(period.after, period.last)

    def count(self, after: datetime, last: datetime) -> int:
        return sum(
            each.timetable.count(each.after, each.last) for each in self._within(after, last)
        )

    def latest(self, instant: datetime) -> datetime | None:
        """The last slot at or before an instant."""
        for period in reversed(self._within(_EARLIEST, instant)):
            slot = period.timetable.latest(period.last)
            if slot and slot > period.after:
                return slot
        return None

    def window_start(self, slot: datetime) -> datetime:
        return self.latest(slot - MICROSECOND) or self._periods[-1].timetable.before_first(slot)

    def _within(self, after: datetime, last: datetime) -> list[_Period]:
        return [
            _Period(max(period.after, after), min(period.last, last), period.timetable)
            for period in self._periods
            if max(period.after, after) < min(period.last, last)
        ]


Slots = Timetable | TriggerHistory
