"""Stores a checked change to a schedule, in the caller's transaction."""

import uuid
from dataclasses import dataclass, fields, replace
from datetime import datetime

from querybeat.errors import Conflict
from querybeat.metastore import Transaction, row_states, runs, schedules, spans
from querybeat.model import slot_use
from querybeat.model.definition import Definition, Draft
from querybeat.model.filters import RunFilter
from querybeat.model.ledger import Skip
from querybeat.model.run import UNFINISHED
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.scheduler.runs import settler
from querybeat.scheduler.slots import position
from querybeat.scheduler.slots.catch_up import Progress, skip_before_start
from querybeat.service.audit import record
from querybeat.service.caller import Caller
from querybeat.service.schedules import links
from querybeat.service.schedules.script_files import changed_scripts
from querybeat.timing.durations import plural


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
    if (
        new != old
        or is_new_choice
        or changed_scripts(old, new.script_digests)
        or _echoes(new) != _echoes(old)
    ):
        next_slot = position.after_edit(current, new, now)
        schedule = replace(
            schedule,
            definition=new,
            version=current.version + 1,
            broken=None,
            skips_left=0,
            next_slot=next_slot,
            last_slot=position.last_after_edit(current, new),
            deadline_slot=_deadline_slot(current, new, next_slot, now),
        )
    elif schedule.name != current.name:
        schedule = replace(schedule, version=current.version + 1)
    return schedule if schedule == current else replace(schedule, updated_at=now)


def _echoes(definition: Definition) -> list[object]:
    return [definition.echo, *(step.echo for step in definition.steps)]


def _deadline_slot(
    current: Schedule, new: Definition, next_slot: datetime | None, now: datetime
) -> datetime | None:
    """A slot that is under way keeps its deadline, unless the edit moves the slots."""
    if new.deadline is None:
        return None
    if position.moves_slots(current.definition, new):
        return next_slot
    if current.deadline_slot:
        return new.timetable.first_from(current.deadline_slot)
    return new.timetable.next_after(max(now - new.deadline, current.created_at))


class ChangedMeanwhile(Conflict):
    """Someone else edited the schedule between the check and the lock."""


def save(
    tx: Transaction, caller: Caller, proposal: Proposal, *, from_now: bool = False
) -> Schedule:
    """Follow with `links.link`, once every schedule that it names is saved.

    With `from_now`, its slots so far are skipped.
    """
    before = proposal.before
    schedule = _alter(tx, caller, proposal, before) if before else _add(tx, caller, proposal)
    if from_now:
        schedule = skip_missed(tx, schedule, caller.now())
    elif before and before.awaits_start and schedule.enabled:
        schedule = start(tx, schedule, caller.now())
    else:
        return schedule
    schedules.save(tx, schedule)
    return schedule


def _alter(tx: Transaction, caller: Caller, proposal: Proposal, checked: Schedule) -> Schedule:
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
    schedules.save(tx, schedule)
    if schedule.definition.notification.on_rows != current.definition.notification.on_rows:
        row_states.forget(tx, schedule.id)
    if schedule.version != current.version:
        former_name = current.name if current.name != schedule.name else None
        schedules.add_version(tx, schedule.id, schedule, caller.principal.name, former_name)
    record(tx, caller, "schedule.alter", schedule.name, ", ".join(differences(current, schedule)))
    if schedules.name_key(schedule.name) != schedules.name_key(current.name):
        links.follow_rename(tx, caller, schedule, current.name)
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
    if changed_scripts(before.definition, after.definition.script_digests):
        changed.append("script")
    chose = {slot_use.chose_to_skip(each.definition) for each in (before, after)}
    if len(chose) > 1 and "catch_up" not in changed:
        changed.append("catch_up")
    return changed


def skip_missed(
    tx: Transaction, schedule: Schedule, now: datetime, *, but_newest: bool = False
) -> Schedule:
    """Put its due slots on record as skipped on request. It is locked, and the caller stores it."""
    progress = Progress.of(schedule)
    if but_newest:
        progress.skip_all_but_newest(now, Skip.RESUMED_WITHOUT_CATCH_UP)
    else:
        progress.skip_all(now, Skip.ON_REQUEST)
    return _moved_on(tx, schedule, progress)


def start(tx: Transaction, schedule: Schedule, now: datetime) -> Schedule:
    """For one that is enabled for the first time. It is locked, and the caller stores it."""
    return _moved_on(tx, schedule, skip_before_start(schedule.paused(), now))


def _moved_on(tx: Transaction, schedule: Schedule, progress: Progress) -> Schedule:
    spans.record(tx, [(schedule.id, span) for span in progress.skipped])
    return replace(schedule, next_slot=progress.next_slot, last_slot=progress.last_slot)


def drop(tx: Transaction, caller: Caller, schedule: Schedule, *, force: bool = False) -> Schedule:
    """`schedule` is locked. Its history stays until retention."""
    now = caller.now()
    broken = links.break_dependants(tx, caller, schedule) if force else []
    links.refuse_if_awaited(tx, caller, schedule)
    dropped = replace(schedule, state=ScheduleState.DROPPED, state_reason=None, updated_at=now)
    schedules.save(tx, dropped)
    schedules.set_upstreams(tx, schedule.id, ())
    unfinished = RunFilter(namespace=caller.namespace, schedule_id=schedule.id, states=UNFINISHED)
    settler.cancel(
        tx, caller.node.config, runs.matching(tx, unfinished), "Its schedule was dropped.", now
    )
    detail = f"broke {plural(len(broken), 'dependant')}" if broken else ""
    record(tx, caller, "schedule.drop", schedule.name, detail)
    return dropped
