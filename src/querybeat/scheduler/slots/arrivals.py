"""Stores what waiting runs have seen, and queues or expires them."""

from collections.abc import Mapping
from datetime import datetime, timedelta
from functools import cache, partial
from typing import cast

from querybeat import limits
from querybeat.metastore import Transaction, planning, runs, schedules, waiting
from querybeat.model.definition import Definition
from querybeat.model.inputs import InputReport
from querybeat.model.run import Ending, Run, RunKind, RunState
from querybeat.model.schedule import Schedule
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs import settler
from querybeat.scheduler.slots import upstream
from querybeat.timing.durations import format_duration

Reports = dict[int, InputReport | None]  # By run. None for one whose wait is over.


def definition_of(run: Run) -> Definition:
    """Only a schedule's run can wait."""
    return cast(Definition, run.job)


def gives_up_at(run: Run) -> datetime:
    return (run.waiting_since or run.created_at) + definition_of(run).wait_timeout


def record(context: NodeContext, run_id: int, data: InputReport) -> InputReport | None:
    """`data` is of its files and partitions. Returns its whole report, if it goes on waiting."""
    with context.store.write(wake=True) as tx:
        waiting.lock_schedules_of(tx, [run_id], skip_locked=False)
        return _record(tx, context, {run_id: data})[run_id]


def record_together(context: NodeContext, seen: Mapping[int, InputReport]) -> Reports:
    """As `record`. It leaves out those whose schedule is locked, since it holds the others'."""
    with context.store.write(wake=True) as tx:
        ours = waiting.lock_schedules_of(tx, seen, skip_locked=True)
        return _record(tx, context, {run_id: seen[run_id] for run_id in ours})


def _record(tx: Transaction, context: NodeContext, seen: Mapping[int, InputReport]) -> Reports:
    now = context.store.now()
    waiters = [run for run in reversed(runs.several(tx, seen)) if run.state is RunState.WAITING]
    theirs = {
        each.id: each for each in schedules.several(tx, {run.schedule_id or 0 for run in waiters})
    }
    # Looked at again under the lock, which an upstream success takes to revive expired runs.
    look_at_upstreams = cache(partial(upstream.look, tx, context.namespace))
    reports: Reports = dict.fromkeys(seen)
    to_plan, expired = set(), []
    for run in waiters:
        schedule = theirs[run.schedule_id or 0]
        dropped = upstream.dropped_ones(tx, schedule) if schedule.broken else ()
        report, blocks = look_at_upstreams(run.after, run.window, tuple(dropped))
        report += seen[run.id]
        if report.ready:
            keeps_place = run.placed and _has_room_for(tx, schedule, run)
            waiting.release(tx, run, report, now, placed=keeps_place)
            if not keeps_place:
                to_plan.add(schedule.id)
            continue
        upstream.alert_if_blocked(tx, run, blocks, now)
        waiting.report(tx, run, report, placed=run.placed and run.kind is RunKind.SLOT)
        if run.placed:  # Its place is lent or given up, so another run may start.
            to_plan.add(schedule.id)
        if now >= gives_up_at(run):
            error = _expiry(report, definition_of(run).wait_timeout)
            expired.append(Ending(run=run, state=RunState.EXPIRED, error=error))
        else:
            reports[run.id] = report
    planning.look_again(tx, to_plan, now)
    settler.settle(tx, context.config, expired, now)
    return reports


def _has_room_for(tx: Transaction, schedule: Schedule, run: Run) -> bool:
    in_use = planning.places_in_use(tx, schedule.id, besides=run.id)
    return in_use < schedule.definition.concurrency


def _expiry(report: InputReport, patience: timedelta) -> str:
    text = f"Its inputs were not there after {format_duration(patience)}."
    for label, items in (("Could not check", report.errors), ("Missing", report.missing)):
        if items:
            more = f" and {len(items) - 3} more" if len(items) > 3 else ""
            text += f" {label}: {'; '.join(items[:3]).rstrip('.')}{more}."
    return text[: limits.ERROR_CHARS]
