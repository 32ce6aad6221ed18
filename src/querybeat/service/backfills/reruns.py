"""Reruns in bulk, by state and time. They run as one backfill, behind on-time work."""

from collections.abc import Collection
from dataclasses import dataclass

from querybeat.access import Right
from querybeat.errors import Invalid
from querybeat.metastore import Transaction, schedules, spans
from querybeat.model.filters import ScheduleFilter
from querybeat.model.ledger import EVERY_SLOT, FAILED, SlotState
from querybeat.model.schedule import Schedule
from querybeat.service import lookup
from querybeat.service.audit import audited
from querybeat.service.backfills import backfill, selection
from querybeat.service.backfills.backfill import Report
from querybeat.service.backfills.selection import Choice
from querybeat.service.caller import Caller
from querybeat.service.lookup import Reference
from querybeat.timing.durations import MICROSECOND
from querybeat.timing.zones import format_utc

_EARLIEST, _LATEST = "1970-01-01", "2199-12-31"
_RAN = EVERY_SLOT - {SlotState.MISSING, SlotState.SKIPPED}
_NO_RERUN = {SlotState.MISSING, SlotState.UNDER_WAY}


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    schedule: Reference | None  # None is every schedule that the caller may execute.
    states: Collection[SlotState] = FAILED  # Of the slot, so by its latest run that began.
    start: str | None = None  # Nominal times, in the schedule's zone unless they have an offset.
    end: str | None = None  # Excluded.
    downstream: bool = False
    resume: bool = False  # Each slot starts at the step that failed.
    lost_if_idempotent: bool = True  # An idempotent schedule's lost slots count as failed.


@audited("backfill.start")
def dry_run(caller: Caller, request: Request) -> Report:
    if not request.states or _NO_RERUN & set(request.states):
        known = ", ".join(state for state in SlotState if state not in _NO_RERUN)
        raise Invalid(f"A rerun takes these states: {known}. For others, backfill.", field="state")
    with caller.store.read() as tx:
        if request.schedule is None:
            return _of_every_schedule(tx, caller, request)
        schedule = lookup.schedule(tx, caller, request.schedule, Right.EXECUTE)
        schedule.refuse_if_dropped()
        choice = _choose(tx, caller, schedule, request)
        later = selection.downstream_of(tx, caller, choice, _RAN) if request.downstream else []
    return Report([choice, *later])


@audited("backfill.start")
def start(caller: Caller, request: Request) -> Report:
    report = dry_run(caller, request)
    of = None if request.schedule is None else report.choices[0].schedule
    return backfill.queue(caller, report, of, in_words(request))


def in_words(request: Request) -> str:
    words = f"{', '.join(sorted(request.states))} slots"
    words += f" from {request.start.strip()}" if request.start else ""
    words += f" to {request.end.strip()}" if request.end else ""
    return f"{words}, and downstream" if request.downstream else words


@audited("backfill.start")
def of_run(
    caller: Caller, run_id: int, *, downstream: bool, resume: bool = False, dry: bool = False
) -> Report:
    """One run's slot, whatever became of it. A lost one is thereby asked for by name."""
    with caller.store.read() as tx:
        run = lookup.run(tx, caller, run_id, Right.EXECUTE)
        if run.schedule_id is None or not run.is_of_slot:
            raise Invalid(f"Run {run.id} is no slot's, so it can only be rerun plainly.")
        schedule = lookup.schedule(tx, caller, run.schedule_id, Right.EXECUTE)
        schedule.refuse_if_dropped()
        schedule.definition.require_window(run.slot)
        stretch = (run.nominal_time - MICROSECOND, run.nominal_time)
        choice = selection.choose(
            tx, caller, schedule, [stretch], EVERY_SLOT | {SlotState.LOST}, resume=resume
        )
        slot = f"slot {format_utc(run.nominal_time)}"
        if not choice.slots:
            raise Invalid(f"The {slot} is under way. Wait for its end, or cancel it.")
        later = selection.downstream_of(tx, caller, choice, _RAN) if downstream else []
    report, words = Report([choice, *later]), f"{slot}, and downstream" if downstream else slot
    return report if dry else backfill.queue(caller, report, schedule, words)


def _choose(tx: Transaction, caller: Caller, schedule: Schedule, request: Request) -> Choice:
    """The ledger says where to look, so a long history of successes costs nothing."""
    asked = backfill.read_range(schedule, request.start or _EARLIEST, request.end or _LATEST)
    after, last = asked.stretch
    states = set(request.states)
    if request.lost_if_idempotent:
        states = selection.safe_states(schedule, states)
    # Lost slots are looked at even when they are not wanted, so that the report names them.
    stretches = [
        (max(span.after, after), min(span.last, last))
        for span in spans.between(tx, schedule.id, after, last)
        if SlotState.of(span) in states | {SlotState.LOST}
    ]
    return selection.choose(tx, caller, schedule, stretches, states, resume=request.resume)


def _of_every_schedule(tx: Transaction, caller: Caller, request: Request) -> Report:
    if request.downstream:
        raise Invalid("To rerun downstream, name the schedule to start from.", field="downstream")
    every = schedules.matching(tx, ScheduleFilter(namespace=caller.namespace))
    choices, remarks = [], []
    for schedule in selection.upstream_first(every):
        if schedule.broken and caller.principal.may(Right.EXECUTE, schedule):
            remarks.append(f"{schedule.name}: left out, because it is broken.")
        elif caller.principal.may(Right.EXECUTE, schedule):
            choices.append(_choose(tx, caller, schedule, request))
    return Report([choice for choice in choices if choice.found], remarks)
