"""Schedules as code: shows the plan that files make, or applies it."""

from dataclasses import replace

from querybeat.access import Right
from querybeat.errors import QuerybeatError
from querybeat.metastore import Transaction, planning, schedules
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.scheduler.runs import preparing
from querybeat.service import lookup
from querybeat.service.audit import audited
from querybeat.service.backfills.selection import upstream_first
from querybeat.service.caller import Caller
from querybeat.service.schedules import links, saving
from querybeat.service.schedules.comparing import (
    DECLARED_DISABLED,
    NextSlot,
    Plan,
    PlannedChange,
    Request,
    compare_all,
)
from querybeat.service.schedules.script_files import record_new_digests
from querybeat.service.trials.slots import run_for


@audited("schedule.plan")
def plan(caller: Caller, request: Request) -> Plan:
    """What `apply` would do, with the next slot of each change."""
    made = compare_all(caller, request)
    return replace(made, changes=[_with_next_slot(caller, change) for change in made.changes])


def _with_next_slot(caller: Caller, change: PlannedChange) -> PlannedChange:
    if not change.forecast.next_times:
        return change
    run = run_for(change.after, change.forecast.next_times[0], caller.now())
    try:
        steps = preparing.render(run, caller.node.scripts).steps
    except QuerybeatError as error:
        return change.with_notices([f"Its next slot cannot be rendered now: {error}"])
    return replace(change, next_slot=NextSlot(run.nominal_time, steps))


@audited("schedule.apply")
def apply(caller: Caller, request: Request) -> Plan:
    """All of the plan or none of it. The slow checks come first, outside the transaction."""
    made = compare_all(caller, request)
    record_new_digests(caller, made.unchanged)
    if not (made.changes or made.drops):
        return made
    with caller.store.write(wake=True) as tx:
        existing = [*made.drops, *(change.before for change in made.changes if change.before)]
        # All at once and in order, as the scheduler takes them, so that the two cannot deadlock.
        planning.lock_schedules(tx, [schedule.id for schedule in existing])
        saved = [_save(tx, caller, change, request) for change in made.changes]
        for change, schedule in zip(made.changes, saved, strict=True):
            links.link(tx, caller, schedule, change.before)
        for schedule in saved:
            links.refuse_cycles(tx, caller, schedule)
        for schedule in reversed(upstream_first(made.drops)):
            saving.drop(tx, caller, lookup.locked_schedule(tx, caller, schedule.id, Right.DROP))
    return made


def _save(tx: Transaction, caller: Caller, change: PlannedChange, request: Request) -> Schedule:
    from_now = request.starts_from_now(change.before)
    schedule = saving.save(tx, caller, change.proposal, from_now=from_now)
    was_on = change.before is None or change.before.enabled
    if was_on and change.after.state is ScheduleState.PAUSED:
        schedule = replace(schedule, state_reason=DECLARED_DISABLED)
        schedules.save(tx, schedule)
    return schedule
