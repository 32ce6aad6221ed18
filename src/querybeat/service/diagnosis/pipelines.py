"""The schedules that `AFTER` ties together, and where each pipeline is held up."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from enum import IntEnum

from querybeat.access import Right
from querybeat.errors import Invalid
from querybeat.metastore import Transaction, links, overview, runs, schedules
from querybeat.metastore.links import Pair
from querybeat.model.ledger import SlotState
from querybeat.model.run import Run, RunState
from querybeat.model.schedule import Schedule
from querybeat.scheduler.slots import upstream
from querybeat.service.caller import Caller
from querybeat.service.diagnosis import health
from querybeat.service.diagnosis.health import Health


class Hold(IntEnum):
    """What an upstream does to its dependant. The gravest is the greatest."""

    CLEAR = 0
    WAITING = 1
    BLOCKED = 2  # The slots that it waits for will not run by themselves.


@dataclass(slots=True)
class Member:
    schedule: Schedule
    health: Health
    hold: Hold = Hold.CLEAR  # The gravest, of all its upstreams.
    # Of those upstreams that the caller may not read. Like `why`, it says no more than WAITING.
    hidden_hold: Hold | None = None


@dataclass(frozen=True, slots=True)
class Blocker:
    """The start of a blocked path."""

    member: Member
    blocked: int  # How many schedules, near or far.


@dataclass(frozen=True, slots=True)
class Pipeline:
    members: dict[int, Member]  # By id, in the order of their names.
    holds: dict[Pair, Hold]  # For each link.
    blockers: list[Blocker]

    @property
    def unwell(self) -> int:
        return sum(not member.health.well for member in self.members.values())


def every(caller: Caller) -> list[Pipeline]:
    """The troubled first. A schedule that the caller may not read joins nothing."""
    with caller.store.read() as tx:
        graph = _Graph(tx, caller)
        found = graph.pipelines(graph.groups())
    return sorted(found, key=lambda each: (not each.blockers, not each.unwell, -len(each.members)))


def around(caller: Caller, schedule: Schedule) -> Pipeline | None:
    """The one that a schedule is part of."""
    caller.principal.require(Right.READ, schedule)
    with caller.store.read() as tx:
        graph = _Graph(tx, caller)
        found = graph.pipelines([group for group in graph.groups() if schedule.id in group])
    return found[0] if found else None


def narrowed(pipeline: Pipeline, schedule_id: int) -> Pipeline:
    """To a schedule's upstreams and dependants, near or far, and all that blocks any of them."""
    pairs = list(pipeline.holds)
    blocks = [pair for pair in pairs if pipeline.holds[pair] is Hold.BLOCKED]
    line = _reached([schedule_id], _upstreams_in(pairs))
    line |= _reached([schedule_id], _dependants_in(pairs))
    kept = _reached(line, _upstreams_in(blocks))
    holds = {pair: hold for pair, hold in pipeline.holds.items() if pair.upstream_id in kept}
    return _pipeline([pipeline.members[each] for each in kept], holds)


