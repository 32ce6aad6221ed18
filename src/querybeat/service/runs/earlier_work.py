"""Reads what has been done already of the work that a rerun takes up."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from querybeat.errors import Invalid
from querybeat.metastore import Transaction, runs, slot_runs, spans
from querybeat.model.backfill import PastSlot
from querybeat.model.filters import RunFilter
from querybeat.model.ledger import SlotState, span_holding
from querybeat.model.run import UNFINISHED, Run, RunKind
from querybeat.model.schedule import Schedule
from querybeat.service.caller import Caller
from querybeat.service.runs import repeats
from querybeat.timing.durations import MICROSECOND
from querybeat.timing.zones import format_utc


def past_of(tx: Transaction, caller: Caller, schedule: Schedule, run: Run) -> repeats.Past:
    """Raises Invalid if its slot may not be run again just now."""
    if not run.is_of_slot:
        return repeats.Past(_tries(tx, schedule, run), run)
    latest, time = _latest_to_rerun(tx, caller, schedule, run), run.nominal_time
    older = [each for each in _tries(tx, schedule, run) if each.id < latest.id]
    furthest = slot_runs.half_done(tx, schedule.id, time, time).get(time, latest)
    return repeats.Past([latest, *older], furthest, state_of_slot(tx, schedule, time))


def pasts_of(
    tx: Transaction, schedule: Schedule, slots: Sequence[PastSlot]
) -> dict[datetime, repeats.Past]:
    """The same for many slots, which are oldest first. By nominal time."""
    if not slots:
        return {}
    first, last = slots[0].slot.nominal_time, slots[-1].slot.nominal_time
    half_done = slot_runs.half_done(tx, schedule.id, first, last)
    older = defaultdict(list)
    for run in slot_runs.superseded_work(tx, schedule.id, first, last):
        older[run.nominal_time].append(run)
    pasts = {}
    for each in slots:
        time = each.slot.nominal_time
        tries = [each.latest, *older[time]] if each.latest else []
        pasts[time] = repeats.Past(tries, half_done.get(time, each.latest), each.state)
    return pasts


def _tries(tx: Transaction, schedule: Schedule, run: Run) -> list[Run]:
    """Newest first. A rerun keeps the nominal time, also of a run by hand."""
    at_its_time = RunFilter(
        namespace=schedule.namespace,
        schedule_id=schedule.id,
        nominal_from=run.nominal_time,
        nominal_before=run.nominal_time + MICROSECOND,
    )
    return [each for each in runs.matching(tx, at_its_time) if each.is_of_slot == run.is_of_slot]


def _latest_to_rerun(tx: Transaction, caller: Caller, schedule: Schedule, run: Run) -> Run:
    time = run.nominal_time
    latest = slot_runs.latest_of_slots(tx, schedule.id, time, time).get(time, run)
    if not latest.finished:
        raise Invalid(
            f"The slot {format_utc(time)} is being run again already, by run {latest.id}. "
            "Wait for its end, or cancel it."
        )
    under_way = RunFilter(
        namespace=caller.namespace,
        schedule_id=schedule.id,
        kinds=[RunKind.RERUN],
        states=UNFINISHED,
    )
    limit = caller.node.config.rerun_limit
    if runs.count(tx, under_way) >= limit:
        raise Invalid(
            f"'{schedule.name}' has reached rerun_limit, which is {limit} reruns at a time. "
            "Wait for some to end, or use a backfill."
        )
    return latest


def state_of_slot(tx: Transaction, schedule: Schedule, slot: datetime) -> SlotState:
    span = span_holding(spans.between(tx, schedule.id, slot - MICROSECOND, slot), slot)
    return SlotState.of(span)
