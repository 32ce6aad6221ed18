"""Schedules as code: all of them for an export, and a plan applied in one transaction."""

from collections.abc import Sequence
from dataclasses import replace

from querybeat.access import Right
from querybeat.metastore import Transaction, planning
from querybeat.metastore import schedules as schedule_rows
from querybeat.metastore.schedules import name_key
from querybeat.model.filters import ScheduleFilter
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.service import lookup
from querybeat.service.audit import audited
from querybeat.service.backfills.selection import upstream_first
from querybeat.service.caller import Caller
from querybeat.service.schedules import missed, plans, saving, schedules
from querybeat.service.schedules.plans import Plan, PlannedChange, Request


@audited("schedule.read")
def export(caller: Caller, names: Sequence[str] = (), owner: str | None = None) -> list[Schedule]:
    """In an order that is the same on any server: upstream ones first, and else by name."""
    owner = owner and caller.node.access.directory().users.get(owner).name
    if names:
        found = [schedules.get(caller, name) for name in names]
    else:
        found = schedules.search(caller, ScheduleFilter(namespace=caller.namespace), limit=None)
    for schedule in found:
        schedule.refuse_if_dropped()
    chosen = [plans.with_names(each) for each in found if owner in (None, each.owner)]
    return upstream_first(sorted(chosen, key=lambda schedule: name_key(schedule.name)))


@audited("schedule.apply")
def apply(caller: Caller, request: Request) -> Plan:
    """All of the plan or none of it. The slow checks come first, outside the transaction."""
    plan = plans.plan(caller, request)
    if not (plan.changes or plan.drops):
        return plan
    with caller.store.write(wake=True) as tx:
        existing = [*plan.drops, *(change.before for change in plan.changes if change.before)]
        # All at once and in order, as the scheduler takes them, so that the two cannot deadlock.
        planning.lock_schedules(tx, [schedule.id for schedule in existing])
        saved = [_save(tx, caller, change, request) for change in plan.changes]
        for change, schedule in zip(plan.changes, saved, strict=True):
            saving.link(tx, caller, schedule, change.before)
        for schedule in saved:
            saving.refuse_cycles(tx, schedule)
        for schedule in reversed(upstream_first(plan.drops)):
            saving.drop(tx, caller, lookup.locked_schedule(tx, caller, schedule.id, Right.DROP))
    return plan


def _save(tx: Transaction, caller: Caller, change: PlannedChange, request: Request) -> Schedule:
    schedule = saving.save(tx, caller, change.proposal)
    was_on = change.before is None or change.before.enabled
    if was_on and change.after.state is ScheduleState.PAUSED:
        schedule = replace(schedule, state_reason=plans.DECLARED_DISABLED)
        schedule_rows.save(tx, schedule)
    if request.skip_missed and change.before is None:
        schedule = missed.skip(tx, schedule, caller.now())
    return schedule
