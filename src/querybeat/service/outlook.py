"""What a definition will do next, for replies and previews. Pure."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from querybeat.errors import Invalid
from querybeat.model.definition import CatchUp, Definition
from querybeat.model.schedule import Schedule
from querybeat.timing.zones import format_local

_JUST = timedelta(microseconds=1)
_STILL_ON_TIME = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Outlook:
    words: str  # The trigger.
    next_times: tuple[datetime, ...]  # Slots that will run, so owed ones come first.
    past: int  # Slots whose time has come and that are not planned yet.
    owed: int  # Those of them that catch-up will run.
    notices: tuple[str, ...]


def outlook(
    definition: Definition, next_slot: datetime | None, now: datetime, count: int = 3
) -> Outlook:
    timetable = definition.timetable
    past = timetable.count(next_slot - _JUST, now) if next_slot else 0
    slot, owed = next_slot, past
    if past and definition.catch_up is not CatchUp.ALL:
        slot, owed = timetable.latest(now), 1
        if definition.catch_up is CatchUp.NONE and slot and now - slot >= _STILL_ON_TIME:
            slot, owed = timetable.next_after(now), 0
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
    return Outlook(timetable.describe(), tuple(times), past, owed, tuple(notices))


def next_times(schedule: Schedule, now: datetime, count: int = 3) -> tuple[datetime, ...]:
    """A broken schedule has none."""
    try:
        return outlook(schedule.definition, schedule.next_run_time, now, count).next_times
    except Invalid:
        return ()


def _about_the_past(definition: Definition, oldest: datetime, past: int, owed: int) -> str:
    since = f"since {format_local(oldest, definition.time_zone)} {definition.time_zone}"
    if owed == past:
        return f"{past} slots are owed {since}. Catch-up runs them oldest first."
    rest = "only the newest runs" if owed else "none of them runs"
    return f"Slots missed {since}: {past}. With catch_up '{definition.catch_up}', {rest}."
