"""Exports schedules, under names that a file can declare on any server."""

from collections.abc import Container, Sequence
from dataclasses import replace

from querybeat.metastore.schedules import name_key
from querybeat.model.filters import ScheduleFilter
from querybeat.model.schedule import Schedule
from querybeat.service.audit import audited
from querybeat.service.backfills.selection import upstream_first
from querybeat.service.caller import Caller
from querybeat.service.lookup import is_id
from querybeat.service.schedules.declared import Declared
from querybeat.service.schedules.schedules import get, search

_PREFIX = "unnamed_"


@audited("schedule.read")
def export(caller: Caller, names: Sequence[str] = (), owner: str | None = None) -> list[Schedule]:
    """In an order that is the same on any server: upstream ones first, and else by name."""
    owner = owner and caller.node.access.directory().users.get(owner).name
    if names:
        found = [get(caller, name) for name in names]
    else:
        found = search(caller, ScheduleFilter(namespace=caller.namespace), limit=None)
    for schedule in found:
        schedule.refuse_if_dropped()
    chosen = [with_names(each) for each in found if owner in (None, each.owner)]
    return upstream_first(sorted(chosen, key=lambda schedule: name_key(schedule.name)))


def with_names(schedule: Schedule) -> Schedule:
    after = tuple(map(_portable_name, schedule.definition.after))
    definition = replace(schedule.definition, after=after)
    return replace(schedule, name=_portable_name(schedule.name), definition=definition)


def _portable_name(name: str) -> str:
    return _PREFIX + name if is_id(name) else name


def as_stored(declared: Declared, stored_keys: Container[str]) -> Declared:
    """With the names that an export's stand in for."""
    name = _stored_name(declared.name, stored_keys)
    definition = declared.draft.definition
    after = tuple(_stored_name(upstream, stored_keys) for upstream in definition.after)
    if (name, after) == (declared.name, definition.after):
        return declared
    draft = replace(declared.draft, name=name, definition=replace(definition, after=after))
    return Declared(draft, name, declared.place)


def _stored_name(name: str, stored_keys: Container[str]) -> str:
    digits = name.removeprefix(_PREFIX)
    stands_in = is_id(digits) and digits in stored_keys and name_key(name) not in stored_keys
    return digits if stands_in else name
