"""Which slots `AFTER` ties together: those of the upstream whose window ends in ours. Pure."""

from datetime import datetime

from querybeat.model.definition import Definition
from querybeat.model.slot import Slot, Window
from querybeat.model.trigger_history import Slots
from querybeat.timing.durations import MICROSECOND

Stretch = tuple[datetime, datetime]  # The slots in (after, last].


def stretch(upstream: Definition, its_slots: Slots, window: Window) -> Stretch | None:
    """The upstream's slots whose window ends in (start, end], else the latest before those."""
    through = upstream.timetable.last_ending_by(window.end)
    last = its_slots.latest(min(through, upstream.end or through))
    if last is None:
        return None
    return min(upstream.timetable.last_ending_by(window.start), last - MICROSECOND), last


def awaiting(upstream: Definition, dependant: Definition, slot: Slot) -> Stretch:
    """The other way round: the dependant's slots that await this upstream slot."""
    theirs, ours = upstream.timetable.unbounded(), dependant.timetable.unbounded()
    end = theirs.window_edge(slot.nominal_time)
    next_end = theirs.window_edge(theirs.next_after(slot.nominal_time) or slot.nominal_time)
    after = ours.last_ending_by(end - MICROSECOND)
    holds_it = ours.next_after(after) or end
    return after, max(holds_it, ours.last_ending_by(next_end - MICROSECOND))
