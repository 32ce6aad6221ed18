"""The list of schedules: its pages, its totals, and what it can be narrowed to."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from querybeat.access import Right
from querybeat.metastore import listing
from querybeat.model.filters import ScheduleFilter
from querybeat.model.schedule import Schedule
from querybeat.model.sorting import ScheduleKey, Sort
from querybeat.service import lookup
from querybeat.service.admin import users
from querybeat.service.caller import Caller


@dataclass(frozen=True, slots=True)
class Choices:
    owners: list[str]
    clusters: list[str]


def page_of_schedules(
    caller: Caller, wanted: ScheduleFilter, sort: Sort[ScheduleKey], offset: int, limit: int
) -> list[Schedule]:
    """Of those that the caller may read."""
    with caller.store.read() as tx:
        visible = replace(wanted, hidden=lookup.hidden_schedules(tx, caller))
        return listing.page_of_schedules(tx, visible, sort, offset, limit)


def totals(caller: Caller, filters: Mapping[str, ScheduleFilter]) -> dict[str, int]:
    """For each filter, how many schedules pass it that the caller may read."""
    with caller.store.read() as tx:
        hidden = lookup.hidden_schedules(tx, caller)
        visible = {label: replace(wanted, hidden=hidden) for label, wanted in filters.items()}
        return listing.totals(tx, visible)


def choices(caller: Caller) -> Choices:
    """Only names that the caller could learn elsewhere."""
    with caller.store.read() as tx:
        hidden = lookup.hidden_schedules(tx, caller)
        visible = ScheduleFilter(namespace=caller.namespace, hidden=hidden)
        in_use = listing.owners_and_clusters(tx, visible)
    owners = {owner for owner, _ in in_use} | {caller.principal.name}
    if caller.principal.may(Right.READ_USERS):
        owners.update(users.by_name(caller))
    clusters = {cluster for _, cluster in in_use}
    return Choices(sorted(owners, key=str.casefold), sorted(clusters, key=str.casefold))
