"""Run now, Rerun and Resume. Each acts at once, unless the service has something to ask first."""

from fastapi import APIRouter, Request, Response

from querybeat.doors.console import notices, replies, wording
from querybeat.doors.console.visitor import Form, Me
from querybeat.errors import Invalid
from querybeat.model.run import Run
from querybeat.service import consent
from querybeat.service.runs import runs
from querybeat.service.schedules import resuming, schedules
from querybeat.service.schedules.schedules import Missed

router = APIRouter()

_CHANGED = "Nothing was started, because things changed after you were asked. This is how they are."


@router.get("/schedules/{reference}/execute")
def ask_to_execute(request: Request, caller: Me, reference: str) -> Response:
    return replies.page(
        request,
        "execute.html",
        schedule=schedules.get(caller, reference),
        prospect=runs.before_execute(caller, reference),
        token=consent.token,
    )


@router.post("/schedules/{reference}/execute")
def execute(request: Request, caller: Me, reference: str, form: Form) -> Response:
    try:
        return _to_run(request, runs.execute(caller, reference, agreed=form.getlist("agreed")))
    except consent.Unconfirmed:
        schedule = schedules.get(caller, reference)
        return _to_question(request, form, f"/schedules/{schedule.id}/execute")


@router.get("/runs/{run_id}/rerun")
def ask_to_rerun(request: Request, caller: Me, run_id: int) -> Response:
    run = runs.get(caller, run_id)
    try:
        prospect = runs.before_rerun(caller, run_id)
    except Invalid as error:
        return _refused(request, run, error)
    return replies.page(
        request,
        "rerun.html",
        run=run,
        schedule=schedules.find(caller, run.schedule_id) if run.schedule_id else None,
        prospect=prospect,
        token=consent.token,
    )


@router.post("/runs/{run_id}/rerun")
def rerun(request: Request, caller: Me, run_id: int, form: Form, resume: bool = False) -> Response:
    try:
        queued = runs.rerun(caller, run_id, resume=resume, agreed=form.getlist("agreed"))
    except consent.Unconfirmed:
        return _to_question(request, form, f"/runs/{run_id}/rerun")
    except Invalid as error:
        return _refused(request, runs.get(caller, run_id), error)
    return _to_run(request, queued)


def _refused(request: Request, run: Run, error: Invalid) -> Response:
    why = notices.refusal(wording.in_zone(str(error), run.job.time_zone))
    return replies.redirect(request, f"/runs/{run.id}", why)


def _to_run(request: Request, queued: runs.Queued) -> Response:
    told = (wording.in_zone(notice, queued.run.job.time_zone) for notice in queued.notices)
    return replies.redirect(request, f"/runs/{queued.run.id}", *told)


def _to_question(request: Request, form: Form, path: str) -> Response:
    if "asked" in form:
        return replies.redirect(request, path, notices.warning(_CHANGED))
    return replies.redirect(request, path)


@router.get("/schedules/{reference}/resume")
def ask_to_resume(request: Request, caller: Me, reference: str) -> Response:
    schedule = schedules.get(caller, reference)
    debt = resuming.debt(caller, schedule)
    if debt is None:
        return replies.redirect(request, f"/schedules/{schedule.id}")
    return replies.page(request, "resume.html", schedule=schedule, debt=debt, token=consent.token)


@router.post("/schedules/{reference}/resume")
def resume_schedule(request: Request, caller: Me, reference: str, form: Form) -> Response:
    schedule = schedules.get(caller, reference)
    here = f"/schedules/{schedule.id}"
    missed = Missed.__members__.get(form.get("missed", ""), Missed.CATCH_UP)
    try:
        saved = resuming.resume(caller, schedule, missed, form.getlist("agreed"))
    except consent.Unconfirmed:
        return _to_question(request, form, f"{here}/resume")
    if not saved.changed:
        unchanged = notices.warning(f"{schedule.name} is enabled already, so nothing was changed.")
        return replies.redirect(request, here, unchanged)
    resumed = notices.success(f"Resumed {schedule.name}.")
    return replies.redirect(request, here, resumed, *saved.notices)
