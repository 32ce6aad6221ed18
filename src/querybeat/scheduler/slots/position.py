"""Where a schedule stands on its timetable when it is made and after an edit. Pure."""

from dataclasses import replace
from datetime import datetime, timedelta

from querybeat.model.definition import Definition
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Slot
from querybeat.scheduler.slots.catch_up import window_start
from querybeat.timing.trigger import Interval

_JUST = timedelta(microseconds=1)


def with_start(definition: Definition, earlier: Schedule | None, now: datetime) -> Definition:
    """An interval without a start counts from the time of creation, and an edit keeps its phase."""
    if definition.start or not isinstance(definition.trigger, Interval):
        return definition
    if earlier is None:
        return replace(definition, start=now.replace(microsecond=0))
    kept = earlier.definition.start if earlier.definition.trigger == definition.trigger else None
    return replace(definition, start=kept or earlier.created_at.replace(microsecond=0))


def first_slot(definition: Definition, now: datetime) -> datetime | None:
    if definition.start:
        return definition.timetable.first_from(definition.start)
    return definition.timetable.next_after(now)


def after_edit(schedule: Schedule, new: Definition, now: datetime) -> datetime | None:
    """The next slot. Slots that were owed stay owed, and none that was planned comes again."""
    old = schedule.definition
    if new.start and new.start not in (old.start, schedule.created_at.replace(microsecond=0)):
        since = new.start - _JUST
    elif schedule.next_slot:
        since = min(now, schedule.next_slot - _JUST)
    else:
        since = min(now, old.end or now)
    return new.timetable.next_after(max(since, schedule.last_slot or since))


def manual_slot(definition: Definition, now: datetime) -> Slot:
    """The nominal time now, with the latest slot's window."""
    timetable = definition.timetable
    latest = timetable.latest(now) or timetable.previous(now + _JUST) or now.replace(microsecond=0)
    return Slot(now.replace(microsecond=0), window_start(timetable, latest), latest)


def slot_at(definition: Definition, nominal_time: datetime) -> Slot:
    return Slot(nominal_time, window_start(definition.timetable, nominal_time), nominal_time)
