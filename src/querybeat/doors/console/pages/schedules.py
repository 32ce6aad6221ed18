"""The list of schedules, with bulk pause and resume."""

from dataclasses import replace
from typing import Any

from fastapi import APIRouter, Request, Response

from querybeat import limits
from querybeat.access import Right
from querybeat.doors.console import replies
from querybeat.doors.console.visitor import Form, Me, PageNumber
from querybeat.doors.console.wording import counted
from querybeat.doors.paging import Paged, Pager
from querybeat.errors import Denied, Invalid, NotFound, suggest
from querybeat.model.filters import ScheduleFilter
from querybeat.model.schedule import ScheduleState
from querybeat.service.admin import clusters, users
from querybeat.service.diagnosis import health
from querybeat.service.runs import runs
from querybeat.service.schedules import schedules

router = APIRouter()

_STRIP = 12
_STATES: dict[str, dict[str, Any]] = {
    "enabled": {"states": [ScheduleState.ENABLED], "ended": False},
    "failing": {"failing": True},
    "to_mend": {"to_mend": True},
    "paused": {"states": [ScheduleState.PAUSED]},
    "auto_disabled": {"states": [ScheduleState.AUTO_DISABLED]},
    "ended": {"ended": True},
    "dropped": {"states": [ScheduleState.DROPPED]},
}


@router.get("/schedules")
def listing(
    request: Request,
    caller: Me,
    q: str = "",
    state: str = "",
    owner: str = "",
    cluster: str = "",
    page: PageNumber = 1,
) -> Response:
    wanted = ScheduleFilter(
        namespace=caller.namespace, name_contains=q.strip(), owner=owner, cluster=cluster
    )
    if state:
        if state not in _STATES:
            raise Invalid(f"There is no state '{state[:80]}'. {suggest(state[:80], _STATES)}")
        wanted = replace(wanted, **_STATES[state])
    pager = Pager(page, replies.PAGE_SIZE)
    found = schedules.search(caller, wanted, offset=pager.offset, limit=pager.limit)
    paged = Paged.of(request, pager.cut(found))
    principal = caller.principal
    owners = users.by_name(caller) if principal.may(Right.READ_USERS) else [principal.name]
    return replies.page(
        request,
        "schedules.html",
        paged=paged,
        recent=runs.recent(caller, paged.items, _STRIP),
        healths=health.of(caller, paged.items),
        changeable=[
            schedule.id
            for schedule in paged.items
            if schedule.state is not ScheduleState.DROPPED and principal.may(Right.ALTER, schedule)
        ],
        is_filtered=bool(q or state or owner or cluster or page > 1),
        states=list(_STATES),
        owners=sorted(owners),
        clusters=[status.cluster.name for status in clusters.overview(caller).clusters],
    )


@router.post("/schedules")
def pause_or_resume(request: Request, caller: Me, form: Form) -> Response:
    """One refusal does not stop the others."""
    back = replies.own_path(form.get("next"), "/schedules")
    chosen, action = form.getlist("id"), form.get("action")
    limits.check(len(chosen), limits.PAGE_SIZE, "schedules at once")
    if not chosen or action not in ("pause", "resume"):
        return replies.redirect(request, back, "Tick some schedules first.")
    remarks, changed = [], 0
    for reference in chosen:
        try:
            if action == "pause":
                schedules.pause(caller, reference)
            else:
                saved = schedules.resume(caller, reference)
                remarks += [f"{saved.schedule.name}: {notice}" for notice in saved.notices]
            changed += 1
        except (Denied, Invalid, NotFound) as error:
            remarks.insert(0, str(error))
    done = f"{action.capitalize()}d {counted(changed, 'schedule')}."
    return replies.redirect(request, back, done, *remarks)
