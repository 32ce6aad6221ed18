"""Decides whether a new or changed schedule is allowed and sound. Stores nothing."""

import uuid
from dataclasses import dataclass, replace
from datetime import datetime

from querybeat.access import Principal, Right
from querybeat.errors import Denied, Invalid, NotFound
from querybeat.model.definition import Definition, Draft
from querybeat.model.schedule import Schedule, ScheduleRef, ScheduleState
from querybeat.scheduler.slots import position
from querybeat.service.caller import Caller
from querybeat.service.schedules import validation
from querybeat.service.schedules.rehearsal import Rehearsal

# Whoever changes one of these chooses what is done with the owner's rights.
_POWERS = ("steps", "macros", "cluster", "database", "wait_for_files", "wait_for_tables")


@dataclass(frozen=True, slots=True)
class Proposal:
    """A checked change, for `saving.save`."""

    before: Schedule | None
    draft: Draft  # Complete: the definition has its start, and the owner is a user's own name.
    notices: tuple[str, ...]

    def applied_to(self, current: Schedule | None, namespace: str, now: datetime) -> Schedule:
        """`current` is `before` as it stands now: the planner may have moved it on."""
        if current is None:
            return _created(self.draft, namespace, now)
        return _edited(current, self.draft, now)


def propose(caller: Caller, draft: Draft, before: Schedule | None, *, strict: bool) -> Proposal:
    """With `strict`, a statement that its engine rejects is refused. Without, it is a notice."""
    name = before.name if before and draft.name is None else draft.name
    owner_name = _owner_name(caller, draft, before)
    after = ScheduleRef(before.id if before else None, name or "", owner_name)
    _require_rights(caller, draft, before, after)
    if name is not None and not (before and name in (before.name, str(before.id))):
        validation.check_name(name)

    now = caller.now()
    definition = position.with_start(draft.definition, before, now)
    validation.check_definition(definition)
    notices: list[str] = []
    is_new_work = not before or before.owner != owner_name or _powers_differ(before, definition)
    resumes = before is not None and not before.enabled and draft.enabled
    owner = owner_principal(caller, owner_name) if is_new_work or resumes else caller.principal
    if before is None or definition != before.definition or is_new_work:
        slot = position.slot_at(definition, position.first_slot(definition, now) or now)
        rehearsal = Rehearsal(caller, definition, owner, slot)
        rehearsal.check_references()
        if is_new_work:
            owner.require_job(definition)
            rehearsal.check_statement(strict=strict)
        notices += rehearsal.notices
    complete = Draft(name=name, definition=definition, owner=owner_name, enabled=draft.enabled)
    return Proposal(before, complete, tuple(notices))


def _owner_name(caller: Caller, draft: Draft, before: Schedule | None) -> str:
    if draft.owner is None:
        return before.owner if before else caller.principal.name
    try:
        return caller.node.access.directory().users.get(draft.owner).name
    except NotFound as error:
        raise Invalid(f"{error} `querybeat user add` makes one.", field="owner") from None


def owner_principal(caller: Caller, name: str) -> Principal:
    if name == caller.principal.name:
        return caller.principal
    try:
        return caller.node.access.principal(name)
    except Denied as error:
        raise Invalid(f"{error} Or give the schedule another owner.", field="owner") from None


def _require_rights(
    caller: Caller, draft: Draft, before: Schedule | None, after: ScheduleRef
) -> None:
    principal = caller.principal
    if before is None:
        principal.require(Right.CREATE, after)
        principal.require(Right.IMPERSONATE, after)
        return
    principal.require(Right.ALTER, before)
    before.refuse_if_dropped()
    if after.name != before.name:
        principal.require(Right.CREATE, after)
    if after.owner != before.owner:
        principal.require(Right.MANAGE, before)
    if after.owner != before.owner or _powers_differ(before, draft.definition):
        principal.require(Right.IMPERSONATE, after)


def _powers_differ(before: Schedule, definition: Definition) -> bool:
    return any(getattr(before.definition, name) != getattr(definition, name) for name in _POWERS)


def _created(draft: Draft, namespace: str, now: datetime) -> Schedule:
    key = str(uuid.uuid4())
    first = position.first_slot(draft.definition, now)
    return Schedule(
        id=0,
        uuid=key,
        namespace=namespace,
        name=draft.name or key,
        owner=draft.owner or "",
        state=ScheduleState.PAUSED if draft.enabled is False else ScheduleState.ENABLED,
        state_reason=None,
        broken=None,
        version=1,
        definition=draft.definition,
        next_slot=first,
        last_slot=None,
        sequence=0,
        failure_streak=0,
        skips_left=0,
        deadline_slot=first if draft.definition.deadline else None,
        created_at=now,
        updated_at=now,
    )


def _edited(current: Schedule, draft: Draft, now: datetime) -> Schedule:
    """Equal to `current` when the draft changes nothing."""
    schedule = replace(current, name=draft.name or current.name, owner=draft.owner or current.owner)
    if draft.enabled is not None:
        schedule = schedule.resumed() if draft.enabled else schedule.paused()
    new, old = draft.definition, current.definition
    if new != old or _echoes(new) != _echoes(old):
        next_slot = position.after_edit(current, new, now)
        schedule = replace(
            schedule,
            definition=new,
            version=current.version + 1,
            broken=None,
            skips_left=0,
            next_slot=next_slot,
            deadline_slot=_deadline_slot(current, new, next_slot, now),
        )
    return schedule if schedule == current else replace(schedule, updated_at=now)


def _echoes(definition: Definition) -> list[object]:
    return [definition.echo, *(step.echo for step in definition.steps)]


def _deadline_slot(
    current: Schedule, new: Definition, next_slot: datetime | None, now: datetime
) -> datetime | None:
    """A slot that is under way keeps its deadline, unless the edit moves the slots."""
    old = current.definition
    if new.deadline is None:
        return None
    if (new.trigger, new.time_zone, new.start) != (old.trigger, old.time_zone, old.start):
        return next_slot
    if current.deadline_slot:
        return new.timetable.first_from(current.deadline_slot)
    return new.timetable.next_after(max(now - new.deadline, current.created_at))
