"""Saving a schedule: `propose` checks a draft, slowly, and `save` stores it in a transaction."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from datetime import datetime

from querybeat import limits
from querybeat.access import Principal, Right
from querybeat.errors import Conflict, Denied, Invalid, NotFound, QuerybeatError
from querybeat.metastore import Transaction, runs, schedules, spans
from querybeat.model import rendering, slot_use
from querybeat.model.definition import CatchUpSource, Definition, Draft
from querybeat.model.filters import RunFilter
from querybeat.model.ledger import Skip
from querybeat.model.run import UNFINISHED
from querybeat.model.schedule import Schedule, ScheduleRef, ScheduleState
from querybeat.model.slot import SlotUse
from querybeat.scheduler.runs import settler
from querybeat.scheduler.slots import position, upstream
from querybeat.scheduler.slots.catch_up import Progress
from querybeat.service import lookup
from querybeat.service.audit import record
from querybeat.service.caller import Caller
from querybeat.service.schedules import validation
from querybeat.service.schedules.rehearsal import Rehearsal

# Whoever changes one of these chooses what is done with the owner's rights.
_POWERS = ("steps", "macros", "cluster", "database", "wait_for_files", "wait_for_tables")


@dataclass(frozen=True, slots=True)
class Proposal:
    """A checked change, for `save`."""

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
    definition = with_catch_up(caller, definition, before)
    notices = _notices_about_catch_up(definition, before)
    if draft.definition.catch_up_source is CatchUpSource.PENDING and _has_unread_script(definition):
        notices.append("Its script could not be read and may use its window, so catch_up is 'all'.")
    if before:
        notices += position.check_new_start(before, definition, now, limit=draft.limit_start)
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


def with_catch_up(caller: Caller, definition: Definition, before: Schedule | None) -> Definition:
    """Read its scripts, and settle its `catch_up` and who decided it. It must have its start."""
    if definition.catch_up_source is CatchUpSource.UNRECORDED:
        # Judged by the stored command, since this edit may be what makes it read its window.
        was_chosen = slot_use.chose_to_skip(before.definition if before else definition)
        source = CatchUpSource.USER if was_chosen else CatchUpSource.DEFAULT
        definition = replace(definition, catch_up_source=source)
    definition = replace(definition, scripts_use=_read_scripts(caller, definition))
    return slot_use.with_default_catch_up(definition)


def _read_scripts(caller: Caller, definition: Definition) -> SlotUse | None:
    """None if there are none, or one cannot be read. It may be there by the time of a run."""
    steps, now = slot_use.scripts_of(definition), caller.now()
    if not steps:
        return None
    texts = []
    try:
        values = rendering.macro_values(definition, position.manual_slot(definition, now), 0, now)
        for step in steps:
            location = rendering.substitute(step.script_location or "", values)
            content = caller.node.scripts.read(location, max_bytes=limits.STATEMENT_CHARS)
            texts.append(content.decode(errors="replace"))
    except QuerybeatError:
        return None
    return slot_use.of_texts(texts, definition.macros)


def _notices_about_catch_up(definition: Definition, before: Schedule | None) -> list[str]:
    use = slot_use.of(definition)
    if not slot_use.skips_by_default(definition) or use is SlotUse.NONE:
        return []
    if use is SlotUse.WINDOW:
        reads = "may read" if _has_unread_script(definition) else "reads"
        return [
            f"Its command {reads} its window, but catch_up is 'latest', so an outage leaves a gap, "
            "with an alert. Set catch_up = 'all' to run every slot, or 'latest' to accept gaps."
        ]
    if before and not _powers_differ(before, definition):
        return []
    return [
        "Its command reads its slot's time, and catch_up is 'latest', so after an outage only the "
        "newest slot runs. Set catch_up = 'all' if every slot must run."
    ]


def _has_unread_script(definition: Definition) -> bool:
    return bool(slot_use.scripts_of(definition)) and definition.scripts_use is None


def notices_about_upstreams(
    definition: Definition, before: Schedule | None, find: Callable[[str], Definition | None]
) -> tuple[str, ...]:
    """About those that its `AFTER` newly names."""
    known = before.definition.after if before else ()
    added = {name: find(name) for name in definition.after if name not in known}
    notices = (upstream.warning_about(name, found) for name, found in added.items() if found)
    return tuple(notice for notice in notices if notice)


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
    is_new_choice = slot_use.chose_to_skip(new) != slot_use.chose_to_skip(old)
    if new != old or is_new_choice or _echoes(new) != _echoes(old):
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
    chose = {slot_use.chose_to_skip(each.definition) for each in (before, after)}
    if len(chose) > 1 and "catch_up" not in changed:
        changed.append("catch_up")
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
        for awaited in schedules.upstreams(tx, path[-1].id):
            if awaited.id == schedule.id:
                names = " AFTER ".join(each.name for each in [*path, awaited])
                raise Invalid(f"That makes a cycle: {names}. Remove one of these.", field="after")
            if awaited.id not in seen:
                seen.add(awaited.id)
                paths.append([*path, awaited])


def skip_missed(
    tx: Transaction, schedule: Schedule, now: datetime, *, but_newest: bool = False
) -> Schedule:
    """Put its due slots on record as skipped on request. It is locked, and the caller stores it."""
    progress = Progress.of(schedule)
    if but_newest:
        progress.skip_all_but_newest(now, Skip.RESUMED_WITHOUT_CATCH_UP)
    else:
        progress.skip_all(now, Skip.ON_REQUEST)
    spans.record(tx, [(schedule.id, span) for span in progress.skipped])
    return replace(schedule, next_slot=progress.next_slot, last_slot=progress.last_slot)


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
