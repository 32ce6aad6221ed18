"""Creating, changing, dropping and reading schedules."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto

from querybeat import limits
from querybeat.access import Right
from querybeat.errors import Conflict, Denied, Invalid, NotFound
from querybeat.metastore import schedule_writes, schedules, users
from querybeat.model import slot_use
from querybeat.model.definition import CatchUpSource, Definition, Draft
from querybeat.model.filters import ScheduleFilter
from querybeat.model.schedule import Forecast, Schedule, ScheduleState, Version
from querybeat.scheduler.slots import position
from querybeat.scheduler.slots.catch_up import forecast, forecast_of
from querybeat.service import consent, lookup
from querybeat.service.audit import audited, record
from querybeat.service.caller import Caller
from querybeat.service.lookup import Reference
from querybeat.service.schedules import copies, dropping, links, saving, window_notices
from querybeat.service.schedules.proposing import owner_principal, propose
from querybeat.service.schedules.saving import Proposal

# Every node's loop looks more often than this, so a later slot needs no wake-up.
_SOON = timedelta(seconds=10)
_RACES = 3

RESTORED = "A restore from a backup paused it."


class Missed(Enum):
    """What a resume does with the slots that fell due during the pause."""

    CATCH_UP = auto()  # As the schedule's `catch_up` says.
    RUN_NEWEST = auto()
    SKIP = auto()


@dataclass(frozen=True, slots=True)
class Saved:
    schedule: Schedule
    forecast: Forecast
    notices: tuple[str, ...]  # Those of the forecast among them.
    changed: bool = True  # False after a resume of one that was enabled.


@dataclass(frozen=True, slots=True)
class Paused:
    schedule: Schedule
    changed: bool  # False if it was paused or auto-disabled already.


@dataclass(frozen=True, slots=True)
class Resumed:
    resumed: list[Saved]
    left_paused: list[str]  # Why, for each.


class RowsAtStake(consent.Unconfirmed):
    """An edit may have rows processed twice or never. Its message is the statement to agree to."""


@audited("schedule.create")
def create(caller: Caller, draft: Draft, *, strict: bool = True) -> Saved:
    """Raises Conflict if the name is taken. See `propose` for `strict`."""
    return _store(caller, propose(caller, draft, None, strict=strict))


@audited("schedule.create")
def create_if_missing(caller: Caller, draft: Draft) -> Saved | str:
    """If the name is taken, it answers a notice."""
    if _named(caller, draft) is None:
        with suppress(Conflict):
            return create(caller, draft)
    notice = f"'{draft.name}' exists already, and was left as it is."
    found = _named(caller, draft)
    if found is None or found.owner == caller.principal.name:
        return notice
    is_readable = caller.principal.may(Right.READ, found)
    return f"{notice} It belongs to {repr(found.owner) if is_readable else 'another user'}."


@audited("schedule.alter")
def create_or_replace(caller: Caller, draft: Draft) -> Saved:
    """A replaced schedule keeps its id and history, and its owner and pause unless told."""
    return _despite_races(
        lambda: _store(caller, propose(caller, draft, _named(caller, draft), strict=True))
    )


@audited("schedule.alter")
def edit(
    caller: Caller,
    reference: Reference,
    change: Callable[[Schedule], Draft],
    *,
    strict: bool = True,
    agreed: consent.Agreed = None,
) -> Saved:
    """`change` gets the schedule as it stands, and is called again if someone else is quicker.

    Raises RowsAtStake for what is not `agreed`. A caller who is not asked gets that as notices.
    """

    def attempt() -> Saved:
        with caller.store.read() as tx:
            before = lookup.schedule(tx, caller, reference, Right.ALTER)
        proposal = propose(caller, change(before), before, strict=strict)
        if agreed is not None:
            seam = window_notices.about_the_seam(before, proposal.draft.definition, caller.now())
            statement = " ".join(seam)
            if seam and consent.token(statement) not in agreed:
                raise RowsAtStake(statement)
        return _store(caller, _with_stored_digests(proposal, before))

    return _despite_races(attempt)


@audited("schedule.create")
def duplicate(
    caller: Caller,
    reference: Reference,
    change: Callable[[Schedule], Draft],
    *,
    from_now: bool = False,
    strict: bool = True,
) -> Saved:
    """`change` gets the original, with `copy_of` its definition. The copy is the caller's own.

    As in Qubole, it owes every slot since its start. With `from_now`, those are skipped.
    """
    with caller.store.read() as tx:
        original = lookup.schedule(tx, caller, reference, Right.CLONE)
    draft = change(replace(original, definition=copy_of(original.definition)))
    proposal = propose(caller, draft, None, strict=strict)
    return _store(caller, proposal, original, from_now=from_now)


def copy_of(original: Definition) -> Definition:
    """It keeps the start, since an interval takes its day and its time from that."""
    if slot_use.skips_by_default(original):
        return replace(original, catch_up_source=CatchUpSource.PENDING)
    return original


def set_owner(caller: Caller, reference: Reference, owner: str, *, strict: bool = True) -> Saved:
    """`owner` is a user's name, id or email."""

    def change(before: Schedule) -> Draft:
        return Draft(name=None, definition=before.definition, owner=owner)

    return edit(caller, reference, change, strict=strict)


