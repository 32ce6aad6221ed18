"""Stores checked changes to schedules, in the caller's transaction."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from datetime import datetime

from querybeat.errors import Conflict
from querybeat.metastore import Transaction, row_states, schedule_writes, schedules, spans
from querybeat.metastore.schedule_writes import ScheduleRow, VersionRow
from querybeat.model import slot_use
from querybeat.model.audit import Deed
from querybeat.model.definition import Definition, Draft
from querybeat.model.ledger import Skip, Span
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.scheduler.slots import position, releasing
from querybeat.scheduler.slots.catch_up import Progress, skip_before_start
from querybeat.service.audit import doer_of, record_all
from querybeat.service.caller import Caller
from querybeat.service.schedules import links
from querybeat.service.schedules.script_files import changed_scripts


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
    """`current` itself when the draft changes nothing."""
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
    return current if schedule == current else replace(schedule, updated_at=now)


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


@dataclass(frozen=True, slots=True)
class Write:
    """A change to one schedule, worked out and encoded, so that storing it takes little time."""

    current: Schedule | None  # It is right only while the stored schedule is still this.
    after: Schedule
    row: ScheduleRow | None = None  # None if nothing changes.
    version: VersionRow | None = None
    deed: Deed | None = None
    skipped: Sequence[Span] = ()


def save(
    tx: Transaction, caller: Caller, proposal: Proposal, *, from_now: bool = False
) -> Schedule:
    """Follow with `links.link`. With `from_now`, its slots so far are skipped."""
    before = proposal.before
    current = before and (schedules.lock(tx, before.id) or before)
    write = prepare(caller, proposal, current, from_now=from_now)
    if current is None:
        return _add(tx, caller, write, is_named=proposal.draft.name is not None)
    [schedule] = store(tx, caller, [write])
    if schedules.name_key(schedule.name) != schedules.name_key(current.name):
        links.follow_rename(tx, caller, schedule, current.name)
    return schedule


def _add(tx: Transaction, caller: Caller, write: Write, *, is_named: bool) -> Schedule:
    if is_named and write.row and write.version and write.deed:
        new_id = schedule_writes.create(tx, write.row, write.version, doer_of(caller), write.deed)
        spans.record(tx, [(new_id, span) for span in write.skipped])
        return replace(write.after, id=new_id)
    # It is named by its id, which it has only once it is stored.
    [added] = store(tx, caller, [replace(write, deed=None)])
    schedule = replace(added, name=str(added.id))
    schedule_writes.save(tx, schedule)
    record_all(tx, caller, [_creation(schedule)])
    return schedule


def prepare(
    caller: Caller,
    proposal: Proposal,
    current: Schedule | None,
    *,
    from_now: bool = False,
    state_reason: str | None = None,
) -> Write:
    """`current` is the proposal's `before` as it stands now. This needs no transaction."""
    before, now = proposal.before, caller.now()
    if before and current:
        _require_unedited(current, before)
    edited = schedule = proposal.applied_to(current, caller.namespace, now)
    progress = None
    if from_now:
        progress = _skipping(edited, now)
    elif before and before.awaits_start and edited.enabled:
        progress = skip_before_start(edited.paused(), now)
    if progress:
        schedule = _advanced(schedule, progress)
    if state_reason:
        schedule = replace(schedule, state_reason=state_reason)
    return Write(
        current,
        schedule,
        row=None if schedule is current else ScheduleRow.of(schedule),
        version=_new_version(current, edited, caller.principal.name),
        deed=_alteration(current, edited) if current else _creation(edited),
        skipped=progress.skipped if progress else (),
    )


def _require_unedited(current: Schedule, checked: Schedule) -> None:
    current.refuse_if_dropped()
    if (current.version, current.owner, current.name) != (
        checked.version,
        checked.owner,
        checked.name,
    ):
        raise ChangedMeanwhile(f"Someone else has just changed '{checked.name}'. Try again.")


def _new_version(current: Schedule | None, edited: Schedule, author: str) -> VersionRow | None:
    if current and current.version == edited.version:
        return None
    former_name = current.name if current and current.name != edited.name else None
    return VersionRow.of(edited, author, former_name)


def _creation(schedule: Schedule) -> Deed:
    return Deed("schedule.create", schedule.name, f"owner: {schedule.owner}")


def _alteration(current: Schedule, edited: Schedule) -> Deed | None:
    if edited is current:
        return None
    return Deed("schedule.alter", edited.name, ", ".join(_differences(current, edited)))


def store(tx: Transaction, caller: Caller, writes: Sequence[Write]) -> list[Schedule]:
    """In a few statements, however many there are. Those that exist are locked."""
    schedule_writes.save_all(tx, [each.row for each in writes if each.row and each.current])
    new_rows = [each.row for each in writes if each.row and not each.current]
    new_ids = iter(schedule_writes.add(tx, new_rows))
    stored, versions, skipped = [], [], []
    for write in writes:
        schedule = write.after if write.current else replace(write.after, id=next(new_ids))
        stored.append(schedule)
        if write.version:
            versions.append((schedule.id, write.version))
        skipped += [(schedule.id, span) for span in write.skipped]
        if write.current and _tells_of_rows(write.current) != _tells_of_rows(schedule):
            row_states.forget(tx, schedule.id)
    schedule_writes.add_versions(tx, versions)
    spans.record(tx, skipped)
    edited = [each.current.id for each in writes if each.current and (each.version or each.skipped)]
    releasing.wake_dependants(tx, edited, caller.now())
    record_all(tx, caller, [write.deed for write in writes if write.deed])
    return stored


def _tells_of_rows(schedule: Schedule) -> bool:
    return schedule.definition.notification.on_rows


def _differences(before: Schedule, after: Schedule) -> list[str]:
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
    return _moved_on(tx, schedule, _skipping(schedule, now, but_newest=but_newest), now)


def _skipping(schedule: Schedule, now: datetime, *, but_newest: bool = False) -> Progress:
    progress = Progress.of(schedule)
    if but_newest:
        progress.skip_all_but_newest(now, Skip.RESUMED_WITHOUT_CATCH_UP)
    else:
        progress.skip_all(now, Skip.ON_REQUEST)
    return progress


def start(tx: Transaction, schedule: Schedule, now: datetime) -> Schedule:
    """For one that is enabled for the first time. It is locked, and the caller stores it."""
    return _moved_on(tx, schedule, skip_before_start(schedule.paused(), now), now)


def _moved_on(tx: Transaction, schedule: Schedule, progress: Progress, now: datetime) -> Schedule:
    spans.record(tx, [(schedule.id, span) for span in progress.skipped])
    releasing.wake_dependants(tx, [schedule.id], now)
    return _advanced(schedule, progress)


def _advanced(schedule: Schedule, progress: Progress) -> Schedule:
    return replace(schedule, next_slot=progress.next_slot, last_slot=progress.last_slot)
