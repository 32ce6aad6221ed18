"""One run's story."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from querybeat import limits
from querybeat.access import Right
from querybeat.doors.console import charts, notices, replies, wording
from querybeat.doors.console.visitor import Form, Me
from querybeat.errors import Denied, Invalid
from querybeat.model.advice import Finding
from querybeat.model.result import FileFormat
from querybeat.model.run import Run, RunState
from querybeat.model.schedule import Schedule, ScheduleRef, ScheduleState
from querybeat.service.caller import Caller
from querybeat.service.diagnosis import why
from querybeat.service.runs import browsing, marking, outputs, runs, steps
from querybeat.service.schedules import schedules
from querybeat.spreadsheet import to_file

router = APIRouter()

_LOG_TAIL = 50_000


@router.get("/v2/analyze")
def quboles_link(request: Request, command_id: int) -> Response:
    return replies.redirect(request, f"/runs/{command_id}")


@router.get("/runs/{run_id}")
def show(request: Request, caller: Me, run_id: int) -> Response:
    run = runs.get(caller, run_id)
    schedule = schedules.find(caller, run.schedule_id) if run.schedule_id else None
    reads_output = _may_read_output(caller, run, schedule)
    log = outputs.log(caller, run.id) if reads_output else ""
    outcomes = steps.outcomes(run)
    results = {
        each.index: outputs.result_or_note(caller, run.id, each.index)
        for each in outcomes
        if each.succeeded and reads_output
    }
    findings = why.explain(caller, schedule.id).findings if schedule and not run.finished else ()
    is_at_work = run.is_live and not run.lock_wait
    later = browsing.later_run(caller, run)
    may_act = _may_act(caller, run, schedule) and (later is None or later.finished)
    is_mended = later and later.state is RunState.SUCCEEDED
    return replies.page(
        request,
        "run.html",
        run=run,
        schedule=schedule,
        phases=charts.timeline(run, outputs.attempts(caller, run.id), caller.now()),
        findings=[] if is_at_work else [each for each in findings if _bears_on(run, each)],
        delays=charts.delays(run),
        later=later,
        reads_output=reads_output,
        log=log[-_LOG_TAIL:],
        log_is_cut=len(log) > _LOG_TAIL,
        outcomes=outcomes,
        results=results,
        may_act=may_act,
        may_mark=may_act and marking.may_be_marked(run) and not is_mended,
        note_chars=limits.NOTE_CHARS,
    )


def _bears_on(run: Run, finding: Finding) -> bool:
    """It is about this run, or about what holds up all of the schedule's runs."""
    if finding.run_id is None:
        elsewhere = ("next", "ended", "behind", "paused", "failing", "delivery", "undelivered")
        return finding.slots is None and finding.code not in elsewhere
    return finding.run_id == run.id


def _may_read_output(caller: Caller, run: Run, schedule: Schedule | None) -> bool:
    if schedule is None:
        return caller.principal.may_on_command(Right.READ_OUTPUT, run.owner)
    as_it_was = ScheduleRef(schedule.id, schedule.name, run.owner)
    return caller.principal.may(Right.READ_OUTPUT, as_it_was)


def _may_act(caller: Caller, run: Run, schedule: Schedule | None) -> bool:
    """Whether the caller may cancel it, or once it has ended, run it again."""
    principal = caller.principal
    if schedule:
        return schedule.state is not ScheduleState.DROPPED and principal.may(
            Right.EXECUTE, schedule
        )
    if not run.finished:
        return principal.may_on_command(Right.EXECUTE, run.owner)
    try:
        principal.require(Right.SUBMIT_COMMAND)
        principal.require_job(run.job)
    except Denied:
        return False
    return True


@router.get("/runs/{run_id}/log")
def whole_log(caller: Me, run_id: int) -> Response:
    return PlainTextResponse(outputs.log(caller, run_id), headers=replies.HEADERS)


@router.get("/runs/{run_id}/result.csv")
def result_csv(caller: Me, run_id: int, step: int | None = None) -> Response:
    return _download(caller, run_id, step, FileFormat.CSV)


@router.get("/runs/{run_id}/result.xlsx")
def result_xlsx(caller: Me, run_id: int, step: int | None = None) -> Response:
    return _download(caller, run_id, step, FileFormat.XLSX)


def _download(caller: Caller, run_id: int, step: int | None, form: FileFormat) -> Response:
    """Steps count from 1 here, as on the page."""
    result = outputs.result(caller, run_id, None if step is None else step - 1)
    return replies.download(to_file(result, form, f"run-{run_id}"))


@router.post("/runs/{run_id}/done")
def mark_done(request: Request, caller: Me, run_id: int, form: Form) -> Response:
    here, zone = f"/runs/{run_id}", runs.get(caller, run_id).job.time_zone
    try:
        marked = marking.mark_run_done(caller, run_id, form.get("note", ""))
    except Invalid as error:
        return replies.redirect(request, here, notices.refusal(wording.in_zone(str(error), zone)))
    first, *others = (wording.in_zone(notice, zone) for notice in marked.notices)
    told = notices.success(first) if marked.slots else notices.warning(first)
    return replies.redirect(request, here, told, *others)


@router.post("/runs/{run_id}/cancel")
def cancel(request: Request, caller: Me, run_id: int) -> Response:
    try:
        runs.cancel(caller, run_id)
    except Invalid as error:
        return replies.redirect(request, f"/runs/{run_id}", notices.refusal(str(error)))
    return replies.redirect(request, f"/runs/{run_id}")