def pause(caller: Caller, reference: Reference) -> Schedule:
    return pause_if_enabled(caller, reference).schedule


@audited("schedule.pause")
def pause_if_enabled(caller: Caller, reference: Reference) -> Paused:
    """Runs that exist go on. It works on a broken schedule too."""
    with caller.store.write() as tx:
        before = lookup.locked_schedule(tx, caller, reference, Right.ALTER)
        if not before.enabled:
            return Paused(before, changed=False)
        schedule = replace(before.paused(), updated_at=caller.now())
        schedule_writes.save(tx, schedule)
        record(tx, caller, "schedule.pause", schedule.name)
    return Paused(schedule, changed=True)


@audited("schedule.resume")
def resume(caller: Caller, reference: Reference, missed: Missed = Missed.CATCH_UP) -> Saved:
    """`SKIP` skips nothing on a schedule that is enabled, so sending it twice does no harm."""
    with caller.store.read() as tx:
        owner = lookup.schedule(tx, caller, reference, Right.ALTER).owner
    owner_principal(caller, owner)
    with caller.store.write(wake=True) as tx:
        before = lookup.locked_schedule(tx, caller, reference, Right.ALTER)
        now = caller.now()
        schedule = replace(before.resumed(), updated_at=now)
        if missed is Missed.RUN_NEWEST or (missed is Missed.SKIP and not before.enabled):
            schedule = saving.skip_missed(tx, schedule, now, but_newest=missed is Missed.RUN_NEWEST)
        if before.awaits_start:
            schedule = saving.start(tx, schedule, now)
        schedule_writes.save(tx, schedule)
        if schedule.last_slot != before.last_slot:
            record(tx, caller, "schedule.skip", schedule.name)
        record(tx, caller, "schedule.resume", schedule.name)
        # Still in the transaction: if its forecast is refused, it has not been resumed.
        return replace(_saved(caller, schedule, ()), changed=not before.enabled)


@audited("schedule.resume")
def resume_restored(caller: Caller, *, skip_missed: bool) -> Resumed:
    """Those that were paused before the backup stay so, as do those that the caller may not."""
    wanted = ScheduleFilter(namespace=caller.namespace, states=[ScheduleState.PAUSED])
    missed = Missed.SKIP if skip_missed else Missed.CATCH_UP
    outcome = Resumed([], [])
    for schedule in search(caller, wanted, limit=None):
        if schedule.state_reason != RESTORED:
            continue
        try:
            outcome.resumed.append(resume(caller, schedule.id, missed))
        except (Denied, Invalid) as error:
            outcome.left_paused.append(f"{schedule.name}: {error}")
    return outcome


