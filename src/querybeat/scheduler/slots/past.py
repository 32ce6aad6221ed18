"""What became of a schedule's past slots, by its runs and its ledger."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from querybeat.metastore import Transaction, backfills, schedules, slot_runs, spans
from querybeat.model.backfill import PastSlot
from querybeat.model.ledger import SlotState, span_holding
from querybeat.model.run import Run
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Slot
from querybeat.model.trigger_history import TriggerHistory
from querybeat.timing.durations import MICROSECOND


def horizon(schedule: Schedule, now: datetime) -> datetime:
    """Where the past ends. Slots after it are the planner's to make."""
    if schedule.last_slot:
        return schedule.last_slot
    bounds = [now, schedule.definition.end, schedule.next_slot and schedule.next_slot - MICROSECOND]
    return min(bound for bound in bounds if bound)


def slots(tx: Transaction, schedule: Schedule, after: datetime, last: datetime) -> list[PastSlot]:
    """Those in (after, last], oldest first. Each follows the trigger that was in force."""
    following = backfills.first_run_slot_after(tx, schedule.id, last)
    # Runs first: one that ends between the two reads is then in the ledger.
    latest = slot_runs.latest_of_slots(tx, schedule.id, after + MICROSECOND, following or last)
    recorded = spans.between(tx, schedule.id, after, last)
    ran = [latest[time] for time in sorted(latest)]
    triggers = schedules.trigger_history(tx, schedule.id)

    found = []
    for slot in _tiled(triggers, ran, after, last):
        run = latest.get(slot.nominal_time)
        state = SlotState.of(span_holding(recorded, slot.nominal_time))
        if run and not run.finished:
            state = SlotState.UNDER_WAY
        found.append(PastSlot(slot, state, run))
    return found


def _tiled(
    triggers: TriggerHistory, ran: Sequence[Run], after: datetime, last: datetime
) -> Iterator[Slot]:
    """Runs keep their windows. The triggers give the slots that have no run."""
    reached: datetime | None = None
    for run in [*ran, None]:
        gap_end = min(run.window_start, last) if run else last
        for nominal in triggers.between(reached or after, gap_end):
            yield Slot(nominal, reached or triggers.window_start(nominal), nominal)
            reached = nominal
        if run is None or run.nominal_time > last:
            return
        yield run.slot
        reached = run.nominal_time
