"""Why a schedule's unfinished runs are where they are."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from querybeat import limits
from querybeat.access import Right
from querybeat.errors import Denied, Invalid, NotFound
from querybeat.metastore import Transaction, overview, planning, schedules
from querybeat.model import advice
from querybeat.model.advice import Finding
from querybeat.model.definition import Definition
from querybeat.model.inputs import InputReport
from querybeat.model.ledger import OWED, SlotState
from querybeat.model.lock_wait import LockWait
from querybeat.model.run import Run, RunKind, RunState
from querybeat.model.schedule import Schedule
from querybeat.scheduler.slots import upstream
from querybeat.service import lookup
from querybeat.service.caller import Caller
from querybeat.service.diagnosis.capacity import Capacity
from querybeat.timing.durations import plural
from querybeat.timing.zones import format_utc

_RUNS_SHOWN = 3
_INPUTS_SHOWN = 3
_LINE_CHARS = 300


def first_line(text: str) -> str:
    line = text.strip().partition("\n")[0]
    return limits.abridged(line, _LINE_CHARS)


def if_it_took_effect(code: str, schedule: Schedule, lost: datetime, run_id: int | None) -> Finding:
    """One slot at a time, since each needs a look of its own."""
    text = f"If the work of {format_utc(lost)} is there, mark that slot done instead."
    return Finding(code, text, advice.mark_done(schedule, lost), run_id)


def of_unfinished_runs(
    tx: Transaction, caller: Caller, schedule: Schedule, capacity: Capacity
) -> Iterator[Finding]:
    active = lookup.as_readable(tx, caller, overview.active_runs(tx, schedule.id, _RUNS_SHOWN))
    for run in active:
        if run.lock_wait:
            yield _locked_out(tx, caller, run, run.lock_wait)
        elif run.is_live:
            yield _live(run, caller.now())
        elif run.state is RunState.WAITING:
            yield _waiting(run)
            yield from _of_upstreams(tx, caller, schedule, run)
        else:
            yield _queued(run, capacity, caller.now())
        if (due := deadline_of(run)) and due <= caller.now():
            text = f"{_called(run)} missed its deadline, {format_utc(due)}."
            yield Finding("late", text, run_id=run.id)

    load = overview.load_of(tx, schedule.id)
    if (more := load.active - len(active)) > 0:
        text = f"It has {plural(more, 'more run')} under way."
        yield Finding("more", text, advice.on("runs", schedule))
    limit, in_order = schedule.definition.concurrency, schedule.definition.in_order
    is_behind = schedule.enabled and schedule.next_slot and schedule.next_slot <= caller.now()
    only_waits = bool(active) and all(run.state is RunState.WAITING for run in active)
    in_use = load.places_held if in_order else planning.places_in_use(tx, schedule.id)
    if lent := load.places_held - in_use:
        yield _out_of_order(lent)
    if in_order and only_waits and is_behind:
        text = "Its later slots wait behind it, so that they run in order."
        yield Finding("concurrency", f"{text} With in_order = false they would go ahead.")
    elif in_use >= limit and (load.unplaced or is_behind):
        held_up = plural(load.unplaced, "run") if load.unplaced else "its next slot"
        text = f"Its concurrency of {limit} is used up, so {held_up} must wait."
        raised = advice.alter(schedule, f"SET (concurrency = {limit + 1})")
        yield Finding("concurrency", text, raised)
    elif load.unplaced:
        yield Finding("queued", f"It has {plural(load.unplaced, 'run')} yet to be given a turn.")


def _out_of_order(waiting: int) -> Finding:
    text = f"It has {plural(waiting, 'slot')} waiting for inputs."
    if waiting >= limits.WAITING_SLOTS:
        return Finding("order", f"{text} That is the limit, so later slots wait behind them.")
    return Finding("order", f"{text} With in_order = false, later slots go ahead.")


def _called(run: Run) -> str:
    return f"Run {run.id} for {format_utc(run.nominal_time)}"


def deadline_of(run: Run) -> datetime | None:
    deadline = run.job.deadline if isinstance(run.job, Definition) else None
    return run.nominal_time + deadline if deadline and run.kind is RunKind.SLOT else None


def _live(run: Run, now: datetime) -> Finding:
    since = format_utc(run.attempt_started_at or now)
    text = f"{_called(run)} has been running on cluster '{run.cluster}' since {since}."
    if run.node is None:
        text += f" It waits for a node to take it over. {first_line(run.error or '')}".rstrip()
    if run.cancel_requested:
        text += " It is being cancelled."
    return Finding("running", text, run_id=run.id)


def _locked_out(tx: Transaction, caller: Caller, run: Run, wait: LockWait) -> Finding:
    text, fix = f"{_called(run)} waits for {wait.words}.", None
    if wait.holder_run_id:
        with suppress(Denied, NotFound):
            holder = lookup.run(tx, caller, wait.holder_run_id, Right.READ)
            of_what = f"of '{holder.schedule_name}'" if holder.schedule_id else "a command"
            text += f" That is {of_what}, and belongs to '{holder.owner}'."
            fix = advice.command("run", "show", holder.id)
    return Finding("lock", text, fix, run.id)


def _queued(run: Run, capacity: Capacity, now: datetime) -> Finding:
    if run.retries_used and run.ready_at and run.ready_at > now:
        text = (
            f"{_called(run)} starts retry {run.retries_used} of {run.job.retry} at "
            f"{format_utc(run.ready_at)}. It failed with: {first_line(run.error or '')}"
        )
        return Finding("retry", text, advice.command("run", "log", run.id), run.id)
    is_put_back = run.error and run.ready_at and run.ready_at > now
    if is_put_back and not any(capacity.obstacles([run.cluster])):
        text = f"{_called(run)} is queued, to be tried again. {first_line(run.error or '')}"
        return Finding("queued", text, run_id=run.id)
    reason = capacity.why_queued(run)
    return replace(reason, text=f"{_called(run)} is queued. {reason.text}", run_id=run.id)


def _waiting(run: Run) -> Finding:
    text, report = _called(run), run.inputs or InputReport()
    if isinstance(run.job, Definition) and run.job.align_window:
        text += f", with the window {format_utc(run.window.start)} to {format_utc(run.window.end)},"
    if report.missing:
        text += f" waits for {_some(report.missing)}."
    else:
        text += " waits for a look at its inputs."
    if report.errors:
        text += f" Could not check {_some(report.errors)}."
    if run.waiting_since and isinstance(run.job, Definition):
        text += f" It gives up at {format_utc(run.waiting_since + run.job.wait_timeout)}."
    return Finding("inputs", text, run_id=run.id)


def _some(items: Sequence[str]) -> str:
    shown = "; ".join(first_line(item).rstrip(".") for item in items[:_INPUTS_SHOWN])
    return shown + (f" and {len(items) - _INPUTS_SHOWN} more" * (len(items) > _INPUTS_SHOWN))


def _of_upstreams(
    tx: Transaction, caller: Caller, schedule: Schedule, run: Run
) -> Iterator[Finding]:
    for source in schedules.upstreams(tx, schedule.id):
        if caller.principal.may(Right.READ, source):
            with suppress(Invalid):
                yield from _of_upstream(source, upstream.unmet(tx, source, run.window), run)


def _of_upstream(source: Schedule, unmet: Sequence[upstream.Unmet], run: Run) -> Iterator[Finding]:
    """Slots that the upstream has left behind need a hand. It will reach the others itself."""
    reached = [each for each in unmet if source.last_slot and each.nominal_time <= source.last_slot]
    owed = [each.nominal_time for each in reached if each.state in OWED]
    lost = [each.nominal_time for each in reached if each.state is SlotState.LOST]
    if owed:
        text = f"'{source.name}' will not by itself run {plural(len(owed), 'slot')} of those."
        fix = advice.on_slots("backfill", source, owed[0], upstream.last_awaited(source, run))
        yield Finding("upstream_owed", text, fix, run.id)
    if lost:
        text = f"'{source.name}' lost {plural(len(lost), 'slot')}. Check what took effect first."
        fix = advice.on_slots("rerun", source, lost[0], lost[-1], "--state", "lost")
        yield Finding("upstream_lost", text, fix, run.id)
        yield if_it_took_effect("upstream_mark_done", source, lost[0], run.id)
    if len(unmet) > len(owed) + len(lost):
        standing = "has yet to finish" if source.status == "enabled" else f"is {source.status}"
        yield Finding("upstream", f"'{source.name}' {standing}.", advice.on("why", source), run.id)
