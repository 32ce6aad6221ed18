"""Runs in the core's own words, which the command line uses."""

from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import PlainTextResponse
from pydantic import Field

from querybeat.doors.rest.common import Body, Me, Paging
from querybeat.doors.rest.shapes import Json, attempt_json, result_json, run_json
from querybeat.limits import MAX_ID
from querybeat.model.filters import RunFilter
from querybeat.model.run import RunState
from querybeat.service.runs import outputs, runs
from querybeat.service.schedules import schedules

router = APIRouter(tags=["runs"])


class Again(Body):
    resume: bool = Field(default=False, description="Start at the step that failed.")


@router.get("/runs")
def list_runs(
    caller: Me,
    paging: Paging,
    schedule: str | None = None,
    state: Annotated[list[RunState] | None, Query()] = None,
    before_id: Annotated[int | None, Query(ge=0, le=MAX_ID)] = None,
) -> Json:
    """Newest first. `before_id` pages without repeats while new runs arrive."""
    wanted = RunFilter(
        namespace=caller.namespace,
        schedule_id=schedules.get(caller, schedule).id if schedule else None,
        states=state,
        before_id=before_id,
    )
    page = paging.cut(runs.search(caller, wanted, offset=paging.offset, limit=paging.limit))
    return {"runs": [run_json(run) for run in page.items], "paging_info": page.paging_info}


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
