"""Where a schedule that has run goes on, after a change of its zone alone. Pure.

Each slot has a counterpart on the new zone's clock. It goes on with that of its next slot, so that
today's does not come again in the west, and tomorrow's is not passed over in the east.
"""

from dataclasses import dataclass
from datetime import UTC, datetime

from querybeat.errors import Invalid
from querybeat.model.definition import Definition
from querybeat.model.schedule import Schedule
from querybeat.timing.alignment import Alignment
from querybeat.timing.durations import MICROSECOND
from querybeat.timing.trigger import Cron


def has_timetable(schedule: Schedule) -> bool:
    """Its zone may have gone from this system, before the planner has marked it as broken."""
    try:
        return not schedule.broken and schedule.definition.timetable is not None
    except Invalid:
        return False


@dataclass(frozen=True, slots=True)
class ZoneMove:
    old: Definition
    new: Definition
    last_slot: datetime
    next_slot: datetime

    @classmethod
    def of(cls, schedule: Schedule, new: Definition) -> "ZoneMove | None":
        """None if the edit is of another kind. A start may keep its instant, or its clock time."""
        old, last_slot, next_slot = schedule.definition, schedule.last_slot, schedule.next_slot
        if not (last_slot and next_slot and has_timetable(schedule)):
            return None
        keeps_its_times = (old.trigger, old.align_window) == (new.trigger, new.align_window)
        if old.time_zone == new.time_zone or not keeps_its_times:
            return None
        move = cls(old, new, last_slot, next_slot)
        starts = (old.start, old.start and move._same_clock_time(old.start))
        return move if new.start in starts else None

    def new_last_slot(self) -> datetime:
        """Where the next window starts. In the west, that may lie in a day that has been read."""
        # False after an earlier move with no run since, which has placed it already.
        is_of_old_zone = self.old.timetable.latest(self.last_slot) == self.last_slot
        if not (self._has_whole_days and self._follows_the_clock and is_of_old_zone):
            return self.last_slot
        period_start = self.new.timetable.window_edge(self._same_clock_time(self.last_slot))
        return max(self.last_slot, period_start)

    def goes_on_after(self) -> datetime | None:
        """None if its slots are closer together than the clocks move. Then real time counts."""
        if self._has_whole_days:
            return self.new_last_slot()
        wanted = (
            self._same_clock_time(self.next_slot) if self._follows_the_clock else self.next_slot
        )
        previous = self.old.timetable.previous(self.next_slot) or self.last_slot
        if abs(wanted - self.next_slot) >= self.next_slot - previous:
            return None
        # An interval counts from its start, which may fall on another day or in summer time there.
        slots = self.new.timetable.unbounded()
        around = [slot for slot in (slots.first_from(wanted), slots.previous(wanted)) if slot]
        return min(around, key=lambda slot: abs(slot - wanted), default=wanted) - MICROSECOND

    @property
    def _has_whole_days(self) -> bool:
        return self.new.align_window not in (None, Alignment.HOUR)

    @property
    def _follows_the_clock(self) -> bool:
        """An interval without a time of day stays with the instant of its start."""
        trigger = self.new.trigger
        return (
            isinstance(trigger, Cron) or trigger.at is not None or self.new.start != self.old.start
        )

    def _same_clock_time(self, instant: datetime) -> datetime:
        local = instant.astimezone(self.old.timetable.zone)
        return local.replace(tzinfo=self.new.timetable.zone).astimezone(UTC)
