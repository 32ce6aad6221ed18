"""Creating, editing and cloning a schedule, with a live preview."""

from functools import cache
from zoneinfo import available_timezones

from fastapi import APIRouter, Request, Response

from querybeat.doors.console import notices, replies
from querybeat.doors.console.editor import receipts
from querybeat.doors.console.editor.editing import Editing, Mode
from querybeat.doors.console.editor.findings import Findings
from querybeat.doors.console.editor.values import Texts
from querybeat.doors.console.sheet_form import SheetForm
from querybeat.doors.console.visitor import Form, Me
from querybeat.engines.protocol import StatementFailed
from querybeat.errors import Conflict, Denied, Invalid, QuerybeatError, Unavailable
from querybeat.model.definition import DEFAULT_CLUSTER
from querybeat.service import consent
from querybeat.service.caller import Caller
from querybeat.service.schedules.choices import choices
from querybeat.service.schedules.saving import ChangedMeanwhile
from querybeat.service.schedules.schedules import RowsAtStake, Saved

router = APIRouter(prefix="/schedules")


@router.get("/new")
def new(request: Request, caller: Me) -> Response:
    return _new_page(request, caller, {})


@router.get("/{reference}/edit")
def edit(request: Request, caller: Me, reference: str) -> Response:
    return _opened(request, caller, Editing(caller, Mode.EDIT, reference, {}))


@router.get("/{reference}/clone")
def clone(request: Request, caller: Me, reference: str) -> Response:
    return _opened(request, caller, Editing(caller, Mode.CLONE, reference, {}))


@router.post("/from-worksheet")
def from_worksheet(request: Request, caller: Me, form: Form) -> Response:
    return _new_page(request, caller, SheetForm.posted(form).as_schedule())


@router.post("/new")
def post_new(request: Request, caller: Me, form: Form) -> Response:
    return _posted(request, caller, Editing(caller, Mode.NEW, "", form))


@router.post("/{reference}/edit")
def post_edit(request: Request, caller: Me, reference: str, form: Form) -> Response:
    texts = receipts.applied_to(request, form)
    return _posted(request, caller, Editing(caller, Mode.EDIT, reference, texts))


@router.post("/{reference}/clone")
def post_clone(request: Request, caller: Me, reference: str, form: Form) -> Response:
    return _posted(request, caller, Editing(caller, Mode.CLONE, reference, form))


def _new_page(request: Request, caller: Caller, texts: Texts) -> Response:
    usable = choices(caller, None).clusters
    if usable and DEFAULT_CLUSTER not in usable:
        texts = {"cluster": usable[0], **texts}
    return _opened(request, caller, Editing(caller, Mode.NEW, "", texts))


def _opened(request: Request, caller: Caller, editing: Editing) -> Response:
    return _form_page(request, caller, editing, Findings(caller, editing))


def _posted(request: Request, caller: Caller, editing: Editing) -> Response:
    """htmx posts the form for its preview as it is typed. Only the browser's own post saves."""
    if replies.is_fragment(request):
        findings = Findings(caller, editing, ask_clusters="check" in editing.texts)
        return replies.page(request, "editor/reply.html", editing=editing, findings=findings)
    if editing.is_behind:
        return _refused(request, caller, editing.caught_up())
    if editing.errors:
        return _refused(request, caller, editing)
    try:
        saved = editing.save(strict="force" not in editing.texts)
    except ChangedMeanwhile:
        return _refused(request, caller, editing.caught_up())
    except RowsAtStake as question:
        return _asked(request, caller, editing, str(question))
    except (Conflict, Denied, Invalid, Unavailable) as error:
        return _refused(request, caller, editing, error)
    return _saved(request, editing, saved)


def _saved(request: Request, editing: Editing, saved: Saved) -> Response:
    schedule, before = saved.schedule, editing.replacing
    if before is None:
        done = f"Created {schedule.name}{'' if schedule.enabled else ', paused'}."
    elif before.version == schedule.version:
        done = f"Saved {schedule.name}. Nothing was changed."
    else:
        done = f"Saved {schedule.name}."
    path = f"/schedules/{schedule.id}"
    response = replies.redirect(request, path, notices.success(done), *saved.notices)
    if before:
        receipts.keep(request, response, editing.texts, schedule.version)
    return response


def _refused(
    request: Request, caller: Caller, editing: Editing, error: QuerybeatError | None = None
) -> Response:
    editing.was_refused = True
    findings = Findings(caller, editing, ask_clusters=True)
    if error and not (isinstance(error, Conflict) and "name" in findings.errors):
        findings.add_refusal(error)
    may_force = isinstance(error, StatementFailed)
    return _form_page(request, caller, editing, findings, may_force=may_force)


def _asked(request: Request, caller: Caller, editing: Editing, question: str) -> Response:
    """The form again, which now carries the user's yes to this very question."""
    editing.was_refused = True
    editing.texts["agreed"] = consent.token(question)
    return _form_page(request, caller, editing, Findings(caller, editing), question=question)


def _form_page(
    request: Request,
    caller: Caller,
    editing: Editing,
    findings: Findings,
    *,
    may_force: bool = False,
    question: str = "",
) -> Response:
    return replies.page(
        request,
        "editor/page.html",
        422 if editing.was_refused else 200,
        editing=editing,
        findings=findings,
        may_force=may_force,
        question=question,
        choices=choices(caller, editing.replacing),
        zones=_zones(),
    )


@cache
def _zones() -> list[str]:
    places = (name for name in available_timezones() if "/" in name and not name.startswith("Etc"))
    return ["UTC", *sorted(places)]
