"""Runs in the core's own words, which the command line uses."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse
from pydantic import Field

from querybeat.doors.rest.common import Body, Me, Paging
from querybeat.doors.rest.shapes import (
    Json,
    attempt_json,
    marked_json,
    result_json,
    run_json,
    skipped_json,
)
from querybeat.limits import MAX_ID
from querybeat.model.filters import RunFilter
from querybeat.model.run import RunState
from querybeat.service.runs import marking, outputs, runs, skipped
from querybeat.service.schedules import schedules

router = APIRouter(tags=["runs"])

_TIME = "Without an offset, it is in the zone of `schedule`, or else in UTC."
From = Annotated[str | None, Query(alias="from", description=_TIME)]
To = Annotated[str | None, Query(alias="to", description="Excluded.")]


class Note(Body):
    note: str = Field(description="How you know that the work is there.")


class Again(Body):
    resume: bool = Field(default=False, description="Start at the step that failed.")


@router.get("/runs")
def list_runs(
    caller: Me,
    paging: Paging,
    schedule: str | None = None,
    state: Annotated[list[RunState] | None, Query()] = None,
    before_id: Annotated[int | None, Query(ge=0, le=MAX_ID)] = None,
    start: From = None,
    end: To = None,
) -> Json:
    """Newest first. `before_id` pages without repeats while new runs arrive.

    `from` and `to` take the runs whose nominal time is in that range, and those that ran in it.
    """
    of = schedules.get(caller, schedule) if schedule else None
    wanted = RunFilter(
        namespace=caller.namespace,
        schedule_id=of.id if of else None,
        during=runs.time_range(start, end, of),
        states=state,
        before_id=before_id,
    )
    page = paging.cut(runs.search(caller, wanted, offset=paging.offset, limit=paging.limit))
    return {"runs": [run_json(run) for run in page.items], "paging_info": page.paging_info}


@router.get("/skipped_slots")
def list_skipped_slots(
    caller: Me, paging: Paging, schedule: str | None = None, start: From = None, end: To = None
) -> Json:
    """Latest first. Neighbours that were skipped for the same reason are one entry."""
    of = schedules.get(caller, schedule) if schedule else None
    during = runs.time_range(start, end, of)
    page = paging.cut(
        skipped.search(
            caller, of.id if of else None, during, offset=paging.offset, limit=paging.limit
        )
    )
    return {"skipped_slots": list(map(skipped_json, page.items)), "paging_info": page.paging_info}


@router.get("/runs/{run_id}")
def show_run(caller: Me, run_id: int) -> Json:
    """With its attempts, and the exact text of its steps once it has started."""
    run = runs.get(caller, run_id)
    return run_json(run) | {
        "steps": [step.text or " ".join(step.arguments) for step in run.steps],
        "history": [attempt_json(attempt) for attempt in outputs.attempts(caller, run_id)],
    }


@router.get("/runs/{run_id}/result")
def show_result(caller: Me, run_id: int, step: int | None = None) -> Json:
    """Of the last step, or of the one given, counted from 1."""
    return result_json(outputs.result(caller, run_id, None if step is None else step - 1))


@router.get("/runs/{run_id}/log", response_class=PlainTextResponse)
def show_log(caller: Me, run_id: int) -> str:
    return outputs.log(caller, run_id)


@router.post("/runs/{run_id}/cancel")
def cancel_run(caller: Me, run_id: int) -> Json:
    return run_json(runs.cancel(caller, run_id))


@router.post("/runs/{run_id}/rerun")
def rerun_run(caller: Me, run_id: int, body: Again | None = None) -> Json:
    """Answers with the new run. Its `notices` say which committed work it repeats."""
    body = body or Again()
    run, notices = runs.rerun(caller, run_id, resume=body.resume)
    return run_json(run) | {"notices": notices, "warnings": body.warnings()}


@router.post("/runs/{run_id}/mark_done")
def mark_run_done(caller: Me, run_id: int, body: Note) -> Json:
    """Its failed, expired or lost slot counts as done. The run keeps its state."""
    marked = marking.mark_run_done(caller, run_id, body.note)
    return marked_json(marked) | {"warnings": body.warnings()}
