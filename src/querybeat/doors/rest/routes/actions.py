"""Qubole's actions and instances, which are two views of a schedule's runs."""

from typing import Annotated

from fastapi import APIRouter, Path
from fastapi.responses import PlainTextResponse

from querybeat.doors.rest.common import Me, Paging
from querybeat.doors.rest.qubole import outputs
from querybeat.doors.rest.qubole.outputs import AskedLog, AskedResults
from querybeat.doors.rest.qubole.run_replies import OF_SCHEDULES, RunReplies
from querybeat.doors.rest.shapes import Json
from querybeat.errors import NotFound
from querybeat.limits import MAX_ID
from querybeat.model.filters import RunFilter
from querybeat.model.run import Run, RunState
from querybeat.service.caller import Caller
from querybeat.service.runs import runs
from querybeat.service.schedules import schedules

router = APIRouter(tags=["actions"])

Number = Annotated[int, Path(ge=0, lt=MAX_ID)]


@router.get("/actions")
def list_actions(caller: Me, paging: Paging) -> Json:
    """Of all schedules, newest first."""
    return _actions(caller, RunFilter(namespace=caller.namespace, kinds=OF_SCHEDULES), paging)


@router.get("/actions/{action_id}")
def view_action(caller: Me, action_id: int) -> Json:
    return RunReplies(caller).action(_action(caller, action_id))


@router.put("/actions/{action_id}/kill")
def kill_action(caller: Me, action_id: int) -> Json:
    """422 if it has ended already."""
    runs.cancel(caller, _action(caller, action_id).id)
    return {"kill_succeeded": "true"}


@router.post("/actions/{action_id}/rerun")
def rerun_action(caller: Me, action_id: int) -> Json:
    """A new action for the same nominal time, with the schedule's current definition."""
    return _rerun(caller, _action(caller, action_id))


@router.get("/scheduler/{reference}/actions")
def list_schedule_actions(caller: Me, reference: str, paging: Paging) -> Json:
    """Newest first, with reruns."""
    schedule_id = schedules.get(caller, reference).id
    return _actions(caller, RunFilter(namespace=caller.namespace, schedule_id=schedule_id), paging)


@router.get("/scheduler/{reference}/actions/{sequence_id}")
def list_slot_actions(caller: Me, reference: str, sequence_id: Number, paging: Paging) -> Json:
    """Every run of one slot, newest first."""
    schedule_id = schedules.get(caller, reference).id
    wanted = RunFilter(namespace=caller.namespace, schedule_id=schedule_id, sequence=sequence_id)
    return _actions(caller, wanted, paging)


@router.get("/scheduler/{reference}/instances")
def list_instances(caller: Me, reference: str, paging: Paging) -> Json:
    """The commands of the actions that have one, newest first."""
    schedule_id = schedules.get(caller, reference).id
    wanted = RunFilter(namespace=caller.namespace, schedule_id=schedule_id, started=True)
    page = paging.cut(runs.search(caller, wanted, offset=paging.offset, limit=paging.limit))
    replies = RunReplies(caller)
    return {"commands": list(map(replies.command, page.items)), "paging_info": page.paging_info}


@router.get("/scheduler/{reference}/instances/{number}")
def view_instance(caller: Me, reference: str, number: Number) -> Json:
    """`number` is the id of one of the schedule's commands, or else a sequence id."""
    run = _instance(caller, reference, number)
    return RunReplies(caller).command(run) | {"qlog": outputs.qlog(caller, run)}


@router.get("/scheduler/{reference}/instances/{number}/results")
def instance_results(caller: Me, reference: str, number: Number, options: AskedResults) -> Json:
    return outputs.results(caller, _instance(caller, reference, number), options)


@router.get("/scheduler/{reference}/instances/{number}/logs", response_class=PlainTextResponse)
def instance_logs(
    caller: Me, reference: str, number: Number, offsets: AskedLog
) -> PlainTextResponse:
    return outputs.log(caller, _instance(caller, reference, number), offsets)


@router.post("/scheduler/{reference}/instances/{number}/rerun")
def rerun_instance(caller: Me, reference: str, number: Number) -> Json:
    return _rerun(caller, _instance(caller, reference, number))


def _rerun(caller: Caller, run: Run) -> Json:
    """Qubole's reply has one key. Whoever reruns a success knows what that repeats."""
    notices = runs.rerun(caller, run.id).notices
    if notices and run.state is not RunState.SUCCEEDED:
        return {"status": "rescheduled", "warnings": notices}
    return {"status": "rescheduled"}


def _actions(caller: Caller, wanted: RunFilter, paging: Paging) -> Json:
    page = paging.cut(runs.search(caller, wanted, offset=paging.offset, limit=paging.limit))
    replies = RunReplies(caller)
    return {"actions": list(map(replies.action, page.items)), "paging_info": page.paging_info}


def _action(caller: Caller, action_id: int) -> Run:
    run = runs.get(caller, action_id)
    if run.schedule_id is None:
        raise NotFound(f"{run.id} is a one-off command, and no action. See commands/{run.id}.")
    return run


def _instance(caller: Caller, reference: str, number: int) -> Run:
    schedule = schedules.get(caller, reference)
    namespace = caller.namespace
    up_to_id = RunFilter(namespace=namespace, schedule_id=schedule.id, before_id=number + 1)
    by_sequence = RunFilter(namespace=namespace, schedule_id=schedule.id, sequence=number)
    found = [run for run in runs.search(caller, up_to_id, limit=1) if run.id == number]
    if found := found or runs.search(caller, by_sequence, limit=1):
        return found[0]
    raise NotFound(
        f"Schedule '{schedule.name}' has no command or sequence id {number}. "
        f"scheduler/{schedule.id}/instances lists them."
    )
