"""Creating, editing and cloning a schedule, with a live preview."""

from functools import cache
from zoneinfo import available_timezones

from fastapi import APIRouter, Request, Response

from querybeat.doors.console import replies
from querybeat.doors.console.editing import Editing, Mode
from querybeat.doors.console.visitor import Form, Me
from querybeat.service.admin import channels, clusters
from querybeat.service.caller import Caller

router = APIRouter(prefix="/schedules")


@router.get("/new")
def new(request: Request, caller: Me) -> Response:
    return _form_page(request, caller, Editing(caller, Mode.NEW, "", {}))


@router.get("/{reference}/edit")
def edit(request: Request, caller: Me, reference: str) -> Response:
    return _form_page(request, caller, Editing(caller, Mode.EDIT, reference, {}))


@router.get("/{reference}/clone")
def clone(request: Request, caller: Me, reference: str) -> Response:
    return _form_page(request, caller, Editing(caller, Mode.CLONE, reference, {}))


@router.post("/from-worksheet")
def from_worksheet(request: Request, caller: Me, form: Form) -> Response:
    texts = {key: form[key] for key in ("cluster", "dialect") if key in form}
    texts["step0"] = form.get("sql", "").strip()
    return _form_page(request, caller, Editing(caller, Mode.NEW, "", texts))


@router.post("/new")
def post_new(request: Request, caller: Me, form: Form) -> Response:
    return _posted(request, caller, Editing(caller, Mode.NEW, "", form))


@router.post("/{reference}/edit")
def post_edit(request: Request, caller: Me, reference: str, form: Form) -> Response:
    return _posted(request, caller, Editing(caller, Mode.EDIT, reference, form))


@router.post("/{reference}/clone")
def post_clone(request: Request, caller: Me, reference: str, form: Form) -> Response:
    return _posted(request, caller, Editing(caller, Mode.CLONE, reference, form))


def _posted(request: Request, caller: Caller, editing: Editing) -> Response:
    """htmx posts the form for its preview as it is typed. Only the browser's own post saves."""
    if replies.is_fragment(request):
        return replies.page(
            request, "preview_reply.html", editing=editing, preview=editing.preview()
        )
    saved = editing.save(strict="force" not in editing.texts)
    if saved is None:
        return _form_page(request, caller, editing, 422)
    done = f"{'Saved' if editing.mode is Mode.EDIT else 'Created'} {saved.schedule.name}."
    return replies.redirect(request, f"/schedules/{saved.schedule.id}", done, *saved.notices)


def _form_page(request: Request, caller: Caller, editing: Editing, status: int = 200) -> Response:
    return replies.page(
        request,
        "editor.html",
        status,
        editing=editing,
        preview=editing.preview(),
        refused=status != 200,
        zones=_zones(),
        clusters=[each.cluster.name for each in clusters.overview(caller).clusters],
        channels=[channel.name for channel in channels.list_channels(caller)],
    )


@cache
def _zones() -> list[str]:
    places = (name for name in available_timezones() if "/" in name and not name.startswith("Etc"))
    return ["UTC", *sorted(places)]
