"""What whoever saves a schedule should know about its windows and its zone. Pure."""

from datetime import datetime

from querybeat.model import slot_use
from querybeat.model.definition import Definition
from querybeat.model.schedule import Schedule
from querybeat.model.slot import SlotUse, Window
from querybeat.scheduler.slots import awaited, position
from querybeat.scheduler.slots.catch_up import forecast
from querybeat.timing.zones import format_local


def about_the_seam(before: Schedule, new: Definition) -> list[str]:
    """After a change of alignment or zone, the next window may not start where the last ended."""
    if before.last_slot is None or before.broken or slot_use.of(new) is not SlotUse.WINDOW:
        return []
    ended = before.definition.timetable.window_edge(before.last_slot)
    starts = new.timetable.window_edge(before.last_slot)
    if starts == ended:
        return []
    seam = Window(min(starts, ended), max(starts, ended)).in_words(new.time_zone)
    if starts < ended:
        return [f"Its next window reads {seam} again. A command that appends repeats those rows."]
    return [f"No window covers {seam}, between its last and its next. Process those rows yourself."]


def about_a_repeated_time(before: Schedule, new: Definition, now: datetime) -> list[str]:
    """In a zone further west, the clock time of the latest slot may be still to come."""
    old_zone = before.definition.time_zone
    if before.last_slot is None or before.broken or old_zone == new.time_zone:
        return []
    coming = position.after_edit(before, new, now)
    if coming is None or coming == before.next_slot:
        return []
    reached, again = format_local(before.last_slot, old_zone), format_local(coming, new.time_zone)
    if again > reached:
        return []
    return [
        f"It has reached {reached} in {old_zone}, but {again} is still to come in "
        f"{new.time_zone}. To leave that slot out, set a later start."
    ]


def about_upstream(name: str, upstream: Definition, schedule: Schedule) -> str | None:
    """`AFTER` awaits no upstream window that runs over the end of ours."""
    dependant = schedule.definition
    if dependant.align_window is None or slot_use.of(upstream) is SlotUse.NONE:
        return None
    theirs = upstream.timetable.unbounded()
    for time in forecast(dependant, schedule.next_slot, schedule.updated_at).next_times:
        window = dependant.window_of(position.slot_at(dependant, time))
        stretch = awaited.stretch(upstream, theirs, window)
        if stretch and (reached := theirs.window_edge(stretch[1])) < window.end:
            rest = Window(max(reached, window.start), window.end).in_words(dependant.time_zone)
            return (
                f"The windows of '{name}' do not end where this schedule's do, so a run would not "
                f"wait for its data of {rest}. Give '{name}' an align_window that ends there."
            )
    return None
