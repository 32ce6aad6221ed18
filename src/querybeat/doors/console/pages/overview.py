"""What needs attention, the load, and the state of clusters and nodes."""

from datetime import timedelta

from fastapi import APIRouter, Request, Response

from querybeat.access import Right
from querybeat.doors.console import replies
from querybeat.doors.console.charts import Scale
from querybeat.doors.console.visitor import Me
from querybeat.model.filters import ScheduleFilter
from querybeat.model.schedule import ScheduleRef
from querybeat.service.admin import clusters
from querybeat.service.caller import Caller
from querybeat.service.diagnosis import attention
from querybeat.service.diagnosis.attention import Case, Cause, Trouble
from querybeat.service.diagnosis.load import Meter
from querybeat.service.schedules import schedules
from querybeat.timing.zones import format_utc

router = APIRouter()


@router.get("/")
def overview(request: Request, caller: Me) -> Response:
    needed = attention.needed(caller)
    every = ScheduleFilter(namespace=caller.namespace)
    return replies.page(
        request,
        "overview.html",
        attention=needed,
        troubled=needed.count,
        is_new=not needed.causes and not schedules.search(caller, every, limit=1),
        fleet=clusters.overview(caller),
        rerun_link=lambda cause: _rerun_link(caller, cause),
        may=lambda right, case: _may(caller, right, case),
    )


@router.get("/load")
def load(request: Request, caller: Me) -> Response:
    """Apart from the overview, so that a node's first count never holds up the list of trouble."""
    meter: Meter = request.app.state.meter
    hours = meter.hours(caller)
    scale = Scale.for_counts(max(hour.ended + hour.due for hour in hours))
    return replies.page(request, "load.html", hours=hours, scale=scale)


def _may(caller: Caller, right: Right, case: Case) -> bool:
    return caller.principal.may(right, ScheduleRef(case.schedule_id, case.name, case.owner))


def _rerun_link(caller: Caller, cause: Cause) -> str | None:
    """To the form for just the slots on the card. A lost slot needs a look before a rerun."""
    shown = {
        case.schedule_id: case.to_mend
        for case in cause.cases
        if case.to_mend and _may(caller, Right.EXECUTE, case)
    }
    if cause.trouble not in (Trouble.FAILED, Trouble.EXPIRED) or not shown:
        return None
    start = min(to_mend.first for to_mend in shown.values())
    end = max(to_mend.last for to_mend in shown.values()) + timedelta(seconds=1)
    return replies.link(
        "/rerun",
        schedule=list(shown),
        state=cause.trouble,
        from_=format_utc(start),
        to=format_utc(end),
    )
