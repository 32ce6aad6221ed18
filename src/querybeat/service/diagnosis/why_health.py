"""A schedule's health in words, with the commands that would mend it."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime

from querybeat.metastore import Transaction, overview, runs, slot_runs, spans
from querybeat.metastore.health import windows_done_by_hand
from querybeat.model import advice
from querybeat.model.advice import Finding
from querybeat.model.filters import RunFilter
from querybeat.model.ledger import GAP, SlotState, span_holding
from querybeat.model.report import RunReport
from querybeat.model.run import UNFINISHED, Run, RunState
from querybeat.model.schedule import Schedule
from querybeat.service import lookup
from querybeat.service.caller import Caller
from querybeat.service.diagnosis.health import Health, ToMend, latest_run
from querybeat.service.diagnosis.why_runs import first_line, if_it_took_effect
from querybeat.service.runs.repeats import warrants_notice
from querybeat.timing.durations import plural
from querybeat.timing.zones import format_utc

_GAPS_SHOWN = 5


def of_health(
    tx: Transaction, caller: Caller, schedule: Schedule, health: Health
) -> Iterator[Finding]:
    if health.failing:
        yield Finding("failing", "It is failing.")
    if run := health.failed_manual_run:
        text = f"Manual run {run.id} ended as {run.state}: {first_line(run.error or '')}"
        yield Finding(run.state.value, text, _rerun(schedule, run), run.id)
    under_way = overview.slots_under_way(tx, schedule.id) if health.to_mend else set()
    for to_mend in health.to_mend:
        if to_mend.label == GAP:
            yield from _gaps(schedule, to_mend, under_way)
        else:
            failures = _failures(tx, caller, schedule, to_mend, under_way)
            yield failures
            if to_mend.label == SlotState.LOST and not to_mend.among(under_way):
                yield if_it_took_effect("mark_done", schedule, to_mend.last, failures.run_id)
        yield from _done_by_hand(tx, schedule, to_mend)
    yield from _last_run(tx, schedule, health)


def _failures(
    tx: Transaction,
    caller: Caller,
    schedule: Schedule,
    to_mend: ToMend,
    under_way: Collection[datetime],
) -> Finding:
    state, run = to_mend.label, latest_run(tx, schedule, to_mend)
    again = len(to_mend.among(under_way))
    count = plural(to_mend.slots, f"{state} slot")
    text = f"Left to mend: {count}, {_times(to_mend)}.{_being_run(again)}"
    if state == SlotState.LOST:
        text += " Check what took effect first."
    if run:
        [run] = lookup.as_readable(tx, caller, [run])
        text += f" Run {run.id} ended with: {first_line(run.error or '')}"

    resume = _resume_flag(schedule, _half_done(tx, schedule, to_mend))
    if again >= to_mend.slots:
        fix = None
    elif run and to_mend.slots == 1:
        fix = advice.command("rerun", run.id, *resume)
    else:
        flags = ("--state", state, *resume)
        fix = advice.on_slots("rerun", schedule, to_mend.first, to_mend.last, *flags)
    return Finding(state, text, fix, run.id if run else None, to_mend.slots)


def _half_done(tx: Transaction, schedule: Schedule, to_mend: ToMend) -> list[Run]:
    if len(schedule.definition.steps) == 1:
        return []
    by_slot = slot_runs.half_done(tx, schedule.id, to_mend.first, to_mend.last)
    return [by_slot[slot] for slot in to_mend.among(by_slot)]


def _resume_flag(schedule: Schedule, earlier: Iterable[Run]) -> list[str]:
    """Without it, a rerun would repeat the steps that committed."""
    repeats_steps = any(run.step for run in earlier) and warrants_notice(schedule.definition)
    return ["--resume"] if repeats_steps else []


def _rerun(schedule: Schedule, run: Run) -> str:
    return advice.command("rerun", run.id, *_resume_flag(schedule, [run]))


def _gaps(
    schedule: Schedule, to_mend: ToMend, under_way: Collection[datetime]
) -> Iterator[Finding]:
    for span in to_mend.spans[:_GAPS_SHOWN]:
        gap = replace(to_mend, spans=[span])
        again = len(gap.among(under_way))
        text = (
            f"Left to mend: a gap of {plural(gap.slots, 'slot')}, {_times(gap)}. "
            f"No run has read those windows.{_being_run(again)}"
        )
        fix = gap.backfill_command(schedule) if again < gap.slots else None
        yield Finding(GAP, text, fix, slots=gap.slots)
    if later := to_mend.spans[_GAPS_SHOWN:]:
        slots = replace(to_mend, spans=later).slots
        text = f"Left to mend: {plural(slots, 'slot')} in {plural(len(later), 'later gap')}."
        yield Finding(GAP, text, slots=slots)


def _times(to_mend: ToMend) -> str:
    if to_mend.slots == 1:
        return f"at {format_utc(to_mend.last)}"
    return f"from {format_utc(to_mend.first)} to {format_utc(to_mend.last)}"


def _being_run(count: int) -> str:
    return f" Under way: {count}." if count else ""


def _done_by_hand(tx: Transaction, schedule: Schedule, to_mend: ToMend) -> Iterator[Finding]:
    """A manual run takes the latest slot's window, and yet leaves that slot as it was."""
    done = windows_done_by_hand(tx, schedule.id)
    slots = to_mend.among(done)
    if slots and warrants_notice(schedule.definition):
        newest = max(slots)
        text = (
            f"Manual runs have succeeded on the windows of {len(slots)} of those, the last for "
            f"{format_utc(newest)}. A command that appends would add their rows again."
        )
        note = f"Manual run {done[newest]} did its work"
        fix = None if to_mend.label == GAP else advice.mark_done(schedule, newest, note)
        yield Finding("done_by_hand", text, fix, done[newest])


