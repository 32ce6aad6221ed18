"""The links that `AFTER` makes between schedules."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from querybeat.access import Right
from querybeat.errors import Invalid
from querybeat.metastore import (
    Transaction,
    links,
    planning,
    runs,
    schedule_writes,
    schedules,
    waiting,
)
from querybeat.metastore.schedule_writes import ScheduleRow, VersionRow
from querybeat.model.definition import Definition
from querybeat.model.filters import RunFilter
from querybeat.model.run import Ending, RunKind, RunState
from querybeat.model.schedule import Schedule
from querybeat.scheduler.runs import settler
from querybeat.scheduler.slots import planner, upstream
from querybeat.service import lookup
from querybeat.service.audit import record
from querybeat.service.caller import Caller
from querybeat.service.schedules import window_notices
from querybeat.timing.durations import plural

_NAMED = 5


class Edited(NamedTuple):
    before: Schedule | None
    stored: Schedule


def link(tx: Transaction, caller: Caller, edits: Sequence[Edited]) -> list[Schedule]:
    """Record what each of these waits for, and refuse a cycle. All that they name is stored."""
    relinked = _with_wrong_links(tx, edits)
    if relinked:
        links.lock(tx)
        links.set_upstreams(tx, _upstream_ids(tx, caller, relinked))
    renamed = [stored for before, stored in edits if before and before.name != stored.name]
    refuse_cycles(tx, caller, [*relinked, *renamed], at_hand=[stored for _, stored in edits])
    # If one is broken for another reason too, the planner finds that again.
    mended = {each.id: replace(each, broken=None) for each in relinked if each.broken}
    schedule_writes.save_all(tx, [ScheduleRow.of(each) for each in mended.values()])
    return [mended.get(stored.id, stored) for _, stored in edits]


def _with_wrong_links(tx: Transaction, edits: Sequence[Edited]) -> list[Schedule]:
    """Those whose `AFTER` is new, or names an upstream that was dropped."""
    wrong, kept = [], []
    for before, stored in edits:
        if stored.definition.after != (before.definition.after if before else ()):
            wrong.append(stored)
        elif stored.definition.after:
            kept.append(stored)
    linked = links.upstream_keys(tx, [each.id for each in kept])
    return wrong + [each for each in kept if not linked[each.id].issuperset(_upstream_keys(each))]


def _upstream_keys(schedule: Schedule) -> list[str]:
    return [schedules.name_key(name) for name in schedule.definition.after]


def _upstream_ids(
    tx: Transaction, caller: Caller, dependants: Sequence[Schedule]
) -> dict[int, set[int]]:
    names = dict.fromkeys(name for each in dependants for name in each.definition.after)
    found = schedules.references_named(tx, caller.namespace, names)
    for name in names:
        if schedules.name_key(name) not in found:
            raise Invalid(f"AFTER: {lookup.no_such_schedule(tx, caller, name)}", field="after")
        caller.principal.require(Right.READ, found[schedules.name_key(name)])
    ids = {key: reference.id for key, reference in found.items() if reference.id}
    return {each.id: {ids[key] for key in _upstream_keys(each)} for each in dependants}


def refuse_cycles(
    tx: Transaction, caller: Caller, changed: Sequence[Schedule], at_hand: Sequence[Schedule] = ()
) -> None:
    """By names, so that none is hidden behind an upstream that was dropped and made again."""
    known = _with_all_upstreams(tx, caller, changed, at_hand)
    try:
        TopologicalSorter({key: _upstream_keys(each) for key, each in known.items()}).prepare()
    except CycleError as error:
        cycle = error.args[1][:0:-1]
        start = cycle.index(next(key for key in known if key in cycle))
        path = [known[key] for key in (*cycle[start:], *cycle[: start + 1])]
        names = " AFTER ".join(map(caller.principal.name_of, path))
        raise Invalid(f"That makes a cycle: {names}. Remove one of these.", field="after") from None


def _with_all_upstreams(
    tx: Transaction, caller: Caller, some: Sequence[Schedule], at_hand: Sequence[Schedule]
) -> dict[str, Schedule]:
    """By their names' keys, with the given ones first. Those `at_hand` need not be read."""
    by_key = {schedules.name_key(each.name): each for each in at_hand}
    known: dict[str, Schedule] = {}
    while some:
        known |= {schedules.name_key(each.name): each for each in some}
        further = {key for each in some for key in _upstream_keys(each) if key not in known}
        read = schedules.all_named(tx, caller.namespace, further.difference(by_key))
        some = [*read, *(by_key[key] for key in sorted(further) if key in by_key)]
    return known


def follow_rename(tx: Transaction, caller: Caller, renamed: Schedule, old: str) -> None:
    """Each dependant gets a version with the new name. That asks no right: it waits as before."""
    for dependant in _lock_dependants(tx, renamed):
        _follow(tx, caller, dependant, old, renamed.name)
    waiting.rename_upstream(tx, renamed.namespace, old, renamed.name)


