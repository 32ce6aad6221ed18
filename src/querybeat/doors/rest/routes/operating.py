"""What an operator does to a schedule, and asking why it is where it is."""

from dataclasses import asdict

from fastapi import APIRouter
from pydantic import Field

from querybeat.doors.rest.common import Body, Me
from querybeat.doors.rest.shapes import (
    Json,
    health_json,
    instant,
    marked_json,
    run_json,
    schedule_json,
)
from querybeat.service.diagnosis import why
from querybeat.service.runs import marking, runs
from querybeat.service.schedules import renaming, schedules
from querybeat.service.schedules.schedules import Missed, Saved

router = APIRouter(tags=["schedules"])


class Resume(Body):
    skip_missed: bool = Field(default=False, description="Run none of the slots that it missed.")


class Rename(Body):
    name: str


class MarkDone(Body):
    start: str = Field(alias="from", description="In the schedule's zone, unless it has an offset.")
    end: str = Field(alias="to", description="Excluded.")
    note: str = Field(description="How you know that the work is there.")


@router.get("/why/{reference:path}")
def explain(caller: Me, reference: str) -> Json:
    """What it is doing or waiting for, what it blocks, and the commands that would mend it."""
    found = why.explain(caller, reference)
    return {
        "schedule": found.schedule.name,
        "state": found.schedule.status,
        "fires": found.schedule.words,
        "findings": [asdict(finding) for finding in found.findings],
        "blocks": found.blocks,
        "health": health_json(found.health),
    }


@router.post("/schedules/{reference:path}/pause")
def pause(caller: Me, reference: str) -> Json:
    """Runs that exist go on."""
    return schedule_json(schedules.pause(caller, reference), None)


@router.post("/schedules/{reference:path}/resume")
def resume(caller: Me, reference: str, body: Resume | None = None) -> Json:
    body = body or Resume()
    missed = Missed.SKIP if body.skip_missed else Missed.CATCH_UP
    resumed = schedules.resume(caller, reference, missed)
    return _resumed_json(resumed) | {"warnings": body.warnings()}


@router.post("/restore/resume")
def resume_restored(caller: Me, body: Resume | None = None) -> Json:
    """Resume every schedule that `querybeat restore` paused."""
    body = body or Resume()
    outcome = schedules.resume_restored(caller, skip_missed=body.skip_missed)
    return {
        "resumed": list(map(_resumed_json, outcome.resumed)),
        "left_paused": outcome.left_paused,
        "warnings": body.warnings(),
    }


@router.post("/schedules/{reference:path}/execute")
def execute(caller: Me, reference: str, body: Body | None = None) -> Json:
    """Answers with the manual run. It covers the latest slot's window, and awaits no input."""
    run, notices = runs.execute(caller, reference)
    return run_json(run) | {"notices": notices, "warnings": body.warnings() if body else []}


@router.post("/schedules/{reference:path}/rename")
def rename(caller: Me, reference: str, body: Rename) -> Json:
    """It keeps its id and all that it has. The AFTER of its dependants follows."""
    renamed = renaming.rename(caller, reference, body.name)
    remarks = {"notices": renamed.notices, "warnings": body.warnings()}
    return schedule_json(renamed.schedule, None) | remarks


@router.post("/schedules/{reference:path}/mark_done")
def mark_done(caller: Me, reference: str, body: MarkDone) -> Json:
    """The failed, expired and lost slots of a range count as done. Their runs keep their states."""
    marked = marking.mark_slots_done(caller, reference, body.start, body.end, body.note)
    return marked_json(marked) | {"warnings": body.warnings()}


@router.delete("/schedules/{reference:path}")
def drop(caller: Me, reference: str, force: bool = False) -> Json:
    """With `force`, also if other schedules wait on it. Those are then broken."""
    return schedule_json(schedules.drop(caller, reference, force=force), None)


def _resumed_json(saved: Saved) -> Json:
    next_times = [instant(time) for time in saved.forecast.next_times]
    return schedule_json(saved.schedule, None) | {
        "next_times": next_times,
        "notices": saved.notices,
    }
