"""Giving a schedule another name. All that it has is kept by its id, and so stays with it."""

from dataclasses import dataclass

from querybeat.access import Right
from querybeat.errors import Conflict, Invalid
from querybeat.metastore import schedules
from querybeat.model.definition import Draft, Unreadable
from querybeat.model.schedule import Schedule, ScheduleRef
from querybeat.service import lookup
from querybeat.service.audit import audited
from querybeat.service.caller import Caller
from querybeat.service.lookup import Reference
from querybeat.service.schedules import links, saving, validation
from querybeat.service.schedules.saving import Proposal
from querybeat.timing.durations import plural


@dataclass(frozen=True, slots=True)
class Renamed:
    schedule: Schedule
    notices: tuple[str, ...]  # The first says what was done.


@audited("schedule.alter")
def rename(caller: Caller, reference: Reference, name: str) -> Renamed:
    """Raises Conflict if the name is taken. No cluster is asked, since the command stays."""
    with caller.store.write(wake=True) as tx:
        before = lookup.locked_schedule(tx, caller, reference, Right.ALTER)
        if name == before.name:
            return Renamed(before, (f"Its name is '{name}' already.",))
        validation.check_name(name)
        caller.principal.require(Right.CREATE, ScheduleRef(before.id, name, before.owner))
        if isinstance(before.definition, Unreadable):
            raise Invalid(before.definition.problem)
        holder = schedules.named(tx, caller.namespace, name)
        if holder and holder.id != before.id:
            raise Conflict(f"The name '{name}' is taken. Choose another.")

        draft = Draft(name=name, definition=before.definition, owner=before.owner)
        schedule = saving.save(tx, caller, Proposal(before, draft, ()))
        links.refuse_cycles(tx, caller, [schedule])
        dependants = len(schedules.dependants(tx, schedule.id))

    notices = [f"Renamed '{before.name}' to '{name}'."]
    if dependants:
        notices.append(f"The AFTER of {plural(dependants, 'schedule')} follows it.")
    ranger = caller.node.config.ranger
    if ranger and ranger.schedule_service:
        notices.append("Ranger's policies go by name, so those for the new one now decide.")
    return Renamed(schedule, tuple(notices))
