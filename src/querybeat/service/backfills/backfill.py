"""Runs a range of past slots behind on-time work: a dry run, the start, progress and cancel."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from querybeat import limits
from querybeat.access import Right
from querybeat.errors import CommitInDoubt, Invalid, NotFound, Unavailable
from querybeat.metastore import Transaction, backfills, runs, schedules
from querybeat.model.backfill import Backfill
from querybeat.model.ledger import EVERY_SLOT, OWED
from querybeat.model.run import RunState
from querybeat.model.schedule import Schedule
from querybeat.model.time_range import TimeRange
from querybeat.scheduler.runs import reruns, settler
from querybeat.service import lookup
from querybeat.service.audit import audited, record
from querybeat.service.backfills import selection
from querybeat.service.backfills.selection import Choice
from querybeat.service.caller import Caller
from querybeat.service.lookup import Reference
from querybeat.service.runs import repeats
from querybeat.timing.zones import format_utc

_KEPT_AT_LEAST = timedelta(days=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    schedule: Reference
    start: str  # In the schedule's zone, unless it has an offset.
    end: str  # Excluded.
    all: bool = False  # Also the slots that succeeded.
    downstream: bool = False  # Also the slots of other schedules that await these.
    resume: bool = False  # Each slot starts at the step that failed.


@dataclass(frozen=True, slots=True)
class Report:
    """What a backfill or a bulk rerun found, and what it started."""

    choices: Sequence[Choice]  # One for each schedule, upstream ones first.
    remarks: Sequence[str] = ()
    backfill: Backfill | None = None  # None after a dry run, or if there was nothing to run.

    @property
    def owed(self) -> int:
        return sum(len(choice.slots) for choice in self.choices)

    @property
    def notices(self) -> list[str]:
        own = [text for choice in self.choices for text in choice.notices(repeats.RESUME_HINT)]
        return [*own, *self.remarks]


@audited("backfill.start")
def dry_run(caller: Caller, request: Request) -> Report:
    with caller.store.read() as tx:
        schedule = lookup.schedule(tx, caller, request.schedule, Right.EXECUTE)
        schedule.refuse_if_dropped()
        asked = read_range(schedule, request.start, request.end)
        states = selection.safe_states(schedule, EVERY_SLOT if request.all else OWED)
        choice = selection.choose(
            tx, caller, schedule, [asked.stretch], states, resume=request.resume
        )
        later = (
            selection.downstream_of(tx, caller, choice, EVERY_SLOT) if request.downstream else []
        )
    return Report([choice, *later], _beyond_the_past(schedule, asked, caller.now()))


@audited("backfill.start")
def start(caller: Caller, request: Request) -> Report:
    report = dry_run(caller, request)
    schedule = report.choices[0].schedule
    return queue(caller, report, schedule, in_words(request, schedule))


def may_go_downstream(caller: Caller, schedule: Schedule) -> bool:
    """Whether any schedules run after this one, and the caller may execute them all."""
    with caller.store.read() as tx:
        dependants = selection.all_dependants(tx, schedule)
    return _may_execute_all(caller, dependants)


def _may_execute_all(caller: Caller, some: Sequence[Schedule]) -> bool:
    return bool(some) and all(caller.principal.may(Right.EXECUTE, each) for each in some)


def in_words(request: Request, schedule: Schedule) -> str:
    asked = read_range(schedule, request.start, request.end)
    which = "all" if request.all else "owed"
    words = f"{which} slots from {format_utc(asked.start)} to {format_utc(asked.end)}"
    return f"{words}, and downstream" if request.downstream else words


def read_range(schedule: Schedule, start_text: str, end_text: str) -> TimeRange:
    return TimeRange.read(start_text, end_text, schedule.definition.time_zone)


def _beyond_the_past(schedule: Schedule, asked: TimeRange, now: datetime) -> list[str]:
    after, last = asked.stretch
    first = schedule.next_slot
    if first and first <= after:
        first = schedule.definition.timetable.next_after(after)
    if first is None or first > last:
        return []
    text = f"Slots from {format_utc(first)} on are left out: the schedule has not reached them."
    if not schedule.enabled and first <= now:
        text += " Resume it, and then backfill those that its catch_up skips."
    return [text]


def queue(caller: Caller, report: Report, of: Schedule | None, words: str) -> Report:
    """Start the chosen runs as one backfill. Whoever chose them has asked for the rights."""
    if not report.owed:
        return report
    limits.check(report.owed, limits.BACKFILL_SLOTS, "slots at once", field="from")
    now, author = caller.now(), caller.principal.name
    with caller.store.write() as tx:
        backfills.prune(tx, now - _KEPT_AT_LEAST)
        schedule_id = of.id if of else None
        backfill_id = backfills.add(
            tx, caller.namespace, schedule_id, author, words, report.owed, now
        )
        for choice in report.choices:
            backfills.add_parts(
                tx, backfill_id, choice.schedule.id, choice.seen_run_id, choice.reruns
            )
        detail = f"backfill {backfill_id}: {words}"
        record(tx, caller, "backfill.start", of.name if of else "every schedule", detail)
    # All of it is stored by now. What is cut short here, any node's patrol finishes.
    try:
        while reruns.queue_next_part(caller.node.context, backfill_id):
            pass
        with caller.store.read() as tx:
            started = backfills.get(tx, caller.namespace, backfill_id)
    except (Unavailable, CommitInDoubt):
        started = Backfill(
            id=backfill_id,
            schedule_id=schedule_id,
            schedule_name=of.name if of else None,
            author=author,
            words=words,
            total=report.owed,
            created_at=now,
            cancelled_at=None,
            runs=Counter({RunState.QUEUED: report.owed}),
        )
    return replace(report, backfill=started)


@audited("backfill.read")
def progress(caller: Caller, backfill_id: int) -> Backfill:
    with caller.store.read() as tx:
        return _find(tx, caller, backfill_id)


def _find(tx: Transaction, caller: Caller, backfill_id: int) -> Backfill:
    found = backfills.get(tx, caller.namespace, backfill_id)
    if found is None:
        raise NotFound(f"There is no backfill {backfill_id}. `querybeat backfills list` has them.")
    if schedule := found.schedule_id and schedules.get(tx, found.schedule_id):
        caller.principal.require(Right.READ, schedule)
    return found


@audited("backfill.read")
def search(
    caller: Caller,
    schedule: Reference | None = None,
    *,
    offset: int = 0,
    limit: int = limits.PAGE_SIZE,
) -> list[Backfill]:
    """Those that the caller may read, newest first."""
    with caller.store.read() as tx:
        of = None if schedule is None else lookup.schedule(tx, caller, schedule, Right.READ).id
        hidden = lookup.hidden_schedules(tx, caller)
        return backfills.newest(tx, caller.namespace, of, hidden, offset=offset, limit=limit)


def may_cancel(caller: Caller, backfill_id: int) -> bool:
    with caller.store.read() as tx:
        unfinished = schedules.several(tx, backfills.unfinished_schedules(tx, backfill_id))
    return _may_execute_all(caller, unfinished)


@audited("backfill.cancel")
def cancel(caller: Caller, backfill_id: int) -> Backfill:
    """Slots whose run had not begun stay as they were. A live run ends once its engine stops."""
    with caller.store.read() as tx:
        found = _find(tx, caller, backfill_id)
        schedule_ids = backfills.unfinished_schedules(tx, backfill_id)
        for schedule in schedules.several(tx, schedule_ids):
            caller.principal.require(Right.EXECUTE, schedule)
    if not schedule_ids:
        raise Invalid(f"Backfill {backfill_id} has ended already, as {found.state}.")
    with caller.store.write() as tx:
        backfills.mark_cancelled(tx, backfill_id, caller.now())
        target = found.schedule_name or "every schedule"
        record(tx, caller, "backfill.cancel", target, f"backfill {backfill_id}")

    # Newest first, so that no dependant is set free by the end of the runs that it awaits.
    with caller.store.read() as tx:
        run_ids = backfills.unfinished(tx, backfill_id)
    why = f"Backfill {backfill_id} was cancelled by {caller.principal.name}."
    for first in range(0, len(run_ids), backfills.PART_SIZE):
        with caller.store.read() as tx:
            batch = runs.several(tx, run_ids[first : first + backfills.PART_SIZE])
        with caller.store.write(wake=True) as tx:
            settler.cancel(tx, caller.node.config, batch, why, caller.now())
    return progress(caller, backfill_id)
