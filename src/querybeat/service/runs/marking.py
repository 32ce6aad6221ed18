"""Marking failed, expired and lost slots as done, on a user's word."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from querybeat import limits
from querybeat.access import Right
from querybeat.errors import Invalid
from querybeat.metastore import (
    Transaction,
    backfills,
    health,
    planning,
    schedules,
    slot_runs,
    spans,
)
from querybeat.model import advice
from querybeat.model.ledger import MARKABLE, SlotState, Span, span_holding
from querybeat.model.run import FAILURES, DoneMark, Run
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.model.time_range import TimeRange
from querybeat.model.trigger_history import TriggerHistory
from querybeat.scheduler.slots import releasing
from querybeat.service import lookup
from querybeat.service.audit import audited, record
from querybeat.service.caller import Caller
from querybeat.service.lookup import Reference
from querybeat.timing.durations import MICROSECOND, plural
from querybeat.timing.zones import format_utc

_ACTION = "slot.mark_done"


@dataclass(frozen=True, slots=True)
class Marked:
    schedule: Schedule
    slots: int  # 0 if they were marked before, and nothing was changed.
    notices: tuple[str, ...]


def may_be_marked(run: Run) -> bool:
    """Whether to offer it. A later run of its slot may still be a reason to refuse."""
    return run.is_of_slot and run.state in FAILURES and run.marked_done is None


@audited(_ACTION)
def mark_run_done(caller: Caller, run_id: int, note: str) -> Marked:
    """The slot of this run. The run keeps its state, and gets the note."""
    mark = _checked_mark(caller, note)
    with caller.store.write(wake=True) as tx:
        run = lookup.run(tx, caller, run_id, Right.EXECUTE)
        if run.schedule_id is None or not run.is_of_slot:
            raise Invalid(f"Run {run.id} is no slot's, so it has left nothing to mark done.")
        schedule = lookup.locked_schedule(tx, caller, run.schedule_id, Right.EXECUTE)
        run = lookup.run(tx, caller, run_id, Right.EXECUTE)  # As it is under the lock.
        if run.state not in FAILURES:
            raise Invalid(
                f"Run {run.id} is {run.state}. Only a failed, expired or lost slot is marked done."
            )
        slot = TimeRange(run.nominal_time, run.nominal_time + MICROSECOND)
        return _mark(tx, caller, schedule, slot, mark)


@audited(_ACTION)
def mark_slots_done(
    caller: Caller, reference: Reference, start: str, end: str, note: str
) -> Marked:
    """Those in a range, also if retention has removed their runs. Times are as in a backfill."""
    mark = _checked_mark(caller, note)
    with caller.store.write(wake=True) as tx:
        schedule = lookup.locked_schedule(tx, caller, reference, Right.EXECUTE)
        during = TimeRange.read(start, end, schedule.definition.time_zone)
        return _mark(tx, caller, schedule, during, mark)


def _checked_mark(caller: Caller, note: str) -> DoneMark:
    note = limits.storable(note).strip()
    if not note:
        raise Invalid("The note is empty. Say how you know that the work is there.", field="note")
    limits.check(len(note), limits.NOTE_CHARS, "characters in the note", field="note")
    return DoneMark(caller.principal.name, caller.now(), note)


def _mark(
    tx: Transaction, caller: Caller, schedule: Schedule, during: TimeRange, mark: DoneMark
) -> Marked:
    triggers = schedules.trigger_history(tx, schedule.id)
    recorded = list(_within(spans.between(tx, schedule.id, *during.stretch), during, triggers))
    bad = [span for span in recorded if span.state in MARKABLE]
    if not bad:
        return _nothing_to_mark(schedule, recorded)
    _refuse_if_under_way(tx, schedule, bad)

    done = [span.marked_done() for span in bad]
    spans.record(tx, [(schedule.id, span) for span in done])
    slot_runs.mark_done(tx, schedule.id, bad, mark)
    releasing.release_after_marking(tx, schedule, done, mark.at)
    if schedule.failure_streak and not health.failing(tx, [schedule.id]):
        schedule = replace(schedule, failure_streak=0, skips_left=0)
        planning.save_failures(tx, schedule)

    count = sum(max(triggers.count(span.after, span.last), 1) for span in bad)
    slots = _in_words(bad, count, triggers)
    record(tx, caller, _ACTION, schedule.name, f"{slots}: {mark.note}")
    notices = [f"Marked done: {slots}."]
    if schedule.state is ScheduleState.AUTO_DISABLED:
        notices.append(f"It is still disabled. To start it again: {advice.on('resume', schedule)}")
    return Marked(schedule, count, tuple(notices))


def _within(
    recorded: Sequence[Span], during: TimeRange, triggers: TriggerHistory
) -> Iterator[Span]:
    """The spans, cut to the slots of the range. A cut is at a slot, so that windows still tile."""
    after, last = during.stretch
    for span in recorded:
        since = max(span.after, triggers.latest(after) or span.after)
        through = span.last if span.last <= last else triggers.latest(last)
        if through and through > max(since, after):
            yield replace(span, after=since, last=through)


def _nothing_to_mark(schedule: Schedule, recorded: Sequence[Span]) -> Marked:
    states = sorted({span.state for span in recorded})
    if SlotState.MARKED_DONE in states:
        return Marked(schedule, 0, ("It was marked done already, and nothing was changed.",))
    found = (
        f"What is on record there: {', '.join(states)}." if states else "It has no outcome there."
    )
    raise Invalid(
        f"'{schedule.name}' has no failed, expired or lost slot at that time. {found} "
        f"To see what is left to mend: {advice.on('why', schedule)}"
    )


def _refuse_if_under_way(tx: Transaction, schedule: Schedule, bad: Sequence[Span]) -> None:
    """That run would repeat the work, and its outcome would replace the mark."""
    with_a_run = slot_runs.unfinished_slots(tx, schedule.id, bad[0].after, bad[-1].last)
    for slot in sorted({*with_a_run, *backfills.slots_in_parts(tx, schedule.id)}):
        if span_holding(bad, slot):
            raise Invalid(
                f"The slot {format_utc(slot)} is being run again. Wait for that run's end, or "
                "cancel it. Nothing was marked."
            )


def _in_words(bad: Sequence[Span], count: int, triggers: TriggerHistory) -> str:
    states = " or ".join(sorted({span.state for span in bad}))
    last = format_utc(bad[-1].last)
    if count == 1:
        return f"the {states} slot {last}"
    first = next(triggers.between(bad[0].after, bad[0].last), bad[0].last)
    return f"{plural(count, f'{states} slot')} from {format_utc(first)} to {last}"