class _Graph:
    def __init__(self, tx: Transaction, caller: Caller) -> None:
        self._tx = tx
        self._namespace = caller.namespace
        pairs = links.all_in(tx, caller.namespace)
        linked = schedules.several(tx, {each for pair in pairs for each in pair})
        self._schedules = {each.id: each for each in linked}
        self._readable = {each.id for each in linked if caller.principal.may(Right.READ, each)}
        self._pairs = [pair for pair in pairs if pair.dependant_id in self._readable]

    def groups(self) -> list[set[int]]:
        """The ids in each pipeline."""
        neighbours: dict[int, set[int]] = defaultdict(set)
        for source, dependant in self._pairs:
            neighbours[dependant] |= {source} & self._readable
            if source in self._readable:
                neighbours[source].add(dependant)
        groups: list[set[int]] = []
        seen: set[int] = set()
        for start in sorted(neighbours):
            if start not in seen:
                groups.append(_reached([start], neighbours))
                seen |= groups[-1]
        return groups

    def pipelines(self, groups: list[set[int]]) -> list[Pipeline]:
        shown = [self._schedules[each] for group in groups for each in group]
        healths = health.read(self._tx, shown)
        members = {each.id: Member(each, healths[each.id]) for each in shown}
        holds = {}
        for pair, hold in self._holds(healths):
            dependant = members[pair.dependant_id]
            if pair.upstream_id in members:
                holds[pair] = hold
            else:
                dependant.hidden_hold = max(hold, dependant.hidden_hold or Hold.CLEAR)
        _pass_blocks_on(holds)
        for pair, hold in holds.items():
            members[pair.dependant_id].hold = max(hold, members[pair.dependant_id].hold)
        for member in members.values():
            member.hold = max(member.hold, member.hidden_hold or Hold.CLEAR)
        return [_pipeline([members[each] for each in group], holds) for group in groups]

    def _holds(self, healths: Mapping[int, Health]) -> Iterator[tuple[Pair, Hold]]:
        held = self._held_runs(healths)
        pairs = [pair for pair in self._pairs if pair.dependant_id in healths]
        awaited = {pair.upstream_id for pair in pairs if held[pair.dependant_id]}
        suspects = links.with_unsuccessful_slots(self._tx, awaited)
        for pair in pairs:
            source = self._schedules[pair.upstream_id]
            is_suspect = source.id in suspects or source.status != "enabled"
            holds = [self._hold_on(run, source, is_suspect) for run in held[pair.dependant_id]]
            yield pair, max(holds, default=Hold.CLEAR)

    def _held_runs(self, healths: Mapping[int, Health]) -> dict[int | None, list[Run]]:
        """By schedule, runs that wait, and the newest slot that gave up waiting."""
        expired = [
            (schedule_id, to_mend.last, RunState.EXPIRED)
            for schedule_id, its_health in healths.items()
            for to_mend in its_health.to_mend
            if to_mend.label == SlotState.EXPIRED
        ]
        waiting = runs.several(self._tx, links.waiting_runs(self._tx, self._namespace, healths))
        by_schedule = defaultdict(list)
        for run in (*waiting, *overview.ended_as(self._tx, expired)):
            by_schedule[run.schedule_id].append(run)
        return by_schedule

    def _hold_on(self, run: Run, source: Schedule, is_suspect: bool) -> Hold:
        """Only a suspect's ledger is read, so a pipeline that merely waits costs no queries."""
        if run.inputs is None or not run.inputs.lacks_schedule(source.name):
            return Hold.CLEAR
        if is_suspect and source.id in self._readable and self._blocks(source, run):
            return Hold.BLOCKED
        return Hold.WAITING if run.state is RunState.WAITING else Hold.CLEAR

    def _blocks(self, source: Schedule, run: Run) -> bool:
        has_stopped = source.status != "enabled"
        with suppress(Invalid):
            return any(
                each.needs_a_hand or (has_stopped and each.state is SlotState.MISSING)
                for each in upstream.unmet(self._tx, source, run.window)
            )
        return True  # Its trigger cannot be read, so it plans no slot.


def _pass_blocks_on(holds: dict[Pair, Hold]) -> None:
    """Whoever waits for a blocked schedule is blocked too."""
    blocked = [pair.dependant_id for pair, hold in holds.items() if hold is Hold.BLOCKED]
    waits = [pair for pair, hold in holds.items() if hold is Hold.WAITING]
    all_blocked = _reached(blocked, _dependants_in(waits))
    holds.update({pair: Hold.BLOCKED for pair in waits if pair.upstream_id in all_blocked})


def _pipeline(members: list[Member], all_holds: Mapping[Pair, Hold]) -> Pipeline:
    members = sorted(members, key=lambda member: schedules.name_key(member.schedule.name))
    by_id = {member.schedule.id: member for member in members}
    holds = {pair: hold for pair, hold in all_holds.items() if pair.dependant_id in by_id}
    blocks = _dependants_in(pair for pair, hold in holds.items() if hold is Hold.BLOCKED)
    blockers = [
        Blocker(member, len(_reached(blocks[each], blocks)))
        for each, member in by_id.items()
        if each in blocks and member.hold is not Hold.BLOCKED
    ]
    return Pipeline(by_id, holds, blockers)


def _dependants_in(pairs: Iterable[Pair]) -> dict[int, set[int]]:
    dependants = defaultdict(set)
    for source, dependant in pairs:
        dependants[source].add(dependant)
    return dependants


def _upstreams_in(pairs: Iterable[Pair]) -> dict[int, set[int]]:
    return _dependants_in(Pair(dependant, source) for source, dependant in pairs)


def _reached(starts: Iterable[int], onward: Mapping[int, set[int]]) -> set[int]:
    """The starts among them."""
    reached = set(starts)
    ahead = list(reached)
    while ahead:
        new = onward.get(ahead.pop(), set()) - reached
        reached |= new
        ahead += new
    return reached
