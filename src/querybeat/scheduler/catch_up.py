"""Which of a schedule's due slots run, and which are skipped. Pure."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta

from querybeat.model.definition import CatchUp
from querybeat.model.ledger import Outcome, Span
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Slot
from querybeat.timing.timetable import Timetable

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

    def skip_through(self, slot: datetime, reason: str) -> None:
        self.skipped.append(Span(self._move_past(slot), slot, Outcome.SKIPPED, reason))

    def skip_all_but_newest(self, now: datetime, reason: str) -> None:
        oldest = self.due(now)
        newest = oldest and self.timetable.latest(now)
        if oldest and newest and newest > oldest:
            self.skip_through(self.timetable.previous(newest) or oldest, reason)

    def _move_past(self, slot: datetime) -> datetime:
        """Returns where the stretch that ends at `slot` begins."""
        start = self.last_slot or window_start(self.timetable, self.next_slot or slot)
        self.last_slot = slot
        self.next_slot = self.timetable.next_after(slot)
        return start


def window_start(timetable: Timetable, slot: datetime) -> datetime:
    """The previous firing. A cron with none gets a second, so that its window is not empty."""
    return timetable.previous(slot) or slot - timedelta(seconds=1)


def walk(schedule: Schedule, room: int, now: datetime) -> Progress:
    """Take up to `room` slots. With no room nothing is skipped yet, so an overrun is an outage."""
    progress = Progress.of(schedule)
    policy = schedule.definition.catch_up
    if room > 0 and policy is not CatchUp.ALL:
        reason = f"missed, and catch_up is '{policy}'"
        progress.skip_all_but_newest(now, reason)
        newest = progress.due(now)
        if policy is CatchUp.NONE and newest and now - newest >= _GRACE_UNDER_NONE:
            progress.skip_through(newest, reason)
    while len(progress.slots) < room and (slot := progress.due(now)):
        if progress.skips_left:
            progress.skips_left -= 1
            progress.skip_through(slot, "backing off after failures")
        else:
            progress.run(slot)
    return progress
