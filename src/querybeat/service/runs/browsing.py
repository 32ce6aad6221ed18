"""Lists of runs that the console pages through, and what it links a page to."""

from dataclasses import dataclass

from querybeat.access import Right
from querybeat.metastore import history, listing, schedules, slot_runs
from querybeat.model.filters import JobTest, RunFilter
from querybeat.model.run import Run
from querybeat.model.schedule import Schedule
from querybeat.model.sorting import RunKey, Sort
from querybeat.service import lookup
from querybeat.service.caller import Caller
from querybeat.service.runs import runs


@dataclass(frozen=True, slots=True)
class Neighbours:
    upstreams: list[Schedule]
    dependants: list[Schedule]
    hidden_dependants: int


def page_of_runs(caller: Caller, wanted: RunFilter, offset: int, limit: int) -> list[Run]:
    """Newest first."""
    return sorted_runs(caller, wanted, "", Sort(RunKey.RUN, descending=True), offset, limit)


def sorted_runs(
    caller: Caller,
    wanted: RunFilter,
    name_contains: str,
    sort: Sort[RunKey],
    offset: int,
    limit: int,
) -> list[Run]:
    """Of those that the caller may read. The name is their schedule's."""
    visible = runs.visible(caller, wanted)
    with caller.store.read() as tx:
        found = listing.page_of_runs(tx, visible, name_contains, sort, offset, limit)
        return lookup.as_readable(tx, caller, found)


def count_runs(caller: Caller, wanted: RunFilter, name_contains: str, most: int) -> int:
    """It stops at `most`."""
    visible = runs.visible(caller, wanted)
    with caller.store.read() as tx:
        return listing.count_runs(tx, visible, name_contains, most)


def neighbours(caller: Caller, schedule: Schedule) -> Neighbours:
    """Those that the caller may read."""

    def readable(found: list[Schedule]) -> list[Schedule]:
        return [each for each in found if caller.principal.may(Right.READ, each)]

    caller.principal.require(Right.READ, schedule)
    with caller.store.read() as tx:
        upstreams = schedules.upstreams(tx, schedule.id)
        dependants = schedules.dependants(tx, schedule.id)
    shown = readable(dependants)
    return Neighbours(readable(upstreams), shown, len(dependants) - len(shown))


def later_run(caller: Caller, run: Run) -> Run | None:
    """The newest run of the same slot, if that is another."""
    if run.schedule_id is None or not run.is_of_slot:
        return None
    with caller.store.read() as tx:
        lookup.run(tx, caller, run.id, Right.READ)
        latest = slot_runs.latest_of_slots(tx, run.schedule_id, run.nominal_time, run.nominal_time)
    return next((other for other in latest.values() if other.id != run.id), None)


def search(
    caller: Caller, wanted: RunFilter, test: JobTest | None, *, offset: int, limit: int
) -> list[Run]:
    """Those that the caller may read and whose job passes the test, newest first."""
    if test is None:
        return runs.search(caller, wanted, offset=offset, limit=limit)
    wanted = runs.visible(caller, wanted)
    with caller.store.read() as tx:
        found = history.matching(tx, wanted, test, offset=offset, limit=limit)
        return lookup.as_readable(tx, caller, found)
