"""Schedules as code: export, plan, apply and try."""

from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from querybeat.doors.rest.common import Body, Me
from querybeat.doors.rest.shapes import Json, instant
from querybeat.doors.rest.short_turns import short_turns
from querybeat.doors.rest.trial_shapes import step_json, trial_json
from querybeat.doors.sql import declarations
from querybeat.doors.waiting import while_connected
from querybeat.engines.execution import Execution
from querybeat.errors import Invalid
from querybeat.model.schedule import Schedule
from querybeat.service.caller import Caller
from querybeat.service.schedules import comparing, exporting, plans
from querybeat.service.schedules.comparing import NextSlot, Plan, PlannedChange
from querybeat.service.schedules.declared import Declared
from querybeat.service.schedules.schedules import next_times
from querybeat.service.trials import trials

router = APIRouter(tags=["schedules as code"])

_PLANNED_CHARS = 10_000  # Of a step's text, since a plan may create thousands.


class File(Body):
    name: str = Field("The SQL", description="For error messages.")
    sql: str


class WithFiles(Body):
    files: list[File]
    variables: dict[str, str] = Field({}, description="The values of `${var:NAME}` in the files.")

    def declared(self, caller: Caller) -> list[Declared]:
        files = [(file.name, file.sql) for file in self.files]
        return declarations.read(caller, files, self.variables)


class Files(WithFiles):
    prune: bool = Field(False, description="Drop the schedules that no file declares.")
    owner: str | None = Field(None, min_length=1, description="Prune only this user's.")
    skip_missed: bool = Field(
        False,
        description="Schedules that are new, or are first enabled, skip their slots before now.",
    )

    def request(self, caller: Caller) -> comparing.Request:
        return comparing.Request(
            declared=self.declared(caller),
            prune=self.prune,
            owner=self.owner,
            skip_missed=self.skip_missed,
        )


class Trying(WithFiles):
    files: list[File] = Field([])
    only: list[str] = Field([], description="Of the schedules in the files, try only these.")
    schedule: str | None = Field(None, description="A stored one, in place of files.")
    slot: str | None = Field(None, description="Default: the latest that is due, else the next.")
    ignore_conditions: bool = Field(False, description="Do not ask `run_if` and `when_changed`.")


@router.get("/definitions")
def export(
    caller: Me, name: Annotated[list[str] | None, Query()] = None, owner: str | None = None
) -> Json:
    """Every schedule that you may read, or those named, as CREATE statements."""
    with short_turns():
        exported = exporting.export(caller, name or (), owner or None)
        return {"sql": declarations.write(exported), "count": len(exported)}


@router.post("/definitions/plan")
def plan(caller: Me, body: Files) -> Json:
    """What `apply` would do. It changes nothing."""
    with short_turns():
        return _plan_json(plans.plan(caller, body.request(caller)), body, caller.now())


@router.post("/definitions/apply")
def apply(caller: Me, body: Files) -> Json:
    """In one transaction. Answers with the plan that it carried out."""
    with short_turns():
        return _plan_json(plans.apply(caller, body.request(caller)), body, caller.now())


@router.post("/definitions/try")
async def try_out(caller: Me, body: Trying, request: Request) -> Json:
    """Run a slot of a stored schedule, or of each in the files, and roll it back.

    A trial that fails is part of the answer. If the client leaves, the trial is stopped.
    """
    if bool(body.files) == (body.schedule is not None):
        raise Invalid("Give either files or a schedule's name.", field="schedule")
    options = trials.Options(slot=body.slot, ignore_conditions=body.ignore_conditions)

    def work(execution: Execution) -> Json:
        if body.schedule is not None:
            done = [trials.of_stored(caller, body.schedule, options, execution)]
        else:
            done = trials.of_declared(caller, body.declared(caller), body.only, options, execution)
        return {"trials": list(map(trial_json, done)), "warnings": body.warnings()}

    return await while_connected(request, work)


def _plan_json(plan: Plan, body: Files, now: datetime) -> Json:
    return {
        "changes": [_change_json(change, now) for change in plan.changes],
        "drops": [schedule.name for schedule in plan.drops],
        "unchanged": [schedule.name for schedule in plan.unchanged],
        "undeclared": [schedule.name for schedule in plan.undeclared],
        "kept_paused": [schedule.name for schedule in plan.kept_paused],
        "script_problems": plan.script_problems,
        "scripts_gone": plan.scripts_gone,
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
        "next_slot": change.next_slot and _next_slot_json(change.next_slot, change.after),
        "notices": change.proposal.notices + ahead.notices,
    }


def _next_slot_json(slot: NextSlot, schedule: Schedule) -> Json:
    steps = [
        step_json(step, schedule.definition.cluster_of(number), most_chars=_PLANNED_CHARS)
        for number, step in enumerate(slot.steps)
    ]
    return {"nominal_time": instant(slot.nominal_time), "steps": steps}


def _firing_json(schedule: Schedule, times: tuple[datetime, ...]) -> Json:
    return {"words": schedule.words, "next_times": [instant(time) for time in times]}
