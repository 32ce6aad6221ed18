"""A schedule's health in words, with the commands that would mend it."""

from collections.abc import Collection, Iterator
from datetime import datetime

from querybeat.metastore import Transaction, overview, runs, schedules, spans
from querybeat.metastore.health import windows_done_by_hand
from querybeat.model import advice
from querybeat.model.explanation import Finding
from querybeat.model.filters import RunFilter
from querybeat.model.ledger import GAP, SlotState, span_holding
from querybeat.model.run import UNFINISHED, Run, RunState
from querybeat.model.schedule import Schedule
from querybeat.service.diagnosis.health import Health, ToMend, latest_run
from querybeat.service.diagnosis.why_runs import first_line
from querybeat.timing.durations import plural
from querybeat.timing.zones import format_utc

_GAPS_SHOWN = 5


def of_health(tx: Transaction, schedule: Schedule, health: Health) -> Iterator[Finding]:
    if health.failing:
        yield Finding("failing", "It is failing.")
    if run := health.failed_manual_run:
        text = f"Manual run {run.id} ended as {run.state}: {first_line(run.error or '')}"
        yield Finding(run.state.value, text, advice.command("rerun", run.id), run.id)
    under_way = overview.slots_under_way(tx, schedule.id) if health.to_mend else set()
    for to_mend in health.to_mend:
        if to_mend.label == GAP:
            yield from of_gaps(tx, schedule, to_mend, under_way)
        else:
            yield _failures(tx, schedule, to_mend, under_way)
        yield from _done_by_hand(tx, schedule, to_mend)
    yield from _last_run(tx, schedule, health)


def _failures(
    tx: Transaction, schedule: Schedule, to_mend: ToMend, under_way: Collection[datetime]
) -> Finding:
    state, run = to_mend.label, latest_run(tx, schedule, to_mend)
    again = sum(span_holding(to_mend.spans, slot) is not None for slot in under_way)
    text = f"Left to mend: {plural(to_mend.slots, f'{state} slot')}, "
    text += f"{_times(to_mend.first, to_mend.last)}.{_being_run(again)}"
    if state == SlotState.LOST:
        text += " Check what took effect first."
    if run:
        text += f" Run {run.id} ended with: {first_line(run.error or '')}"

    if again >= to_mend.slots:
        fix = None
    elif run and to_mend.slots == 1:
        fix = advice.command("rerun", run.id)
    else:
        fix = advice.on_slots("rerun", schedule, to_mend.first, to_mend.last, "--state", state)
    return Finding(state, text, fix, run.id if run else None, to_mend.slots)


def of_gaps(
    tx: Transaction, schedule: Schedule, to_mend: ToMend, under_way: Collection[datetime]
) -> Iterator[Finding]:
    """A command for each: one backfill over several would also run slots skipped on purpose."""
    triggers = schedules.trigger_history(tx, schedule.id)
    rest = to_mend.slots
    for gap in to_mend.spans[:_GAPS_SHOWN]:
        slots = max(triggers.count(gap.after, gap.last), 1)
        first = next(triggers.between(gap.after, gap.last), gap.last)
        again = sum(map(gap.holds, under_way))
        text = (
            f"Left to mend: a gap of {plural(slots, 'slot')}, {_times(first, gap.last)}. "
            f"No run has read those windows.{_being_run(again)}"
        )
        fix = advice.on_slots("backfill", schedule, first, gap.last) if again < slots else None
        yield Finding(GAP, text, fix, slots=slots)
        rest -= slots
    if later := to_mend.spans[_GAPS_SHOWN:]:
        text = f"Left to mend: {plural(rest, 'slot')} in {plural(len(later), 'later gap')}."
        yield Finding(GAP, text, slots=rest)


def _times(first: datetime, last: datetime) -> str:
    if first == last:
        return f"at {format_utc(first)}"
    return f"from {format_utc(first)} to {format_utc(last)}"


def _being_run(count: int) -> str:
    return f" Under way: {count}." if count else ""


def _done_by_hand(tx: Transaction, schedule: Schedule, to_mend: ToMend) -> Iterator[Finding]:
    """A manual run takes the latest slot's window, and yet leaves that slot as it was."""
    done = windows_done_by_hand(tx, schedule.id)
    slots = [slot for slot in done if span_holding(to_mend.spans, slot)]
    if slots and not schedule.definition.idempotent:
        newest = max(slots)
        text = (
            f"Manual runs have succeeded on the windows of {len(slots)} of those, the last for "
            f"{format_utc(newest)}. A command that appends would add their rows again."
        )
        yield Finding("done_by_hand", text, run_id=done[newest])


def _last_run(tx: Transaction, schedule: Schedule, health: Health) -> Iterator[Finding]:
    """One that failed is told of above, for as long as that matters."""
    finished = RunFilter(
        namespace=schedule.namespace, schedule_id=schedule.id, states=set(RunState) - UNFINISHED
    )
    for run in runs.matching(tx, finished, limit=1):
        text = f"Its last run, {run.id} for {format_utc(run.nominal_time)}, ended as {run.state}"
        if run.state is RunState.SUCCEEDED and not health.failing:
            yield Finding("succeeded", f"{text}.", run_id=run.id)
        elif run.state is RunState.CANCELLED:
            fix = advice.command("rerun", run.id) if _left_undone(tx, schedule, run) else None
            yield Finding("cancelled", f"{text}: {first_line(run.error or '')}", fix, run.id)


def _left_undone(tx: Transaction, schedule: Schedule, cancelled: Run) -> bool:
    """Not so if it was a repeat of a slot that had succeeded."""
    slot = cancelled.nominal_time
    if cancelled.rerun_number is None:
        return cancelled.rerun_of is None
    recorded = span_holding(spans.between(tx, schedule.id, slot, slot), slot)
    is_first_run = cancelled.rerun_number == 1 and SlotState.of(recorded) is SlotState.CANCELLED
    return is_first_run and slot not in overview.slots_under_way(tx, schedule.id)