def _follow(tx: Transaction, caller: Caller, dependant: Schedule, old: str, new: str) -> None:
    definition, now = dependant.definition, caller.now()
    if schedules.name_key(new) in map(schedules.name_key, definition.after):
        raise Invalid(
            f"'{caller.principal.name_of(dependant)}' waits on this schedule, and also on a "
            f"dropped one that was called '{new}'. Change its AFTER first, or choose another name."
        )
    after = schedules.with_renamed(definition.after, old, new)
    if after == definition.after:  # It cannot be read, and a new version would bury it.
        return
    followed = replace(
        dependant,
        definition=replace(definition, after=after),
        version=dependant.version + 1,
        updated_at=now,
    )
    schedule_writes.save(tx, followed)
    version = VersionRow.of(followed, caller.principal.name)
    schedule_writes.add_versions(tx, [(followed.id, version)])
    record(tx, caller, "schedule.alter", followed.name, f"after: {old} was renamed to {new}")
    waiting.rename_in_reports(tx, followed, old, new)


def _lock_dependants(tx: Transaction, schedule: Schedule) -> list[Schedule]:
    # Before the links, in the order in which an edit of one of them takes the two.
    planning.lock_schedules(tx, [each.id for each in schedules.dependants(tx, schedule.id)])
    links.lock(tx)
    dependants = schedules.dependants(tx, schedule.id)  # One may have come meanwhile.
    return schedules.several(tx, planning.lock_schedules(tx, [each.id for each in dependants]))


def unlink(tx: Transaction, caller: Caller, dropped: Sequence[Schedule]) -> None:
    """Refuses if a schedule that stays waits on one of these."""
    links.lock(tx)
    links.set_upstreams(tx, {each.id: () for each in dropped})
    awaited = links.awaited(tx, [each.id for each in dropped])
    for schedule in dropped:
        if schedule.id in awaited:
            dependants = _listed(caller, schedules.dependants(tx, schedule.id))
            raise Invalid(
                f"'{schedule.name}' cannot be dropped while others wait on it: {dependants}. "
                "Change their AFTER first. "
                "Or break them, with DROP SCHEDULED QUERY ... FORCE or `querybeat drop --force`."
            )


def _listed(caller: Caller, some: Sequence[Schedule]) -> str:
    names = [each.name for each in some if caller.principal.may(Right.READ, each)][:_NAMED]
    if not names:
        return f"{plural(len(some), 'schedule')} that you may not read"
    more = f" and {len(some) - len(names)} more" if len(some) > len(names) else ""
    return ", ".join(names) + more


def break_dependants(tx: Transaction, caller: Caller, dropped: Schedule) -> list[Schedule]:
    """They plan no slot until someone with the rights to do so saves them again."""
    dependants = _lock_dependants(tx, dropped)
    for dependant in dependants:
        others = {each.id for each in schedules.upstreams(tx, dependant.id)} - {dropped.id}
        links.set_upstreams(tx, {dependant.id: others})
        planner.mark_broken(tx, dependant, upstream.about_dropped([dropped.name]), caller.now())
        _end_waiting_runs(tx, caller, dependant, f"Its upstream '{dropped.name}' was dropped.")
    return dependants


def _end_waiting_runs(tx: Transaction, caller: Caller, dependant: Schedule, why: str) -> None:
    """A slot expires, and so is left to mend. A rerun or a backfill is only withdrawn."""
    wanted = RunFilter(
        namespace=caller.namespace, schedule_id=dependant.id, states=[RunState.WAITING]
    )
    found = runs.matching(tx, wanted)[::-1]
    slots = [run for run in found if run.kind is RunKind.SLOT]
    others = [run for run in found if run.kind is not RunKind.SLOT]
    endings = [Ending(run=run, state=RunState.EXPIRED, error=why) for run in slots]
    settler.settle(tx, caller.node.config, endings, caller.now())
    settler.cancel(tx, caller.node.config, others, why, caller.now())


def notices_about_successors(caller: Caller, before: Schedule, new: Definition) -> list[str]:
    """Saving a schedule links it to whatever has the name of a dropped upstream now."""
    if not before.broken:
        return []
    kept = set(map(schedules.name_key, new.after))
    with caller.store.read() as tx:
        names = [n for n in upstream.dropped_ones(tx, before) if schedules.name_key(n) in kept]
        successors = [schedules.named(tx, caller.namespace, name) for name in names]
    return [
        f"Its upstream was dropped. It now waits on the new '{each.name}', of '{each.owner}'."
        for each in successors
        if each and caller.principal.may(Right.READ, each)
    ]


def notices_about_upstreams(
    schedule: Schedule, before: Schedule | None, find: Callable[[str], Definition | None]
) -> tuple[str, ...]:
    """About those that its `AFTER` newly names, or all if its alignment is new."""
    definition = schedule.definition
    is_same = before and before.definition.align_window == definition.align_window
    known = before.definition.after if before and is_same else ()
    notices = []
    for name in definition.after:
        if name not in known and (found := find(name)):
            notices.append(upstream.warning_about(name, found))
            with suppress(Invalid):  # A broken upstream has its own alert.
                notices.append(window_notices.about_upstream(name, found, schedule))
    return tuple(notice for notice in notices if notice)
