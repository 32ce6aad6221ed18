"""The list of runs."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response

from querybeat.doors.console import replies
from querybeat.doors.console.visitor import Me, PageNumber
from querybeat.doors.paging import Paged, Pager
from querybeat.model.filters import RunFilter
from querybeat.model.run import FAILURES, LIVE, RunState
from querybeat.service.runs import browsing
from querybeat.service.schedules import schedules
from querybeat.timing.zones import parse_instant

router = APIRouter()

_STATES = {
    "": None,
    "failed": FAILURES,
    "running": LIVE,
    "queued": {RunState.QUEUED},
    "waiting": {RunState.WAITING},
}


@router.get("/runs")
def listing(
    request: Request,
    caller: Me,
    state: Literal["", "failed", "running", "queued", "waiting"] = "",
    schedule: str = "",
    start: Annotated[str, Query(alias="from")] = "",
    end: Annotated[str, Query(alias="to")] = "",
    page: PageNumber = 1,
) -> Response:
    of = schedules.get(caller, schedule) if schedule else None
    zone = of.definition.time_zone if of else "UTC"
    wanted = RunFilter(
        namespace=caller.namespace,
        schedule_id=of.id if of else None,
        states=_STATES[state],
        nominal_from=parse_instant(start, zone, field="from") if start else None,
        nominal_before=parse_instant(end, zone, field="to") if end else None,
    )
    pager = Pager(page, replies.PAGE_SIZE)
    found = browsing.page_of_runs(caller, wanted, pager.offset, pager.limit)
    paged = Paged.of(request, pager.cut(found))
    return replies.page(
        request, "runs.html", paged=paged, schedule=of, wanted=wanted, zone=zone, tabs=list(_STATES)
    )
