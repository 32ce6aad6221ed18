"""Creating, changing, dropping and reading schedules."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from querybeat import limits
from querybeat.access import Right
from querybeat.errors import Conflict, Invalid, NotFound
from querybeat.metastore import schedules, spans
from querybeat.model.definition import Draft
from querybeat.model.filters import ScheduleFilter
from querybeat.model.schedule import Forecast, Schedule, Version
from querybeat.scheduler.slots import position
from querybeat.scheduler.slots.catch_up import Progress, forecast
from querybeat.service import lookup
from querybeat.service.audit import audited, record
from querybeat.service.caller import Caller
from querybeat.service.lookup import Reference
from querybeat.service.schedules import saving
from querybeat.service.schedules.proposals import Proposal, owner_principal, propose

# Every node's loop looks more often than this, so a later slot needs no wake-up.
_SOON = timedelta(seconds=10)
_RACES = 3


@dataclass(frozen=True, slots=True)
class Saved:
    schedule: Schedule
    forecast: Forecast
    notices: tuple[str, ...]  # Those of the forecast among them.


@audited("schedule.create")
def create(caller: Caller, draft: Draft, *, strict: bool = True) -> Saved:
    """Raises Conflict if the name is taken. See `propose` for `strict`."""
    return _store(caller, propose(caller, draft, None, strict=strict))


@audited("schedule.create")
def create_if_missing(caller: Caller, draft: Draft) -> Saved | None:
    if _named(caller, draft) is None:
        with suppress(Conflict):
            return create(caller, draft)
    return None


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
) -> Saved:
    """`change` gets the schedule as it stands, and is called again if someone else is quicker."""

    def attempt() -> Saved:
        with caller.store.read() as tx:
            before = lookup.schedule(tx, caller, reference, Right.ALTER)
        return _store(caller, propose(caller, change(before), before, strict=strict))

    return _despite_races(attempt)


@audited("schedule.create")
def duplicate(
    caller: Caller,
    reference: Reference,
    change: Callable[[Schedule], Draft],
    *,
    strict: bool = True,
) -> Saved:
    """The copy is the caller's own, unless the draft names another owner."""
    with caller.store.read() as tx:
        original = lookup.schedule(tx, caller, reference, Right.CLONE)
    return create(caller, change(original), strict=strict)


def set_owner(caller: Caller, reference: Reference, owner: str, *, strict: bool = True) -> Saved:
    """`owner` is a user's name, id or email."""

    def change(before: Schedule) -> Draft:
        return Draft(name=None, definition=before.definition, owner=owner)

    return edit(caller, reference, change, strict=strict)


@audited("schedule.pause")
def pause(caller: Caller, reference: Reference) -> Schedule:
    """Runs that exist go on. It works on a broken schedule too."""
    with caller.store.write() as tx:
        before = lookup.locked_schedule(tx, caller, reference, Right.ALTER)
        if not before.enabled:
            return before
        schedule = replace(before.paused(), updated_at=caller.now())
        schedules.save(tx, schedule)
        record(tx, caller, "schedule.pause", schedule.name)
    return schedule


@audited("schedule.resume")
def resume(caller: Caller, reference: Reference, *, only_latest: bool = False) -> Saved:
    """Catch-up decides what is owed. `only_latest` skips all but the newest slot, this once."""
    with caller.store.read() as tx:
        owner = lookup.schedule(tx, caller, reference, Right.ALTER).owner
    owner_principal(caller, owner)
    with caller.store.write(wake=True) as tx:
        before = lookup.locked_schedule(tx, caller, reference, Right.ALTER)
        now = caller.now()
        schedule = replace(before.resumed(), updated_at=now)
        progress = Progress.of(schedule)
        if only_latest:
            progress.skip_all_but_newest(now, "missed, and resumed without catch-up")
            spans.record(tx, [(schedule.id, span) for span in progress.skipped])
            schedule = replace(schedule, next_slot=progress.next_slot, last_slot=progress.last_slot)
        schedules.save(tx, schedule)
        record(tx, caller, "schedule.resume", schedule.name)
    return _saved(caller, schedule, ())


@audited("schedule.drop")
def drop(caller: Caller, reference: Reference) -> Schedule:
    with caller.store.write(wake=True) as tx:
        return saving.drop(tx, caller, lookup.locked_schedule(tx, caller, reference, Right.DROP))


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


def _despite_races(attempt: Callable[[], Saved]) -> Saved:
    for _ in range(_RACES):
        with suppress(Conflict):
            return attempt()
    return attempt()


def _store(caller: Caller, proposal: Proposal) -> Saved:
    now = caller.now()
    first = position.first_slot(proposal.draft.definition, now)
    urgent = proposal.before is not None or (first is not None and first < now + _SOON)
    with caller.store.write(wake=urgent) as tx:
        schedule = saving.save(tx, caller, proposal)
        saving.link(tx, caller, schedule, proposal.before)
        saving.refuse_cycles(tx, schedule)
    return _saved(caller, schedule, proposal.notices)


def _saved(caller: Caller, schedule: Schedule, notices: tuple[str, ...]) -> Saved:
    ahead = forecast(schedule.definition, schedule.next_run_time, caller.now())
    return Saved(schedule, ahead, notices + ahead.notices)


def next_times(schedule: Schedule, now: datetime, count: int = 3) -> tuple[datetime, ...]:
    """A broken schedule has none."""
    try:
        return forecast(schedule.definition, schedule.next_run_time, now, count).next_times
    except Invalid:
        return ()
