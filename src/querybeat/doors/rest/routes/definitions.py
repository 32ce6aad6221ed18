"""Schedules as code: export, plan and apply."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from querybeat.doors.rest.common import Body, Me
from querybeat.doors.rest.shapes import Json, instant
from querybeat.doors.sql import declarations
from querybeat.model.schedule import Schedule
from querybeat.service.caller import Caller
from querybeat.service.schedules import plans
from querybeat.service.schedules.plans import Plan, PlannedChange
from querybeat.service.schedules.schedules import next_times

router = APIRouter(tags=["schedules as code"])


class File(Body):
    name: str = Field("The SQL", description="For error messages.")
    sql: str


class Files(Body):
    files: list[File]
    variables: dict[str, str] = Field({}, description="The values of `${var:NAME}` in the files.")
    prune: bool = Field(False, description="Drop the schedules that no file declares.")
    owner: str | None = Field(None, min_length=1, description="Prune only this user's.")
    skip_missed: bool = Field(False, description="New schedules skip their slots before now.")

    def request(self, caller: Caller) -> plans.Request:
        files = [(file.name, file.sql) for file in self.files]
        declared = declarations.read(caller, files, self.variables)
        return plans.Request(
            declared=declared, prune=self.prune, owner=self.owner, skip_missed=self.skip_missed
        )


@router.get("/definitions")
def export(
    caller: Me, name: Annotated[list[str] | None, Query()] = None, owner: str | None = None
) -> Json:
    """Every schedule that you may read, or those named, as CREATE statements."""
    exported = plans.export(caller, name or (), owner or None)
    return {"sql": declarations.write(exported), "count": len(exported)}


@router.post("/definitions/plan")
def plan(caller: Me, body: Files) -> Json:
    """What `apply` would do. It changes nothing."""
    return _plan_json(plans.plan(caller, body.request(caller)), body, caller.now())


@router.post("/definitions/apply")
def apply(caller: Me, body: Files) -> Json:
    """In one transaction. Answers with the plan that it carried out."""
    return _plan_json(plans.apply(caller, body.request(caller)), body, caller.now())


def _plan_json(plan: Plan, body: Files, now: datetime) -> Json:
    return {
        "changes": [_change_json(change, now) for change in plan.changes],
        "drops": [schedule.name for schedule in plan.drops],
        "unchanged": [schedule.name for schedule in plan.unchanged],
        "undeclared": [schedule.name for schedule in plan.undeclared],
        "kept_paused": [schedule.name for schedule in plan.kept_paused],
        "warnings": body.warnings(),
    }


def _change_json(change: PlannedChange, now: datetime) -> Json:
    before, ahead = change.before, change.forecast
    return {
        "name": change.after.name,
        "action": "alter" if before else "create",
        "enabled": change.after.enabled,
        "diff": declarations.difference(before, change.after),
        "fired": _firing_json(before, next_times(before, now)) if before else None,
        "fires": _firing_json(change.after, ahead.next_times),
        "owed": ahead.owed,
        "notices": change.proposal.notices + ahead.notices,
    }


def _firing_json(schedule: Schedule, times: tuple[datetime, ...]) -> Json:
    return {"words": schedule.words, "next_times": [instant(time) for time in times]}
