"""Backfills and bulk reruns: a dry run first, then the start, and its progress."""

from collections.abc import Callable
from datetime import timedelta

from fastapi import APIRouter, Request, Response
from starlette.datastructures import QueryParams

from querybeat import limits
from querybeat.access import Right
from querybeat.doors.console import replies, wording
from querybeat.doors.console.visitor import Form, Me, PageNumber
from querybeat.doors.paging import Paged, Pager
from querybeat.errors import Invalid
from querybeat.model.filters import RunFilter
from querybeat.model.ledger import FAILED, SlotState
from querybeat.service.backfills import backfill, reruns
from querybeat.service.backfills.backfill import Report
from querybeat.service.runs import browsing
from querybeat.service.schedules import schedules

router = APIRouter()

_STATES = (SlotState.FAILED, SlotState.EXPIRED, SlotState.CANCELLED, SlotState.LOST)


@router.get("/schedules/{reference}/backfill")
def plan_backfill(request: Request, caller: Me, reference: str) -> Response:
    schedule = schedules.get(caller, reference)
    caller.principal.require(Right.EXECUTE, schedule)
    zone, now = schedule.definition.time_zone, caller.now()
    week_ago = max(now - timedelta(weeks=1), schedule.definition.start or schedule.created_at)
    asked = request.query_params or QueryParams(
        {
            "from": wording.local(min(week_ago, now), zone, "%Y-%m-%d %H:%M"),
            "to": wording.local(now + timedelta(minutes=1), zone, "%Y-%m-%d %H:%M"),
        }
    )
    return _plan_page(
        request,
        "backfill_plan.html",
        lambda: [backfill.dry_run(caller, _backfill_request(reference, asked))],
        schedule=schedule,
        asked=asked,
    )


@router.post("/schedules/{reference}/backfill")
def start_backfill(request: Request, caller: Me, reference: str, form: Form) -> Response:
    return _started(request, [backfill.start(caller, _backfill_request(reference, form))])


def _backfill_request(reference: str, asked: QueryParams) -> backfill.Request:
    return backfill.Request(
        schedule=reference,
        start=asked.get("from", ""),
        end=asked.get("to", ""),
        all="all" in asked,
        downstream="downstream" in asked,
    )


@router.get("/rerun")
def plan_rerun(request: Request, caller: Me) -> Response:
    asked = request.query_params
    return _plan_page(
        request,
        "rerun_plan.html",
        lambda: [reruns.dry_run(caller, each) for each in _rerun_requests(asked)],
        asked=asked,
        states=_STATES,
        ticked=_states(asked),
    )


@router.post("/rerun")
def start_rerun(request: Request, caller: Me, form: Form) -> Response:
    wanted = _rerun_requests(form)
    for each in wanted:
        reruns.dry_run(caller, each)  # So that a refusal comes before anything has started.
    return _started(request, [reruns.start(caller, each) for each in wanted])


def _states(asked: QueryParams) -> frozenset[SlotState]:
    if "state" not in asked:
        return FAILED
    return frozenset(state for state in _STATES if state in asked.getlist("state"))


def _rerun_requests(asked: QueryParams) -> list[reruns.Request]:
    references = list(dict.fromkeys(asked.getlist("schedule")))
    limits.check(len(references), limits.PAGE_SIZE, "schedules at once")
    if not references:
        raise Invalid("Name a schedule. The overview has a link for each cause of failures.")
    return [
        reruns.Request(
            schedule=reference,
            states=_states(asked),
            start=asked.get("from") or None,
            end=asked.get("to") or None,
        )
        for reference in references
    ]


def _plan_page(
    request: Request, template: str, dry_run: Callable[[], list[Report]], **shown: object
) -> Response:
    try:
        reports, errors = dry_run(), {}
    except Invalid as error:
        reports, errors = [], {error.field if error.field in ("from", "to") else "": str(error)}
    return replies.page(request, template, reports=reports, errors=errors, **shown)


def _started(request: Request, reports: list[Report]) -> Response:
    begun = [report.backfill for report in reports if report.backfill]
    queued = f"Queued {wording.counted(sum(each.total for each in begun), 'run')}."
    return replies.redirect(
        request, f"/backfills/{begun[0].id}" if len(begun) == 1 else "/", queued
    )


@router.get("/backfills/{backfill_id}")
def progress(request: Request, caller: Me, backfill_id: int, page: PageNumber = 1) -> Response:
    found = backfill.progress(caller, backfill_id)
    schedule = schedules.find(caller, found.schedule_id) if found.schedule_id else None
    wanted = RunFilter(namespace=caller.namespace, backfill_id=found.id)
    pager = Pager(page, replies.PAGE_SIZE)
    its_runs = browsing.page_of_runs(caller, wanted, pager.offset, pager.limit)
    return replies.page(
        request,
        "backfill.html",
        backfill=found,
        paged=Paged.of(request, pager.cut(its_runs)),
        may_cancel=caller.principal.may(Right.EXECUTE, schedule),
    )


@router.post("/backfills/{backfill_id}/cancel")
def cancel(request: Request, caller: Me, backfill_id: int) -> Response:
    return replies.redirect(request, f"/backfills/{backfill.cancel(caller, backfill_id).id}")
