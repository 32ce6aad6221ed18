"""The links that `AFTER` makes between schedules."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from querybeat.access import Right
from querybeat.errors import Invalid
from querybeat.metastore import Transaction, planning, runs, schedules, waiting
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


def link(tx: Transaction, caller: Caller, schedule: Schedule, before: Schedule | None) -> Schedule:
    """Record what the schedule waits for. Follow with `refuse_cycles`."""
    is_kept = schedule.definition.after == (before.definition.after if before else ())
    if is_kept and not upstream.dropped_ones(tx, schedule):
        return schedule
    schedules.lock_links(tx)
    upstream_ids = set()
    for name in schedule.definition.after:
        found = schedules.named(tx, caller.namespace, name)
        if found is None:
            raise Invalid(f"AFTER: {lookup.no_such_schedule(tx, caller, name)}", field="after")
        caller.principal.require(Right.READ, found)
        upstream_ids.add(found.id)
    schedules.set_upstreams(tx, schedule.id, upstream_ids)
    if schedule.broken:  # If it is so for another reason too, the planner finds that again.
        schedule = replace(schedule, broken=None)
        schedules.save(tx, schedule)
    return schedule


def refuse_cycles(tx: Transaction, caller: Caller, schedule: Schedule) -> None:
    """By names, so that none is hidden behind an upstream that was dropped and made again."""
    paths = [[schedule]]
    seen = set()
    while paths:
        path = paths.pop()
        named = (schedules.named(tx, caller.namespace, name) for name in path[-1].definition.after)
        for awaited in filter(None, named):
            if awaited.id == schedule.id:
                names = " AFTER ".join(map(caller.principal.name_of, [*path, awaited]))
                raise Invalid(f"That makes a cycle: {names}. Remove one of these.", field="after")
            if awaited.id not in seen:
                seen.add(awaited.id)
                paths.append([*path, awaited])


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
    schedules.save(tx, followed)
    schedules.add_version(tx, followed.id, followed, caller.principal.name)
    record(tx, caller, "schedule.alter", followed.name, f"after: {old} was renamed to {new}")
    waiting.rename_in_reports(tx, followed, old, new)


def _lock_dependants(tx: Transaction, schedule: Schedule) -> list[Schedule]:
    # Before the links, in the order in which an edit of one of them takes the two.
    planning.lock_schedules(tx, [each.id for each in schedules.dependants(tx, schedule.id)])
    schedules.lock_links(tx)
    dependants = schedules.dependants(tx, schedule.id)  # One may have come meanwhile.
    return schedules.several(tx, planning.lock_schedules(tx, [each.id for each in dependants]))


def refuse_if_awaited(tx: Transaction, caller: Caller, schedule: Schedule) -> None:
    schedules.lock_links(tx)
    if dependants := schedules.dependants(tx, schedule.id):
        raise Invalid(
            f"'{schedule.name}' cannot be dropped while others wait on it: "
            f"{_listed(caller, dependants)}. Change their AFTER first. "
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
        schedules.set_upstreams(tx, dependant.id, others)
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
