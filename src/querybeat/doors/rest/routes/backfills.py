"""Backfills, and reruns in bulk."""

from fastapi import APIRouter
from pydantic import Field

from querybeat.doors.rest.common import Body, Me, Paging
from querybeat.doors.rest.shapes import Json, instant
from querybeat.errors import Invalid
from querybeat.model.backfill import Backfill
from querybeat.model.ledger import FAILED, SlotState
from querybeat.service.backfills import backfill, reruns
from querybeat.service.backfills.backfill import Report
from querybeat.service.backfills.selection import Choice

router = APIRouter(tags=["backfills"])

_TIME = "In the schedule's zone, unless it has an offset."


class _Batch(Body):
    downstream: bool = Field(False, description="Then run the slots that await these.")
    resume: bool = Field(False, description="Start each slot at the step that failed.")
    dry_run: bool = Field(False, description="Only count.")


class Range(_Batch):
    schedule: str
    start: str = Field(alias="from", description=_TIME)
    end: str = Field(alias="to", description="Excluded.")
    all: bool = Field(False, description="Also the slots that succeeded.")


class Reruns(_Batch):
    run_id: int | None = None
    schedule: str | None = None
    every_schedule: bool = False
    states: list[SlotState] | None = Field(None, description="Default: failed and expired.")
    start: str | None = Field(None, alias="from", description=_TIME)
    end: str | None = Field(None, alias="to", description="Excluded.")


@router.post("/backfills")
def start_backfill(caller: Me, body: Range) -> Json:
    request = backfill.Request(
        schedule=body.schedule,
        start=body.start,
        end=body.end,
        all=body.all,
        downstream=body.downstream,
        resume=body.resume,
    )
    act = backfill.dry_run if body.dry_run else backfill.start
    return _report_json(act(caller, request), body)


@router.post("/reruns")
def rerun_slots(caller: Me, body: Reruns) -> Json:
    """One run's slot, or slots by state and time. They run as one backfill."""
    if [body.run_id is not None, body.schedule is not None, body.every_schedule].count(True) != 1:
        raise Invalid("Give one of run_id, schedule and every_schedule.", field="schedule")
    if body.run_id is not None:
        if (body.states, body.start, body.end) != (None, None, None):
            raise Invalid("A run_id takes no states or times. Leave them out.", field="run_id")
        report = reruns.of_run(
            caller, body.run_id, downstream=body.downstream, resume=body.resume, dry=body.dry_run
        )
        return _report_json(report, body)
    request = reruns.Request(
        schedule=body.schedule,
        states=FAILED if body.states is None else set(body.states),
        start=body.start,
        end=body.end,
        downstream=body.downstream,
        resume=body.resume,
    )
    act = reruns.dry_run if body.dry_run else reruns.start
    return _report_json(act(caller, request), body)


@router.get("/backfills")
def list_backfills(caller: Me, paging: Paging, schedule: str | None = None) -> Json:
    """Newest first."""
    page = paging.cut(backfill.search(caller, schedule, offset=paging.offset, limit=paging.limit))
    return {"backfills": list(map(_backfill_json, page.items)), "paging_info": page.paging_info}


@router.get("/backfills/{backfill_id}")
def show_backfill(caller: Me, backfill_id: int) -> Json:
    return _backfill_json(backfill.progress(caller, backfill_id))


@router.post("/backfills/{backfill_id}/cancel")
def cancel_backfill(caller: Me, backfill_id: int) -> Json:
    return _backfill_json(backfill.cancel(caller, backfill_id))


def _report_json(report: Report, body: Body) -> Json:
    return {
        "schedules": list(map(_choice_json, report.choices)),
        "owed": report.owed,
        "backfill": _backfill_json(report.backfill) if report.backfill else None,
        "notices": report.notices,
        "warnings": body.warnings(),
    }


def _choice_json(choice: Choice) -> Json:
    times = [each.slot.nominal_time for each in choice.slots]
    return {
        "schedule": choice.schedule.name,
        "slots": choice.found.total(),
        "done": choice.done,
        "states": {state: choice.found[state] for state in SlotState if choice.found[state]},
        "owed": len(times),
        "first": instant(min(times, default=None)),
        "last": instant(max(times, default=None)),
        "windows": [{"start": instant(w.start), "end": instant(w.end)} for w in choice.windows],
        "windows_in_words": choice.windows_in_words,
    }


def _backfill_json(found: Backfill) -> Json:
    return {
        "id": found.id,
        "schedule": found.schedule_name,
        "author": found.author,
        "asked_for": found.words,
        "state": found.state,
        "total": found.total,
        "ended": found.ended,
        "runs": dict(found.runs),
        "created_at": instant(found.created_at),
    }