@audited("schedule.drop")
def drop(caller: Caller, reference: Reference, *, force: bool = False) -> Schedule:
    """With `force`, the schedules that wait on it are broken, and do not keep it."""
    with caller.store.write(wake=True) as tx:
        schedule = lookup.locked_schedule(tx, caller, reference, Right.DROP)
        return dropping.drop(tx, caller, schedule, force=force)


@audited("schedule.read")
def get(caller: Caller, reference: Reference) -> Schedule:
    with caller.store.read() as tx:
        return lookup.schedule(tx, caller, reference, Right.READ)


def find(caller: Caller, reference: Reference) -> Schedule | None:
    try:
        return get(caller, reference)
    except NotFound:
        return None


@audited("schedule.read")
def versions(caller: Caller, reference: Reference) -> list[Version]:
    """Newest first."""
    with caller.store.read() as tx:
        return schedules.history(tx, lookup.schedule(tx, caller, reference, Right.READ).id)


def search(
    caller: Caller, wanted: ScheduleFilter, *, offset: int = 0, limit: int | None = limits.PAGE_SIZE
) -> list[Schedule]:
    """Those that the caller may read, in the order of their ids."""
    with caller.store.read() as tx:
        visible = replace(wanted, hidden=lookup.hidden_schedules(tx, caller))
        return schedules.matching(tx, visible, offset=offset, limit=limit)


def count(caller: Caller, wanted: ScheduleFilter) -> int:
    with caller.store.read() as tx:
        return schedules.count(tx, replace(wanted, hidden=lookup.hidden_schedules(tx, caller)))


def _named(caller: Caller, draft: Draft) -> Schedule | None:
    with caller.store.read() as tx:
        return schedules.named(tx, caller.namespace, draft.name) if draft.name else None


def _with_stored_digests(proposal: Proposal, before: Schedule) -> Proposal:
    """An edit that leaves the steps alone must not hide a changed script file from `plan`."""
    old, new = before.definition, proposal.draft.definition
    if new.steps != old.steps:
        return proposal
    digests = dict(new.script_digests) | dict(old.script_digests)
    kept = replace(new, script_digests=tuple(digests.items()))
    return replace(proposal, draft=replace(proposal.draft, definition=kept))


def _despite_races(attempt: Callable[[], Saved]) -> Saved:
    for _ in range(_RACES):
        with suppress(Conflict):
            return attempt()
    return attempt()


def _store(
    caller: Caller, proposal: Proposal, original: Schedule | None = None, *, from_now: bool = False
) -> Saved:
    now = caller.now()
    first = position.first_slot(proposal.draft.definition, now)
    urgent = proposal.before is not None or (first is not None and first < now + _SOON)
    with caller.store.write(wake=urgent) as tx:
        if original:
            users.begin_change(tx)
        stored = saving.save(tx, caller, proposal, from_now=from_now)
        [schedule] = links.link(tx, caller, [links.Edited(proposal.before, stored)])

        def find(name: str) -> Definition | None:
            found = schedules.named(tx, caller.namespace, name)
            return found.definition if found and caller.principal.may(Right.READ, found) else None

        notices = links.notices_about_upstreams(schedule, proposal.before, find)
        if original:
            notices += copies.guard(tx, caller, original, schedule)
    return _saved(caller, schedule, proposal.notices + notices)


def _saved(caller: Caller, schedule: Schedule, notices: tuple[str, ...]) -> Saved:
    if schedule.awaits_start:
        ahead = forecast_of(schedule, caller.now())
    else:
        ahead = forecast(schedule.definition, schedule.next_run_time, caller.now())
    return Saved(schedule, ahead, notices + ahead.notices)


def next_times(schedule: Schedule, now: datetime, count: int = 3) -> tuple[datetime, ...]:
    """A broken schedule has none."""
    try:
        return forecast(schedule.definition, schedule.next_run_time, now, count).next_times
    except Invalid:
        return ()
