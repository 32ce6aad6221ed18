"""Which of a schedule's due slots run, and which are skipped. Pure."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from querybeat.model.definition import CatchUp, Definition
from querybeat.model.ledger import Skip, SlotState, Span
from querybeat.model.schedule import Forecast, Schedule
from querybeat.model.slot import Slot
from querybeat.timing.durations import MICROSECOND
from querybeat.timing.timetable import Timetable
from querybeat.timing.zones import format_local

_GRACE_UNDER_NONE = timedelta(minutes=1)


@dataclass(slots=True)
class Progress:
    """A walk along the timetable."""

    timetable: Timetable
    next_slot: datetime | None
    last_slot: datetime | None
    skips_left: int
    slots: list[Slot] = field(default_factory=list)
    skipped: list[Span] = field(default_factory=list)

    @classmethod
    def of(cls, schedule: Schedule) -> "Progress":
        timetable = schedule.definition.timetable
        return cls(timetable, schedule.next_slot, schedule.last_slot, schedule.skips_left)

    def due(self, now: datetime) -> datetime | None:
        return self.next_slot if self.next_slot and self.next_slot <= now else None

    def run(self, slot: datetime) -> None:
        self.slots.append(Slot(slot, self._move_past(slot), slot))

    def skip_through(self, slot: datetime, reason: Skip) -> None:
        self.skipped.append(Span(self._move_past(slot), slot, SlotState.SKIPPED, reason))

    def skip_all_but_newest(self, now: datetime, reason: Skip) -> None:
        oldest = self.due(now)
        newest = oldest and self.timetable.latest(now)
        if oldest and newest and newest > oldest:
            self.skip_through(self.timetable.previous(newest) or oldest, reason)

    def skip_all(self, now: datetime, reason: Skip) -> None:
        if self.due(now) and (newest := self.timetable.latest(now)):
            self.skip_through(newest, reason)

    def skip_missed(self, policy: CatchUp, now: datetime) -> None:
        """The rule of catch-up. The slots that are still due afterwards are owed."""
        if policy is CatchUp.LATEST:
            self.skip_all_but_newest(now, Skip.CATCH_UP_LATEST)
        elif policy is CatchUp.NONE:
            self.skip_all_but_newest(now, Skip.CATCH_UP_NONE)
            if self.due(now - _GRACE_UNDER_NONE):
                self.skip_all(now, Skip.CATCH_UP_NONE)

    def count_due(self, now: datetime) -> int:
        return self.timetable.count(self.next_slot - MICROSECOND, now) if self.next_slot else 0

    def _move_past(self, slot: datetime) -> datetime:
        """Returns where the stretch that ends at `slot` begins."""
        start = self.last_slot or window_start(self.timetable, self.next_slot or slot)
        self.last_slot = slot
        self.next_slot = self.timetable.next_after(slot)
        return start


def window_start(timetable: Timetable, slot: datetime) -> datetime:
    return timetable.previous(slot) or timetable.before_first(slot)


def walk(schedule: Schedule, room: int, now: datetime) -> Progress:
    """Take up to `room` slots. With no room nothing is skipped yet, so an overrun is an outage."""
    progress = Progress.of(schedule)
    if room > 0:
        progress.skip_missed(schedule.definition.catch_up, now)
    while len(progress.slots) < room and (slot := progress.due(now)):
        if progress.skips_left:
            progress.skips_left -= 1
            progress.skip_through(slot, Skip.BACKING_OFF)
        else:
            progress.run(slot)
    return progress


def skip_before_start(schedule: Schedule, now: datetime) -> Progress:
    """With 'none', a schedule that is first enabled now runs not even the last minute's slot.

    The scheduler that it replaces has probably just run that one.
    """
    progress = Progress.of(schedule)
    if schedule.awaits_start and schedule.definition.catch_up is CatchUp.NONE:
        progress.skip_all(now, Skip.CATCH_UP_NONE)
    return progress


def forecast_of(schedule: Schedule, now: datetime) -> Forecast:
    """Of a paused schedule: if it were resumed now."""
    return forecast(schedule.definition, skip_before_start(schedule, now).next_slot, now)


def forecast(
    definition: Definition, next_slot: datetime | None, now: datetime, count: int = 3
) -> Forecast:
    timetable = definition.timetable
    progress = Progress(timetable, next_slot, last_slot=None, skips_left=0)
    past = progress.count_due(now)
    progress.skip_missed(definition.catch_up, now)
    slot, owed = progress.next_slot, progress.count_due(now)
    times: list[datetime] = []
    while slot and len(times) < count:
        times.append(slot)
        slot = timetable.next_after(slot)

    notices = []
    if uneven := timetable.gaps_notice():
        notices.append(uneven)
    if not times:
        notices.append("It has no time left to fire at, so it runs only when you execute it.")
    if next_slot and (past > 1 or past > owed):
        notices.append(_about_the_past(definition, next_slot, past, owed))
    return Forecast(timetable.describe(), tuple(times), past, owed, tuple(notices))


def _about_the_past(definition: Definition, oldest: datetime, past: int, owed: int) -> str:
    since = f"since {format_local(oldest, definition.time_zone)} {definition.time_zone}"
    if owed == past:
        return f"{past} slots are owed {since}. Catch-up runs them oldest first."
    rest = "only the newest runs" if owed else "none of them runs"
    return f"Slots missed {since}: {past}. With catch_up '{definition.catch_up}', {rest}."
