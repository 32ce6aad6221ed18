"""What whoever saves a schedule should know about its windows and its zone. Pure."""

import re
from collections.abc import Iterator
from datetime import datetime

from querybeat.model import rendering, slot_use
from querybeat.model.built_in_macros import WINDOW_DATE, bare
from querybeat.model.definition import Definition
from querybeat.model.schedule import Schedule
from querybeat.model.slot import SlotUse, Window
from querybeat.scheduler.slots import awaited, position
from querybeat.scheduler.slots.catch_up import forecast
from querybeat.scheduler.slots.zone_moves import has_timetable
from querybeat.timing.zones import format_local


def about_the_seam(before: Schedule, new: Definition, now: datetime) -> list[str]:
    """What an edit of the zone or the alignment may have it process twice, or never."""
    if before.last_slot is None or not has_timetable(before):
        return []
    old = before.definition
    ended = old.timetable.window_edge(before.last_slot)
    starts = new.timetable.window_edge(position.last_after_edit(before, new) or before.last_slot)
    notices = []
    if slot_use.of(new) is SlotUse.WINDOW:
        notices += _about_the_window(ended, starts, new.time_zone)
    coming = position.after_edit(before, new, now)
    if coming and old.time_zone != new.time_zone:
        notices += _about_window_macros(old, ended, new, starts)
        notices += _about_the_next_time(before, before.last_slot, new, coming)
    return notices


def _about_the_window(ended: datetime, starts: datetime, zone: str) -> list[str]:
    if starts == ended:
        return []
    seam = Window(min(starts, ended), max(starts, ended)).in_words(zone)
    if starts < ended:
        return [f"Its next window reads {seam} again. A command that appends repeats those rows."]
    return [f"No window covers {seam}, between its last and its next. Process those rows yourself."]


def _about_window_macros(
    old: Definition, ended: datetime, new: Definition, starts: datetime
) -> Iterator[str]:
    """The same instant has another clock time in the new zone, and maybe another date."""
    was, becomes = ended.astimezone(old.timetable.zone), starts.astimezone(new.timetable.zone)
    if becomes.date() != was.date() and _may_read(new, WINDOW_DATE):
        yield (
            f"Its next $window_date$ is {becomes.date()}, where it would have been {was.date()}. "
            "So a day may be processed twice, or left out."
        )
    if starts == ended and bare(was) != bare(becomes) and _may_read(new, "window_start"):
        fate = "twice" if bare(becomes) < bare(was) else "never"
        yield (
            f"Its last window ended at {bare(was)}, and its next $window_start$ is "
            f"{bare(becomes)}. Unless the command reads that as a time in {new.time_zone}, the "
            f"rows between them are read {fate}. $window_start_iso$ names its offset."
        )


def _may_read(definition: Definition, macro: str) -> bool:
    """For a macro of the window. Of a script file, no more is known than that it reads one."""
    texts = [*rendering.all_texts(definition), *(each.expression for each in definition.macros)]
    if any(re.search(rf"\b{macro}\b", text) for text in texts):
        return True
    return bool(slot_use.scripts_of(definition)) and slot_use.of(definition) is SlotUse.WINDOW


def _about_the_next_time(
    before: Schedule, last_slot: datetime, new: Definition, coming: datetime
) -> Iterator[str]:
    old = before.definition
    reads_its_time = slot_use.of(new) is SlotUse.TIME
    if coming == before.next_slot and not reads_its_time:
        return
    reached, again = format_local(last_slot, old.time_zone), format_local(coming, new.time_zone)
    if again <= reached:
        yield (
            f"It has reached {reached} in {old.time_zone}, but {again} is still to come in "
            f"{new.time_zone}. To leave that slot out, set a later start."
        )
    elif reads_its_time and before.next_slot:
        was = before.next_slot.astimezone(old.timetable.zone).date()
        becomes = coming.astimezone(new.timetable.zone).date()
        if was != becomes:
            yield (
                f"Its next slot is dated {becomes}, where it would have been {was}. "
                "So a day may be processed twice, or left out."
            )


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
