"""Compares declared schedules with the stored ones, and checks every change. Stores nothing."""

from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from graphlib import CycleError, TopologicalSorter

from querybeat.access import Right
from querybeat.engines.protocol import MissingTable
from querybeat.errors import Invalid, NotFound
from querybeat.metastore import schedules
from querybeat.metastore.schedules import name_key
from querybeat.model.definition import Draft
from querybeat.model.filters import ScheduleFilter
from querybeat.model.schedule import Forecast, Schedule, ScheduleState
from querybeat.scheduler.slots import position
from querybeat.scheduler.slots.catch_up import forecast
from querybeat.service.audit import audited
from querybeat.service.caller import Caller
from querybeat.service.lookup import is_id
from querybeat.service.schedules.proposals import Proposal, propose

DECLARED_DISABLED = "Its file declares it DISABLED."

_PROBLEMS_SHOWN = 20
_PREFIX = "unnamed_"


@dataclass(frozen=True, slots=True)
class Declared:
    draft: Draft
    name: str
    place: str  # The file and the line.


@dataclass(frozen=True, slots=True, kw_only=True)
class Request:
    declared: Sequence[Declared]
    prune: bool = False  # Drop the schedules that are not declared.
    owner: str | None = None  # Only this user's count as not declared.
    skip_missed: bool = False  # A new schedule starts from now, whatever its STARTING.


@dataclass(frozen=True, slots=True)
class PlannedChange:
    """A schedule to create, if there is no `before`, or to alter."""

    proposal: Proposal
    after: Schedule
    forecast: Forecast

    @property
    def before(self) -> Schedule | None:
        return self.proposal.before


@dataclass(frozen=True, slots=True)
class Plan:
    changes: list[PlannedChange]
    drops: list[Schedule]
    unchanged: list[Schedule]
    undeclared: list[Schedule]  # Left alone, for want of `prune`.
    kept_paused: list[Schedule]  # Stopped by an operator, or after failures.


@audited("schedule.plan")
def plan(caller: Caller, request: Request) -> Plan:
    """Raises Invalid with all the problems that it found, each with its place."""
    if request.prune and not request.declared:
        raise Invalid("Nothing is declared, so pruning would drop everything. Check the files.")
    with caller.store.read() as tx:
        every = schedules.matching(tx, ScheduleFilter(namespace=caller.namespace))
    stored = {name_key(schedule.name): schedule for schedule in every}
    made = Plan([], [], [], [], [])
    declared: dict[str, Declared] = {}
    problems = []
    for each in (_as_stored(each, stored) for each in request.declared):
        first = declared.setdefault(name_key(each.name), each)
        try:
            if first is not each:
                raise Invalid(f"It is declared already, at {first.place}. Keep one.")
            _compare(caller, each.draft, stored.get(name_key(each.name)), request, made)
        except (Invalid, NotFound) as error:
            problems.append(f"{each.place} ({each.name}): {error}")

    others = [schedule for key, schedule in stored.items() if key not in declared]
    _sort_out(caller, others, request, made)
    problems += _link_problems(caller, declared, stored, made.drops)
    refuse(problems)
    return made


def refuse(problems: Sequence[str]) -> None:
    if problems:
        more = len(problems) - _PROBLEMS_SHOWN
        lines = [*problems[:_PROBLEMS_SHOWN], *([f"And {more} more."] if more > 0 else [])]
        raise Invalid("\n".join([*lines, "Nothing was changed."]))


def _as_stored(declared: Declared, stored: Mapping[str, Schedule]) -> Declared:
    name = stored_name(declared.name, stored)
    definition = declared.draft.definition
    after = tuple(stored_name(upstream, stored) for upstream in definition.after)
    draft = replace(declared.draft, name=name, definition=replace(definition, after=after))
    return Declared(draft, name, declared.place)


def _compare(
    caller: Caller, draft: Draft, before: Schedule | None, request: Request, made: Plan
) -> None:
    now = caller.now()
    if before:
        caller.principal.require(Right.READ, before)
        if draft.enabled is not False and not before.enabled and not _declared_disabled(before):
            made.kept_paused.append(before)
        draft = _against(caller, draft, before)
        if Proposal(before, draft, ()).applied_to(before, caller.namespace, now) == before:
            made.unchanged.append(before)
            return
    try:
        proposal = propose(caller, draft, before, strict=True)
    except MissingTable:
        # Schedules may reach a new server before their tables do, so this is only a notice.
        proposal = propose(caller, draft, before, strict=False)
    after = proposal.applied_to(before, caller.namespace, now)
    next_slot = after.next_slot
    if request.skip_missed and before is None and next_slot and next_slot <= now:
        next_slot = after.definition.timetable.next_after(now)
    made.changes.append(PlannedChange(proposal, after, forecast(after.definition, next_slot, now)))


def _against(caller: Caller, draft: Draft, before: Schedule) -> Draft:
    """The draft, spelled as the stored schedule is wherever the two mean the same."""
    definition = position.with_start(draft.definition, before, caller.now())
    if definition == before.definition:
        definition = before.definition  # It keeps what REST clients read back.
    owner = draft.owner and caller.node.access.directory().users.find(draft.owner)
    enabled = draft.enabled
    if enabled is not False:
        # A file lifts no pause but its own.
        enabled = True if _declared_disabled(before) else None
    return replace(
        draft, definition=definition, owner=owner.name if owner else draft.owner, enabled=enabled
    )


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
        who = f"{declared[key].place} ({declared[key].name})" if key in declared else None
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
        cycle = [(declared.get(key) or stored[key]).name for key in reversed(error.args[1])]
        yield f"That makes a cycle: {' AFTER '.join(cycle)}. Remove one of these."


def _stored_after(stored: Mapping[str, Schedule], key: str) -> tuple[str, ...]:
    return stored[key].definition.after if key in stored else ()


def with_names(schedule: Schedule) -> Schedule:
    after = tuple(map(_portable_name, schedule.definition.after))
    definition = replace(schedule.definition, after=after)
    return replace(schedule, name=_portable_name(schedule.name), definition=definition)


def _portable_name(name: str) -> str:
    return _PREFIX + name if is_id(name) else name


def stored_name(name: str, stored_keys: Container[str]) -> str:
    digits = name.removeprefix(_PREFIX)
    stands_in = is_id(digits) and digits in stored_keys and name_key(name) not in stored_keys
    return digits if stands_in else name
