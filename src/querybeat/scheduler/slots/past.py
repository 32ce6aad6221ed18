"""What became of a schedule's past slots, by its runs and its ledger."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from querybeat.metastore import Transaction, backfills, runs, spans
from querybeat.model.backfill import PastSlot, SlotState
from querybeat.model.ledger import Span
from querybeat.model.run import Run
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Slot
from querybeat.scheduler.slots.catch_up import window_start
from querybeat.timing.timetable import Timetable

_JUST = timedelta(microseconds=1)


def horizon(schedule: Schedule, now: datetime) -> datetime:
    """Where the past ends. Slots after it are the planner's to make."""
    if schedule.last_slot:
        return schedule.last_slot
    bounds = [now, schedule.definition.end, schedule.next_slot and schedule.next_slot - _JUST]
    return min(bound for bound in bounds if bound)


def slots(tx: Transaction, schedule: Schedule, after: datetime, last: datetime) -> list[PastSlot]:
    """Those in (after, last], oldest first. The trigger is followed back beyond its start."""
    following = backfills.first_run_slot_after(tx, schedule.id, last)
    # Runs first: one that ends between the two reads is then in the ledger.
    latest = runs.latest_of_slots(tx, schedule.id, after + _JUST, following or last)
    recorded = spans.between(tx, schedule.id, after, last)
    ran = [latest[time] for time in sorted(latest)]
    timetable = schedule.definition.timetable.unbounded()

    found = []
    for slot in _tiled(timetable, ran, after, last):
        run = latest.get(slot.nominal_time)
        state = SlotState.of(_span_holding(recorded, slot.nominal_time))
        if run and not run.finished:
            state = SlotState.UNDER_WAY
        found.append(PastSlot(slot, state, run))
    return found


def _tiled(
    timetable: Timetable, ran: Sequence[Run], after: datetime, last: datetime
) -> Iterator[Slot]:
    """Runs keep their windows, even those of an earlier trigger. New slots fill the gaps."""
    reached: datetime | None = None
    for run in [*ran, None]:
        gap_end = min(run.window_start, last) if run else last
        for nominal in timetable.between(reached or after, gap_end):
            yield Slot(nominal, reached or window_start(timetable, nominal), nominal)
            reached = nominal
        if run is None or run.nominal_time > last:
            return
        yield run.slot
        reached = run.nominal_time


def _span_holding(recorded: Sequence[Span], slot: datetime) -> Span | None:
    place = bisect_left(recorded, slot, key=lambda span: span.last)
    return recorded[place] if place < len(recorded) and recorded[place].holds(slot) else None
