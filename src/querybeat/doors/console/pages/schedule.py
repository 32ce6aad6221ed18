"""One schedule, and what can be done to it with one click."""

from contextlib import suppress
from datetime import date
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from querybeat.access import Right
from querybeat.doors.console import charts, notices, replies
from querybeat.doors.console.pages import versions
from querybeat.doors.console.visitor import Me
from querybeat.doors.sql.scheduled import create_statement
from querybeat.errors import Invalid
from querybeat.model.schedule import Schedule
from querybeat.service.backfills import backfill
from querybeat.service.caller import Caller
from querybeat.service.diagnosis import slot_calendar, why
from querybeat.service.diagnosis.slot_calendar import Scale
from querybeat.service.runs import browsing, runs
from querybeat.service.schedules import preview, schedules

router = APIRouter(prefix="/schedules/{reference}")

_RUNS_CHARTED = 40
_VERSIONS_SHOWN = 3
_BACKFILLS_SHOWN = 3

Day = Annotated[date | None, Query(ge=date(1971, 1, 1), le=date(2199, 1, 1))]


@router.get("")
def show(
    request: Request, caller: Me, reference: str, scale: Scale | None = None, through: Day = None
) -> Response:
    schedule = schedules.get(caller, reference)
    region = replies.refreshed_region(request)
    shown: dict[str, object] = {"neighbours": browsing.neighbours(caller, schedule)}
    if region != "record":
        shown |= _standing(caller, schedule, scale, through)
    if region != "standing":
        shown |= _record(caller, schedule)
    return replies.page(request, "schedule.html", schedule=schedule, region=region, **shown)


def _standing(
    caller: Caller, schedule: Schedule, scale: Scale | None, through: date | None
) -> dict[str, object]:
    calendar = None
    with suppress(Invalid):  # A broken schedule has none, and its findings say why.
        calendar = slot_calendar.calendar(caller, schedule, scale, through)
    return {
        "explanation": why.explain(caller, schedule.id),
        "calendar": calendar,
        "backfills": backfill.search(caller, schedule.id, limit=_BACKFILLS_SHOWN),
    }


def _record(caller: Caller, schedule: Schedule) -> dict[str, object]:
    recent = runs.recent(caller, [schedule], _RUNS_CHARTED)[schedule.id]
    upcoming = None
    with suppress(Invalid):  # A broken schedule has no next slot.
        slots = preview.preview(caller, schedule.definition, count=1, replacing=schedule).slots
        upcoming = slots[0] if slots else None
    return {
        "statement": create_statement(schedule),
        "upcoming": upcoming,
        "recent": recent,
        "durations": charts.durations(recent),
        "changes": versions.changes(schedules.versions(caller, schedule.id))[:_VERSIONS_SHOWN],
    }


@router.get("/slots")
def list_slots(
    request: Request,
    caller: Me,
    reference: str,
    start: Annotated[str, Query(alias="from")],
    end: Annotated[str, Query(alias="to")],
) -> Response:
    schedule = schedules.get(caller, reference)
    asked = backfill.read_range(schedule, start, end)
    stretch = slot_calendar.stretch(caller, schedule, asked.start, asked.end)
    return replies.page(request, "slots.html", schedule=schedule, stretch=stretch)


@router.post("/pause")
def pause(request: Request, caller: Me, reference: str) -> Response:
    paused = schedules.pause_if_enabled(caller, reference)
    schedule = paused.schedule
    if paused.changed:
        told = notices.success(f"Paused {schedule.name}. Runs that exist go on.")
    else:
        state = schedule.state.replace("_", "-")
        told = notices.warning(f"{schedule.name} is {state} already, so nothing was changed.")
    return replies.redirect(request, f"/schedules/{schedule.id}", told)


@router.get("/drop")
def confirm_drop(request: Request, caller: Me, reference: str) -> Response:
    schedule = schedules.get(caller, reference)
    caller.principal.require(Right.DROP, schedule)
    schedule.refuse_if_dropped()
    neighbours = browsing.neighbours(caller, schedule)
    return replies.page(request, "drop.html", schedule=schedule, neighbours=neighbours)


@router.post("/drop")
def drop(request: Request, caller: Me, reference: str, force: bool = False) -> Response:
    dropped = schedules.drop(caller, reference, force=force)
    return replies.redirect(request, "/schedules", notices.success(f"Dropped {dropped.name}."))
