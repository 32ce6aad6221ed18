"""Compares declared schedules with the stored ones, which makes a plan. Stores nothing."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from graphlib import CycleError, TopologicalSorter

from querybeat.access import Right
from querybeat.errors import Invalid
from querybeat.metastore import schedules
from querybeat.metastore.schedules import name_key
from querybeat.model import slot_use
from querybeat.model.command import Step
from querybeat.model.definition import CatchUpSource, Definition, Draft
from querybeat.model.filters import ScheduleFilter
from querybeat.model.ledger import Skip
from querybeat.model.schedule import Forecast, Schedule, ScheduleState
from querybeat.model.slot import SlotUse
from querybeat.model.user import Register, User
from querybeat.scheduler.slots import position
from querybeat.scheduler.slots.catch_up import forecast, skip_before_start
from querybeat.service.caller import Caller
from querybeat.service.schedules import links, proposing
from querybeat.service.schedules.declared import Declared, refuse
from querybeat.service.schedules.exporting import as_stored
from querybeat.service.schedules.saving import Proposal
from querybeat.service.schedules.script_files import ScriptFiles, changed_scripts

DECLARED_DISABLED = "Its file declares it DISABLED."


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    declared: Sequence[Declared]
    prune: bool = False  # Drop the schedules that are not declared.
    owner: str | None = None  # Only this user's count as not declared.
    skip_missed: bool = False

    def starts_from_now(self, before: Schedule | None) -> bool:
        """A schedule that its file has kept DISABLED since it was made is as good as new."""
        is_new = before is None or (before.awaits_start and _declared_disabled(before))
        return self.skip_missed and is_new


@dataclass(frozen=True, slots=True)
class NextSlot:
    nominal_time: datetime
    steps: tuple[Step, ...]  # As its run would send them.


@dataclass(frozen=True, slots=True)
class PlannedChange:
    """A schedule to create, if there is no `before`, or to alter."""

    proposal: Proposal
    after: Schedule
    forecast: Forecast
    next_slot: NextSlot | None = None

    @property
    def before(self) -> Schedule | None:
        return self.proposal.before

    def with_notices(self, more: Iterable[str]) -> "PlannedChange":
        notices = (*self.proposal.notices, *more)
        return replace(self, proposal=replace(self.proposal, notices=notices))


@dataclass(frozen=True, slots=True)
class Plan:
    changes: list[PlannedChange] = field(default_factory=list)
    drops: list[Schedule] = field(default_factory=list)
    unchanged: list[Schedule] = field(default_factory=list)
    # Left alone, for want of `prune`.
    undeclared: list[Schedule] = field(default_factory=list)
    # Stopped by an operator, or after failures.
    kept_paused: list[Schedule] = field(default_factory=list)
    # Of the declared schedules, changed or not.
    script_problems: list[str] = field(default_factory=list)
    # Locations that an unchanged schedule was saved with, and that can no longer be read.
    scripts_gone: list[str] = field(default_factory=list)


def compare_all(caller: Caller, request: Request, scripts: ScriptFiles) -> Plan:
    """Raises Invalid with all the problems that it found, each with its place."""
    if request.prune and not request.declared:
        raise Invalid("Nothing is declared, so pruning would drop everything. Check the files.")
    with caller.store.read() as tx:
        every = schedules.matching(tx, ScheduleFilter(namespace=caller.namespace))
    stored = {name_key(schedule.name): schedule for schedule in every}
    made, users = Plan(), caller.node.access.directory().users
    declared: dict[str, Declared] = {}
    problems: list[str] = []
    for each in (as_stored(each, stored) for each in request.declared):
        first = declared.setdefault(name_key(each.name), each)
        with each.noting(problems):
            if first is not each:
                raise Invalid(f"It is declared already, at {first.place}. Keep one.")
            draft = _with_owners_name(each.draft, users)
            _compare(caller, draft, stored.get(name_key(each.name)), request, made, scripts)
            unread = scripts.problems(each.draft.definition)
            made.script_problems.extend(f"{each.name}: {problem}" for problem in unread)

    others = [schedule for key, schedule in stored.items() if key not in declared]
    _sort_out(caller, others, request, made)
    problems += _link_problems(caller, declared, stored, made.drops)
    refuse(problems)
    readable = {key: s for key, s in stored.items() if caller.principal.may(Right.READ, s)}
    changes = _with_rename_notices(caller, made)
    return replace(made, changes=_with_upstream_notices(changes, readable))


def _with_owners_name(draft: Draft, users: Register[User]) -> Draft:
    """A file may give an id or an email."""
    owner = draft.owner and users.find(draft.owner)
    return replace(draft, owner=owner.name) if owner else draft


def _compare(
    caller: Caller,
    draft: Draft,
    before: Schedule | None,
    request: Request,
    made: Plan,
    scripts: ScriptFiles,
) -> None:
    now = caller.now()
    edited: list[str] = []
    if before:
        caller.principal.require(Right.READ, before)
        if draft.enabled is not False and not before.enabled and not _declared_disabled(before):
            made.kept_paused.append(before)
        draft = _against(draft, before, scripts, now)
        as_it_is = Proposal(before, draft, ()).applied_to(before, caller.namespace, now) == before
        edited = changed_scripts(before.definition, scripts.digests(draft.definition))
        if draft.definition is before.definition and as_it_is and not edited:
            made.unchanged.append(before)
            made.scripts_gone.extend(scripts.gone(before.definition))
            return
    proposal = proposing.propose_declared(caller, draft, before, scripts)
    after = proposal.applied_to(before, caller.namespace, now)
    awaited_start = before is not None and before.awaits_start
    progress = skip_before_start(after.paused() if awaited_start else after, now)
    if request.starts_from_now(before):
        progress.skip_all(now, Skip.ON_REQUEST)
    ahead = forecast(after.definition, progress.next_slot, now)
    notices = [f"{file} has changed since it was saved. Runs read it as it is." for file in edited]
    notices += scripts.notices(after.definition)
    made.changes.append(PlannedChange(proposal, after, ahead).with_notices(notices))


def _against(draft: Draft, before: Schedule, scripts: ScriptFiles, now: datetime) -> Draft:
    """The draft, spelled as the stored schedule is wherever the two mean the same."""
    definition = position.with_start(draft.definition, before, now)
    if _says_the_same(definition, before, scripts, now):
        definition = before.definition  # It keeps what REST clients read back.
    enabled = draft.enabled
    if enabled is not False:
        # A file lifts no pause but its own.
        enabled = True if _declared_disabled(before) else None
    return replace(draft, definition=definition, enabled=enabled)


def _says_the_same(
    declared: Definition, before: Schedule, scripts: ScriptFiles, now: datetime
) -> bool:
    stored = before.definition
    if replace(declared, catch_up=stored.catch_up) != stored:
        return False
    if slot_use.skips_by_default(stored) and declared.catch_up_source is CatchUpSource.PENDING:
        return True  # A default that has changed since does not change a stored schedule.
    declared = proposing.with_catch_up(declared, before, scripts, now)
    if declared.catch_up is not stored.catch_up:
        return False
    if slot_use.chose_to_skip(declared) == slot_use.chose_to_skip(stored):
        return True
    # The choice matters only to a job that reads its window. If its own text does, an export
    # writes 'latest' although nobody chose it.
    is_exported = slot_use.as_written(stored) is SlotUse.WINDOW
    return is_exported or slot_use.of(declared) is not SlotUse.WINDOW


def _with_rename_notices(caller: Caller, made: Plan) -> list[PlannedChange]:
    """A file that has not kept up with a rename would make a second schedule."""
    left_out = {each.id: each for each in [*made.undeclared, *made.drops]}
    with caller.store.read() as tx:
        former = schedules.former_names(tx, left_out.keys())
    noted = []
    for change in made.changes:
        name = change.after.name
        if change.before is None and name_key(name) in former:
            new_name = left_out[former[name_key(name)]].name
            notice = (
                f"'{name}' was renamed to '{new_name}', so this makes another schedule, with no "
                f"history. To go on with that one, call it '{new_name}' in the files."
            )
            change = change.with_notices([notice])
        noted.append(change)
    return noted


def _with_upstream_notices(
    changes: Sequence[PlannedChange], stored: Mapping[str, Schedule]
) -> list[PlannedChange]:
    """Upstreams are judged as they will be, since the same files may make or change them."""
    future = {key: schedule.definition for key, schedule in stored.items()}
    future |= {name_key(change.after.name): change.after.definition for change in changes}
    noted = []
    for change in changes:
        more = links.notices_about_upstreams(
            change.after, change.before, lambda name: future.get(name_key(name))
        )
        noted.append(change.with_notices(more))
    return noted


def _declared_disabled(schedule: Schedule) -> bool:
    return schedule.state is ScheduleState.PAUSED and schedule.state_reason == DECLARED_DISABLED


def _sort_out(caller: Caller, others: Sequence[Schedule], request: Request, made: Plan) -> None:
    owner = request.owner and caller.node.access.directory().users.get(request.owner).name
    for schedule in others:
        if caller.principal.may(Right.READ, schedule) and owner in (None, schedule.owner):
            if request.prune:
                caller.principal.require(Right.DROP, schedule)
            (made.drops if request.prune else made.undeclared).append(schedule)


def _link_problems(
    caller: Caller,
    declared: Mapping[str, Declared],
    stored: Mapping[str, Schedule],
    drops: Sequence[Schedule],
) -> Iterator[str]:
    """Saving checks the same under its locks. Here a plan learns of it without taking any."""
    dropped = {name_key(schedule.name) for schedule in drops}
    waits_for = {key: each.definition.after for key, each in stored.items() if key not in dropped}
    waits_for |= {key: each.draft.definition.after for key, each in declared.items()}
    for key, names in waits_for.items():
        who = declared[key].label if key in declared else None
        for name in names:
            if name_key(name) in dropped:
                yield f"{who or 'Another schedule'}: It waits on '{name}', which would be pruned."
            elif who and name_key(name) not in waits_for:
                yield f"{who}: AFTER names '{name}', which is neither declared nor stored."
            elif who and name_key(name) in stored and names != _stored_after(stored, key):
                caller.principal.require(Right.READ, stored[name_key(name)])
    try:
        TopologicalSorter({key: map(name_key, names) for key, names in waits_for.items()}).prepare()
    except CycleError as error:
        cycle = [
            declared[key].name if key in declared else caller.principal.name_of(stored[key])
            for key in reversed(error.args[1])
        ]
        yield f"That makes a cycle: {' AFTER '.join(cycle)}. Remove one of these."


def _stored_after(stored: Mapping[str, Schedule], key: str) -> tuple[str, ...]:
    return stored[key].definition.after if key in stored else ()
