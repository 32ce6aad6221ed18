"""The links that `AFTER` makes between schedules."""

from collections.abc import Callable
from contextlib import suppress

from querybeat.access import Right
from querybeat.errors import Invalid
from querybeat.metastore import Transaction, schedules
from querybeat.model.definition import Definition
from querybeat.model.schedule import Schedule
from querybeat.scheduler.slots import upstream
from querybeat.service import lookup
from querybeat.service.caller import Caller
from querybeat.service.schedules import window_notices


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


def refuse_if_awaited(tx: Transaction, schedule: Schedule, fate: str) -> None:
    schedules.lock_links(tx)
    if names := [each.name for each in schedules.dependants(tx, schedule.id)]:
        more = f" and {len(names) - 5} more" if len(names) > 5 else ""
        raise Invalid(
            f"'{schedule.name}' cannot be {fate} while others wait on it: "
            f"{', '.join(names[:5])}{more}. Change their AFTER first."
        )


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
