"""Qubole's schedules."""

from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from querybeat import limits
from querybeat.access import Right
from querybeat.doors.paging import Page, Pager
from querybeat.doors.rest.common import Body, Me
from querybeat.doors.rest.qubole import filters, step_replies
from querybeat.doors.rest.qubole.drafts import Drafter
from querybeat.doors.rest.qubole.naming import rest_names
from querybeat.doors.rest.qubole.schedule_bodies import PreviewBody, ScheduleBody
from querybeat.doors.rest.qubole.schedule_replies import ScheduleReplies
from querybeat.doors.rest.qubole.values import warned
from querybeat.doors.rest.shapes import Json, instant
from querybeat.model.schedule import Schedule
from querybeat.service.caller import Caller
from querybeat.service.schedules import preview, schedules
from querybeat.service.schedules.schedules import Missed
from querybeat.timing.zones import parse_instant

router = APIRouter(tags=["scheduler"])

_STATUS_AFTER = {"suspend": "SUSPENDED", "resume": "RUNNING", "kill": "KILLED"}
_PREVIEWED = 5


class NewOwner(Body):
    new_owner_email: str = Field(description="A user's email, name or id.")


@router.post("/scheduler")
def create_schedule(caller: Me, body: ScheduleBody) -> Json:
    """The reply's `warnings` tell what was ignored, and how many slots are owed."""
    with rest_names(timeout="command_timeout"):
        drafter = Drafter(caller, body)
        saved = schedules.create(caller, drafter.created(), strict=False)
    return drafter.reply(saved)


@router.post("/scheduler/preview")
def preview_schedule(caller: Me, body: PreviewBody) -> Json:
    """The slots strictly after `after`, with their macros, command and inputs. Stores nothing."""
    with rest_names(timeout="command_timeout"):
        # Alerts change no slot, so a body can be tried before its channels exist.
        drafter = Drafter(caller, body.model_copy(update={"notification": None, "notify": None}))
        definition = drafter.created().definition
        zone = definition.time_zone
        after = parse_instant(body.after, zone, field="after") if body.after else None
        count = _PREVIEWED if body.count is None else body.count
        previewed = preview.preview(caller, definition, after=after, count=count)
    slots = [
        {
            "nominal_time": instant(each.slot.nominal_time),
            "window_start": instant(each.window.start),
            "window_end": instant(each.window.end),
            "macros": each.macros,
            "command": step_replies.command_fields(each.steps, definition.cluster),
            "dependencies": each.inputs,
        }
        for each in previewed.slots
    ]
    warnings = [
        *drafter.warnings,
        *body.idle_keys({"template": "generic"}),
        *previewed.forecast.notices,
    ]
    return {"slots": slots, "fires": previewed.forecast.words, "warnings": warnings}


@router.get("/scheduler")
def list_schedules(
    caller: Me,
    page: Annotated[str, Query(pattern="^([1-9][0-9]{0,8}|all)$")] = "1",
    per_page: Annotated[int, Query(ge=1, description=f"Cut to {limits.PAGE_SIZE}.")] = 10,
    name: Annotated[str | None, Query(description="Whole, or 3 or more of its letters.")] = None,
    status: Annotated[str | None, Query(description="A status, or Failed.")] = None,
) -> Json:
    """In the order of their ids, with an exact name first. Killed ones are listed too."""
    wanted = filters.schedule_filter(caller, name, status)
    if page == "all":
        found = schedules.search(caller, wanted, limit=None)
        shown = Page(found, size=len(found))
    else:
        pager = Pager(int(page), per_page)
        shown = pager.cut(schedules.search(caller, wanted, offset=pager.offset, limit=pager.limit))
    replies = ScheduleReplies(caller)
    return {"paging_info": shown.paging_info, "schedules": list(map(replies.one, shown.items))}


@router.get("/scheduler/{reference}")
def view_schedule(caller: Me, reference: str) -> Json:
    """By id or name."""
    return ScheduleReplies(caller).one(schedules.get(caller, reference))


@router.put("/scheduler/{reference}")
def change_schedule(caller: Me, reference: str, body: ScheduleBody) -> Json:
    """Replace the fields that are given, or send a `status` of suspend, resume or kill."""
    verb = (body.status or "").strip().lower()
    edits = body.model_fields_set & set(ScheduleBody.model_fields) - {"status"}
    if verb == "resume":
        edits -= {"no_catch_up"}
    if verb == "kill" or (verb in _STATUS_AFTER and not edits):
        missed = Missed.RUN_NEWEST if body.no_catch_up else Missed.CATCH_UP
        shown = ScheduleReplies(caller).one(_set_status(caller, reference, verb, missed))
        unused = [f"'{name}' was ignored: a killed schedule is final." for name in sorted(edits)]
        reply = {"succeeded": "true", "status": _STATUS_AFTER[verb]}
        return warned(reply, body.warnings() + body.idle_keys(shown) + unused)
    with rest_names(timeout="command_timeout"):
        drafter = Drafter(caller, body)
        saved = schedules.edit(caller, reference, drafter.edited, strict=False)
    if not caller.principal.may(Right.READ, saved.schedule):
        return warned({"succeeded": "true", "id": saved.schedule.id}, body.warnings())
    return drafter.reply(saved)


def _set_status(caller: Caller, reference: str, verb: str, missed: Missed) -> Schedule:
    if verb == "suspend":
        return schedules.pause(caller, reference)
    if verb == "resume":
        return schedules.resume(caller, reference, missed).schedule
    return schedules.drop(caller, reference)


@router.post("/scheduler/{reference}/duplicate")
def duplicate_schedule(caller: Me, reference: str, body: ScheduleBody | None = None) -> Json:
    """A new schedule of the caller's, with the original's fields wherever none is given."""
    with rest_names(timeout="command_timeout"):
        drafter = Drafter(caller, body or ScheduleBody.model_validate({}))
        saved = schedules.duplicate(caller, reference, drafter.copied, strict=False)
    return drafter.reply(saved)


@router.put("/scheduler/{reference}/owner")
def change_owner(caller: Me, reference: str, body: NewOwner) -> Json:
    """Later actions run with the new owner's rights."""
    with rest_names(owner="new_owner_email"):
        saved = schedules.set_owner(caller, reference, body.new_owner_email, strict=False)
    reply = {"success": True, "new_owner_email": body.new_owner_email}
    return warned(reply, [*body.warnings(), *saved.notices])
