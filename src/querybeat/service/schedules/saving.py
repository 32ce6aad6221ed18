"""Stores a checked change to a schedule, in the caller's transaction."""

from dataclasses import fields, replace

from querybeat.access import Right
from querybeat.errors import Conflict, Invalid
from querybeat.metastore import Transaction, runs, schedules
from querybeat.model.definition import Definition
from querybeat.model.filters import RunFilter
from querybeat.model.run import UNFINISHED
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.scheduler.runs import settler
from querybeat.service import lookup
from querybeat.service.audit import record
from querybeat.service.caller import Caller
from querybeat.service.schedules.proposals import Proposal


class ChangedMeanwhile(Conflict):
    """Someone else edited the schedule between the check and the lock."""


def save(tx: Transaction, caller: Caller, proposal: Proposal) -> Schedule:
    """Follow with `link`, once every schedule that it names is saved."""
    if proposal.before is None:
        return _add(tx, caller, proposal)
    checked = proposal.before
    current = schedules.lock(tx, checked.id) or checked
    current.refuse_if_dropped()
    if (current.version, current.owner, current.name) != (
        checked.version,
        checked.owner,
        checked.name,
    ):
        raise ChangedMeanwhile(f"Someone else has just changed '{checked.name}'. Try again.")
    schedule = proposal.applied_to(current, caller.namespace, caller.now())
    if schedule == current:
        return current
    if schedules.name_key(schedule.name) != schedules.name_key(current.name):
        refuse_if_awaited(tx, current, "renamed")
    schedules.save(tx, schedule)
    if schedule.version != current.version:
        schedules.add_version(tx, schedule.id, schedule, caller.principal.name)
    record(tx, caller, "schedule.alter", schedule.name, ", ".join(differences(current, schedule)))
    return schedule


def _add(tx: Transaction, caller: Caller, proposal: Proposal) -> Schedule:
    schedule = proposal.applied_to(None, caller.namespace, caller.now())
    schedule = replace(schedule, id=schedules.add(tx, schedule, caller.principal.name))
    if proposal.draft.name is None:
        schedule = replace(schedule, name=str(schedule.id))
        schedules.save(tx, schedule)
    record(tx, caller, "schedule.create", schedule.name, f"owner: {schedule.owner}")
    return schedule


def differences(before: Schedule, after: Schedule) -> list[str]:
    """What changed, by name. A command's text stays out of the audit log; versions keep it."""
    changed = [
        f"{name}: {getattr(before, name)} to {getattr(after, name)}"
        for name in ("name", "owner", "state")
        if getattr(before, name) != getattr(after, name)
    ]
    for field in fields(Definition):
        old, new = (getattr(each.definition, field.name) for each in (before, after))
        if field.compare and old != new:
            changed.append("command" if field.name == "steps" else field.name)
    return changed


def link(tx: Transaction, caller: Caller, schedule: Schedule, before: Schedule | None) -> None:
    """Record what the schedule waits for. Follow with `refuse_cycles`."""
    if schedule.definition.after == (before.definition.after if before else ()):
        return
    schedules.lock_links(tx)
    upstream_ids = set()
    for name in schedule.definition.after:
        found = schedules.named(tx, caller.namespace, name)
        if found is None:
            raise Invalid(f"AFTER: {lookup.no_such_schedule(tx, caller, name)}", field="after")
        caller.principal.require(Right.READ, found)
        upstream_ids.add(found.id)
    schedules.set_upstreams(tx, schedule.id, upstream_ids)


def refuse_cycles(tx: Transaction, schedule: Schedule) -> None:
    paths = [[schedule]] if schedule.definition.after else []
    seen = set()
    while paths:
        path = paths.pop()
        for upstream in schedules.upstreams(tx, path[-1].id):
            if upstream.id == schedule.id:
                names = " AFTER ".join(each.name for each in [*path, upstream])
                raise Invalid(f"That makes a cycle: {names}. Remove one of these.", field="after")
            if upstream.id not in seen:
                seen.add(upstream.id)
                paths.append([*path, upstream])


def drop(tx: Transaction, caller: Caller, schedule: Schedule) -> Schedule:
    """`schedule` is locked. Its history stays until retention."""
    now = caller.now()
    refuse_if_awaited(tx, schedule, "dropped")
    dropped = replace(schedule, state=ScheduleState.DROPPED, state_reason=None, updated_at=now)
    schedules.save(tx, dropped)
    schedules.set_upstreams(tx, schedule.id, ())
    unfinished = RunFilter(namespace=caller.namespace, schedule_id=schedule.id, states=UNFINISHED)
    settler.cancel(
        tx, caller.node.config, runs.matching(tx, unfinished), "Its schedule was dropped.", now
    )
    record(tx, caller, "schedule.drop", schedule.name)
    return dropped


def refuse_if_awaited(tx: Transaction, schedule: Schedule, fate: str) -> None:
    schedules.lock_links(tx)
    if names := [each.name for each in schedules.dependants(tx, schedule.id)]:
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        raise Invalid(
            f"'{schedule.name}' cannot be {fate} while others wait on it: "
            f"{', '.join(names[:5])}{more}. Change their AFTER first."
        )
