"""The list of runs."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from querybeat.doors.console import list_controls, replies, wording
from querybeat.doors.console.visitor import Me, PageNumber
from querybeat.doors.paging import Paged, Pager, link_to_page
from querybeat.errors import Invalid
from querybeat.model.filters import RunFilter
from querybeat.model.run import FAILURES, LIVE, RunState
from querybeat.model.schedule import Schedule
from querybeat.model.sorting import RunKey, Sort
from querybeat.model.time_range import TimeRange
from querybeat.service.runs import browsing
from querybeat.service.schedules import browsing as schedule_browsing
from querybeat.service.schedules import schedules
from querybeat.timing.zones import load_zone, zone_or_utc

router = APIRouter()

_COUNTED = 10_000
_NOMINAL, _ANY = "nominal", "any"
_TIMES = {_ANY: "Due or running", _NOMINAL: "Due"}
_STATES = {
    "": None,
    "failed": FAILURES,
    "running": LIVE,
    "queued": {RunState.QUEUED},
    "waiting": {RunState.WAITING},
    "succeeded": {RunState.SUCCEEDED},
    "cancelled": {RunState.CANCELLED},
}


@dataclass(frozen=True, slots=True)
class Controls:
    """What the filter's fields show."""

    name: str
    owner: str
    state: str
    start: str
    end: str
    zone: str
    by: str


@router.get("/runs")
def listing(
    request: Request,
    caller: Me,
    q: str = "",
    owner: str = "",
    state: str = "",
    schedule: str = "",
    start: Annotated[str, Query(alias="from")] = "",
    end: Annotated[str, Query(alias="to")] = "",
    zone: str = "",
    by: str = "",
    sort: str = "",
    page: PageNumber = 1,
) -> Response:
    of = schedules.get(caller, schedule) if schedule else None
    default_zone = zone_or_utc(of.definition.time_zone).key if of else "UTC"
    owners = schedule_browsing.choices(caller).owners
    controls = Controls(
        name=list_controls.typed(q),
        owner=list_controls.spelled_as_in(owners, owner),
        state=list_controls.word_among(_STATES, state, "state"),
        start=list_controls.typed(start),
        end=list_controls.typed(end),
        zone=list_controls.typed(zone) or default_zone,
        # A schedule's calendar links here for the runs of its slots.
        by=list_controls.word_among(_TIMES, by, "time") or (_NOMINAL if of else _ANY),
    )
    newest = RunKey.ENDED if controls.state == "failed" else RunKey.RUN
    order = list_controls.sort_of(sort, Sort(newest, descending=True))
    show = partial(
        replies.page,
        schedule=of,
        owners=owners,
        times=_TIMES,
        tabs=list(_STATES),
        sort=order,
        address_with=partial(list_controls.address_with, request),
    )
    try:
        zone = load_zone(controls.zone).key
        wanted = _filter(caller.namespace, of.id if of else None, controls)
    except Invalid as error:
        return show(request, "runs.html", 422, controls=controls, problem=str(error))

    pager = Pager(page, replies.PAGE_SIZE)
    most = max(_COUNTED, pager.offset + pager.size)
    total = browsing.count_runs(caller, wanted, controls.name, most + 1)
    pager = pager.within(total)
    if pager.page != page and not replies.is_fragment(request):
        return replies.redirect(request, link_to_page(request, pager.page))
    is_search = controls.name or controls.owner or wanted.during or order.key is not newest
    may_read_all_history = is_search and not of
    found = browsing.sorted_runs(caller, wanted, controls.name, order, pager.offset, pager.limit)
    return show(
        request,
        "runs.html",
        controls=_in_zone(controls, wanted.during, zone),
        problem=None,
        paged=Paged.of(request, pager.cut(found)),
        offset=pager.offset,
        total=min(total, most),
        has_more=total > most,
        backfill_link=of and _backfill_link(of, controls, wanted.during),
        seconds=20 if may_read_all_history else 5,
    )


def _backfill_link(schedule: Schedule, controls: Controls, during: TimeRange | None) -> str:
    """That form reads times in the schedule's zone, which need not be this page's."""
    asked = _in_zone(controls, during, zone_or_utc(schedule.definition.time_zone).key)
    return replies.link(f"/schedules/{schedule.id}/backfill", from_=asked.start, to=asked.end)


def _filter(namespace: str, schedule_id: int | None, controls: Controls) -> RunFilter:
    wanted = RunFilter(
        namespace=namespace,
        schedule_id=schedule_id,
        owner=controls.owner or None,
        states=_STATES[controls.state],
    )
    if not (controls.start or controls.end):
        return wanted
    during = TimeRange.read(controls.start or None, controls.end or None, controls.zone)
    if controls.by == _NOMINAL:
        return replace(wanted, during=during, nominal_from=during.start, nominal_before=during.end)
    return replace(wanted, during=during)


def _in_zone(controls: Controls, during: TimeRange | None, zone: str) -> Controls:
    """A link may give its times in UTC, but a page shows all of them in one zone."""
    return replace(
        controls,
        start=wording.as_typed(during.start, zone) if during and controls.start else "",
        end=wording.as_typed(during.end, zone) if during and controls.end else "",
        zone=zone,
    )