def _last_run(tx: Transaction, schedule: Schedule, health: Health) -> Iterator[Finding]:
    """One that failed is told of above, for as long as that matters."""
    finished = RunFilter(
        namespace=schedule.namespace, schedule_id=schedule.id, states=set(RunState) - UNFINISHED
    )
    for run in runs.matching(tx, finished, limit=1):
        text = f"Its last run, {run.id} for {format_utc(run.nominal_time)}, ended as {run.state}"
        if run.state is RunState.SUCCEEDED and not health.failing:
            yield from _success(run, text)
        elif mark := run.marked_done:
            text = f"{text}. {mark.by} marked its slot done: {first_line(mark.note)}"
            yield Finding("marked_done", text, run_id=run.id)
        elif run.state is RunState.CANCELLED:
            fix = _rerun(schedule, run) if _left_undone(tx, schedule, run) else None
            yield Finding("cancelled", f"{text}: {first_line(run.error or '')}", fix, run.id)


def _success(run: Run, text: str) -> Iterator[Finding]:
    report = run.report or RunReport()
    if run.unchanged:
        text = f"{text} and unchanged, with nothing to do. {report.idle_because}"
        yield Finding("unchanged", text, run_id=run.id)
        return
    if run.rows_written is not None:
        text += ", and wrote " + plural(f"{run.rows_written:,}", "row")
    yield Finding("succeeded", f"{text}.", run_id=run.id)
    if report.warnings:
        yield Finding("warned", report.warnings, advice.command("run", "log", run.id), run.id)


def _left_undone(tx: Transaction, schedule: Schedule, cancelled: Run) -> bool:
    """Not so if it was a repeat of a slot that had succeeded."""
    slot = cancelled.nominal_time
    if cancelled.rerun_number is None:
        return cancelled.rerun_of is None
    recorded = span_holding(spans.between(tx, schedule.id, slot, slot), slot)
    is_first_run = cancelled.rerun_number == 1 and SlotState.of(recorded) is SlotState.CANCELLED
    return is_first_run and slot not in overview.slots_under_way(tx, schedule.id)
