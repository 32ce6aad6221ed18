"""Backfills and bulk reruns: one form that counts as it is filled in, and their progress."""

from collections.abc import Callable
from datetime import timedelta

from fastapi import APIRouter, Request, Response
from starlette.datastructures import QueryParams

from querybeat import limits
from querybeat.access import Right
from querybeat.doors.console import notices, replies, wording
from querybeat.doors.console.visitor import Form, Me, PageNumber
from querybeat.doors.paging import Paged, Pager
from querybeat.errors import Invalid
from querybeat.model.backfill import Backfill
from querybeat.model.filters import RunFilter
from querybeat.model.ledger import FAILED, SlotState
from querybeat.model.schedule import Schedule
from querybeat.service import consent
from querybeat.service.backfills import backfill, plans
from querybeat.service.backfills.plans import Plan
from querybeat.service.caller import Caller
from querybeat.service.runs import browsing
from querybeat.service.schedules import schedules

router = APIRouter()

_STATES = (SlotState.FAILED, SlotState.EXPIRED, SlotState.CANCELLED, SlotState.LOST)
_FIELDS = ("schedule", "from", "to", "state", "all", "downstream", "resume")
_RECOUNTED = (
    "Nothing was queued, because the form or its slots changed after they were counted. "
    "Check the new count below, and press its button to go ahead."
)


@router.get("/schedules/{reference}/backfill")
def plan_backfill(request: Request, caller: Me, reference: str) -> Response:
    schedule = schedules.get(caller, reference)
    caller.principal.require(Right.EXECUTE, schedule)
    asked = request.query_params or _last_week(caller, schedule)
    return _plan_page(
        request,
        "backfill_plan.html",
        lambda: _backfill_plan(caller, reference, asked),
        schedule=schedule,
        zone=schedule.definition.time_zone,
        asked=asked,
        may_go_downstream=backfill.may_go_downstream(caller, schedule),
    )


def _last_week(caller: Caller, schedule: Schedule) -> QueryParams:
    zone, now = schedule.definition.time_zone, caller.now()
    week_ago = max(now - timedelta(weeks=1), schedule.definition.start or schedule.created_at)
    start, end = min(week_ago, now), now + timedelta(minutes=1)
    return QueryParams(
        {
            "from": wording.as_typed(start.replace(second=0), zone),
            "to": wording.as_typed(end.replace(second=0), zone),
        }
    )


@router.post("/schedules/{reference}/backfill")
def start_backfill(request: Request, caller: Me, reference: str, form: Form) -> Response:
    return _start(request, caller, form, lambda: _backfill_plan(caller, reference, form))


def _backfill_plan(caller: Caller, reference: str, asked: QueryParams) -> Plan:
    wanted = backfill.Request(
        schedule=reference,
        start=asked.get("from", ""),
        end=asked.get("to", ""),
        all="all" in asked,
        downstream="downstream" in asked,
        resume="resume" in asked,
    )
    return plans.of_backfill(caller, wanted)


@router.get("/rerun")
def plan_rerun(request: Request, caller: Me) -> Response:
    named = _named(caller, request.query_params)
    zone = plans.shared_zone(named)
    asked = _in_zone(request.query_params, zone)
    return _plan_page(
        request,
        "rerun_plan.html",
        lambda: _rerun_plan(caller, named, asked),
        named=named,
        zone=zone,
        asked=asked,
        states=_STATES,
        ticked=_states(asked),
    )


@router.post("/rerun")
def start_rerun(request: Request, caller: Me, form: Form) -> Response:
    return _start(request, caller, form, lambda: _rerun_plan(caller, _named(caller, form), form))


def _in_zone(asked: QueryParams, zone: str) -> QueryParams:
    """A link may give its times in UTC, but the form shows them in its own zone."""
    pairs = []
    for name, text in asked.multi_items():
        is_time = name in ("from", "to")
        pairs.append((name, wording.retyped(text, zone) if is_time else text))
    return QueryParams(pairs)


def _named(caller: Caller, asked: QueryParams) -> list[Schedule]:
    references = asked.getlist("schedule")
    limits.check(len(references), limits.PAGE_SIZE, "schedules at once")
    found = (schedules.get(caller, reference) for reference in references)
    return list({schedule.id: schedule for schedule in found}.values())


def _states(asked: QueryParams) -> frozenset[SlotState]:
    if "state" not in asked:
        return FAILED
    return frozenset(state for state in _STATES if state in asked.getlist("state"))


def _rerun_plan(caller: Caller, named: list[Schedule], asked: QueryParams) -> Plan:
    if not named:
        raise Invalid("Name a schedule. The overview has a link for each cause of failures.")
    start, end = asked.get("from", ""), asked.get("to", "")
    return plans.of_reruns(caller, named, _states(asked), start, end, resume="resume" in asked)


def _plan_page(
    request: Request, template: str, count: Callable[[], Plan], **shown: object
) -> Response:
    try:
        plan = count()
    except Invalid as error:
        errors = {error.field if error.field in ("from", "to") else "": str(error)}
        return replies.page(request, template, plan=None, errors=errors, **shown)
    agreed = consent.token(plan.statement)
    return replies.page(request, template, plan=plan, agreed=agreed, errors={}, **shown)


def _start(request: Request, caller: Caller, form: Form, count: Callable[[], Plan]) -> Response:
    """The fields say what to queue, and `agreed` says which count the button named."""
    typed = QueryParams([pair for pair in form.multi_items() if pair[0] in _FIELDS])
    back_to_form = f"{request.url.path}?{typed}"
    if "recount" in form:
        return replies.redirect(request, back_to_form)
    try:
        begun = plans.start(caller, count(), form.getlist("agreed"))
    except consent.Unconfirmed:
        return replies.redirect(request, back_to_form, notices.warning(_RECOUNTED))
    except Invalid as error:
        return replies.redirect(
            request, back_to_form, notices.refusal(f"Nothing was queued. {error}")
        )
    return _report(request, begun, back_to_form)


def _report(request: Request, begun: list[Backfill], back_to_form: str) -> Response:
    total = sum(each.total for each in begun)
    if not total:
        too_late = "Nothing was queued, because other runs have taken these slots."
        return replies.redirect(request, back_to_form, notices.warning(too_late))
    queued = f"Queued {wording.counted(total, 'run')}"
    if len(begun) == 1:
        return replies.redirect(request, f"/backfills/{begun[0].id}", notices.success(f"{queued}."))
    ids = ", ".join(str(each.id) for each in begun)
    return replies.redirect(request, "/", notices.success(f"{queued}, as backfills {ids}."))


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
        zone=schedule.definition.time_zone if schedule else "UTC",
        paged=Paged.of(request, pager.cut(its_runs)),
        may_cancel=backfill.may_cancel(caller, found.id),
    )


@router.post("/backfills/{backfill_id}/cancel")
def cancel(request: Request, caller: Me, backfill_id: int) -> Response:
    try:
        backfill.cancel(caller, backfill_id)
    except Invalid as error:
        return replies.redirect(request, f"/backfills/{backfill_id}", notices.refusal(str(error)))
    return replies.redirect(request, f"/backfills/{backfill_id}")
