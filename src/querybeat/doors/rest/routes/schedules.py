"""Schedules in the core's own words, which the command line uses."""

from fastapi import APIRouter

from querybeat.doors.rest.common import Me, Paging
from querybeat.doors.rest.shapes import Json, health_json, instant, run_json, schedule_json
from querybeat.doors.sql.scheduled import create_statement
from querybeat.model.filters import ScheduleFilter
from querybeat.model.run import Run
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.service.diagnosis import health
from querybeat.service.diagnosis.health import Health
from querybeat.service.runs import runs
from querybeat.service.schedules import schedules
from querybeat.service.schedules.schedules import next_times

router = APIRouter(tags=["schedules"])

_RECENT_RUNS = 10


@router.get("/schedules")
def list_schedules(
    caller: Me,
    paging: Paging,
    name: str | None = None,
    owner: str | None = None,
    cluster: str | None = None,
    state: ScheduleState | None = None,
    failing: bool | None = None,
    to_mend: bool | None = None,
) -> Json:
    """`name` matches any part of one. `failing` means broken, or that the latest outcome is bad.

    `to_mend` means that it has a failed, expired or lost slot, or a gap.
    """
    wanted = ScheduleFilter(
        namespace=caller.namespace,
        name_contains=name,
        owner=owner,
        cluster=cluster,
        states=[state] if state else None,
        failing=failing,
        to_mend=to_mend,
    )
    page = paging.cut(schedules.search(caller, wanted, offset=paging.offset, limit=paging.limit))
    recent = runs.recent(caller, page.items, 1)
    healths = health.of(caller, page.items)
    listed = [_summary(each, recent[each.id], healths[each.id]) for each in page.items]
    return {"schedules": listed, "paging_info": page.paging_info}


@router.get("/schedules/{reference:path}")
def show_schedule(caller: Me, reference: str) -> Json:
    """By id or name."""
    schedule = schedules.get(caller, reference)
    recent = runs.recent(caller, [schedule], _RECENT_RUNS)[schedule.id]
    return _summary(schedule, recent, health.of(caller, [schedule])[schedule.id]) | {
        "sql": create_statement(schedule),
        "next_times": [instant(time) for time in next_times(schedule, caller.now())],
        "recent_runs": [run_json(run) for run in recent],
    }


def _summary(schedule: Schedule, recent: list[Run], its_health: Health) -> Json:
    last_run = recent[0] if recent else None
    return schedule_json(schedule, last_run) | {"health": health_json(its_health)}
