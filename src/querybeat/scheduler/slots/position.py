"""Where a schedule stands on its timetable when it is made and after an edit. Pure."""

from dataclasses import replace
from datetime import datetime

from querybeat.errors import Invalid
from querybeat.model.definition import Definition
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Slot
from querybeat.scheduler.slots.catch_up import window_start
from querybeat.scheduler.slots.zone_moves import ZoneMove
from querybeat.timing.durations import MICROSECOND
from querybeat.timing.trigger import Interval
from querybeat.timing.zones import format_local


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
    since = _goes_on_after(schedule, new, now)
    if last_slot := last_after_edit(schedule, new):
        # Nor one in the same aligned period, whose window would be empty.
        since = max(since, new.timetable.last_ending_by(last_slot))
    return new.timetable.next_after(since)


def last_after_edit(schedule: Schedule, new: Definition) -> datetime | None:
    """The slot from which the next window runs."""
    move = ZoneMove.of(schedule, new)
    return move.new_last_slot() if move else schedule.last_slot


def _goes_on_after(schedule: Schedule, new: Definition, now: datetime) -> datetime:
    old, move = schedule.definition, ZoneMove.of(schedule, new)
    if move and (since := move.goes_on_after()):
        return since
    if new.start and new.start not in (old.start, schedule.created_at.replace(microsecond=0)):
        return new.start - MICROSECOND
    reached = schedule.next_slot - MICROSECOND if schedule.next_slot else old.end or now
    # With the same slots it stays where it is, which a move of zone may have put past a firing.
    return min(now, reached) if schedule.broken or moves_slots(old, new) else reached


def moves_slots(old: Definition, new: Definition) -> bool:
    names = ("trigger", "time_zone", "start", "align_window")
    return any(getattr(new, name) != getattr(old, name) for name in names)


def check_new_start(before: Schedule, new: Definition, now: datetime, *, limit: bool) -> list[str]:
    """A start that moves back reruns nothing. That is a notice, or with `limit` a refusal."""
    start, zone = new.start, new.time_zone
    if before.last_slot is None or start is None:
        return []
    if limit:
        earliest, latest = sorted([now, before.next_slot or max(start, now)])
        earliest = earliest.replace(second=0, microsecond=0)
        if not earliest <= start <= latest:
            upper = f" to {format_local(latest, zone)}" if before.next_slot else " on"
            raise Invalid(
                f"start_time must be from {format_local(earliest, zone)}{upper} ({zone}), because "
                "the schedule has run. To run the past again use a backfill, or duplicate the "
                "schedule.",
                field="start_time",
            )
    elif start < (before.definition.start or before.created_at.replace(microsecond=0)):
        reached = f"{format_local(before.last_slot, zone)} {zone}"
        return [f"It has reached {reached}, so an earlier start runs nothing. Use a backfill."]
    return []


def manual_slot(definition: Definition, now: datetime) -> Slot:
    """The nominal time now, with the latest slot's window."""
    timetable = definition.timetable
    latest = (
        timetable.latest(now) or timetable.previous(now + MICROSECOND) or now.replace(microsecond=0)
    )
    return Slot(now.replace(microsecond=0), window_start(timetable, latest), latest)


def slot_at(definition: Definition, nominal_time: datetime) -> Slot:
    return Slot(nominal_time, window_start(definition.timetable, nominal_time), nominal_time)
