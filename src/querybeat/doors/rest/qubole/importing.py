"""Reads Qubole's list of schedules, each as the request that would create it."""

import re
from collections.abc import Iterator, Sequence

from pydantic import ValidationError

from querybeat.doors.refusals import explain
from querybeat.doors.rest.qubole.drafts import Drafter
from querybeat.doors.rest.qubole.schedule_bodies import ScheduleBody
from querybeat.doors.rest.shapes import Json
from querybeat.errors import Invalid
from querybeat.importing.entry import Entry, Import, name_or_id
from querybeat.model.definition import CatchUp, Definition
from querybeat.service.caller import Caller
from querybeat.service.importing import vetting
from querybeat.timing.zones import parse_instant

_ENDED = {"KILLED": "It was killed in Qubole.", "DONE": "It has ended in Qubole."}
# What Qubole's replies hold when nothing was asked for.
_UNASKED: Json = {"template": "generic"}
_NOT_OF_THE_JOB = ("id", "user_id", "owner", "email_list", "status", "next_materialized_time")
_OF_NOTIFICATION = ("can_notify", "bitmap", "is_digest", "digest_time_hour", "digest_time_minute")


def import_qubole(caller: Caller, replies: Sequence[Json], prefix: str) -> Import:
    """A reply is a page of the list, or one schedule."""
    imported = Import("Qubole")
    imported.notes += _missing_pages(replies)
    schedules: list[Json] = []
    for reply in replies:
        schedules += _schedules_in(reply)
    # Pages overlap if schedules were added while they were fetched.
    by_id = {str(each.get("id") or f"#{place}"): each for place, each in enumerate(schedules, 1)}
    # Those that have ended go last, so that none takes the name of one that runs.
    for number in sorted(by_id, key=lambda key: (_status(by_id[key]) in _ENDED, len(key), key)):
        imported.entries.append(_entry(caller, number.removeprefix("#"), by_id[number]))
    return vetting.vet(caller, imported, prefix)


def _schedules_in(reply: Json) -> list[Json]:
    schedules = reply.get("schedules", [reply] if "command_type" in reply else None)
    if isinstance(schedules, list) and all(isinstance(each, dict) for each in schedules):
        return schedules
    raise Invalid(
        "This is not Qubole's list of schedules. Save the reply to GET /api/v1.2/scheduler.",
        field="replies",
    )


def _missing_pages(replies: Sequence[Json]) -> Iterator[str]:
    given: set[int] = set()
    named: set[int] = set()
    for reply in replies:
        paging = reply.get("paging_info")
        if isinstance(paging, dict):
            before, after = (_page(paging.get(key)) for key in ("previous_page", "next_page"))
            given.add(before + 1)
            named |= {before, after} - {0}
    for page in sorted(named - given):
        yield f"Page {page} of the list is missing, with its schedules. Give every page."


def _page(given: object) -> int:
    """Zero stands for none."""
    number = str(given or 0)
    if not re.fullmatch("[0-9]{1,9}", number):
        raise Invalid(f"paging_info: '{number[:60]}' is no page's number.", field="replies")
    return int(number)


def _status(shown: Json) -> str:
    return str(shown.get("status") or "").upper()


def _entry(caller: Caller, number: str, shown: Json) -> Entry:
    name = str(shown.get("name") or "")
    place = f"schedule {number}" if name in ("", number) else f"schedule {number} ({name})"
    entry = Entry(place=place, name=name_or_id(name, "qubole", number), key=number)
    with entry.left_out_if_refused():
        if ending := _ENDED.get(_status(shown)):
            raise Invalid(ending)
        definition = _definition(caller, shown, entry)
        entry.define(definition)
        if _status(shown) == "SUSPENDED":
            entry.notes.append("It is suspended in Qubole too.")
        entry.notes.append(_about_catch_up(definition))
        if written := shown.get("next_materialized_time"):
            zone = definition.time_zone
            theirs = parse_instant(str(written), zone, field="next_materialized_time")
            vetting.compare_next_time(entry, theirs, "Check its STARTING and time_zone.")
    return entry


def _definition(caller: Caller, shown: Json, entry: Entry) -> Definition:
    request = _as_request(shown)
    if "notification" not in request and shown.get("can_notify"):
        whom = shown.get("email_list") or "its owner"
        entry.notes.append(f"Qubole mailed {whom}. Add a channel, and name it in notify.")
    try:
        return _drafted(caller, request, entry)
    except Invalid as error:
        if not (error.field or "").startswith("notif"):
            raise
        entry.notes.append(f"It notifies nobody here. {error}")
    quiet = {key: value for key, value in request.items() if not key.startswith("notif")}
    return _drafted(caller, quiet, entry)


def _as_request(shown: Json) -> Json:
    left_out = {*_NOT_OF_THE_JOB, *_OF_NOTIFICATION}
    if shown.get("cron_expression"):  # A reply fills these in beside a cron, which ignores them.
        left_out |= {"start_time", "frequency", "time_unit"}
    return {key: value for key, value in shown.items() if key not in left_out}


def _drafted(caller: Caller, request: Json, entry: Entry) -> Definition:
    try:
        body = ScheduleBody.model_validate(request)
    except ValidationError as error:
        first = error.errors()[0]
        raise explain({**first, "loc": ("body", *first["loc"])}) from None
    drafter = Drafter(caller, body)
    definition = drafter.created().definition
    if body.frequency and definition.start is None:
        raise Invalid("It has a frequency and no start_time, so its times are not known.")
    entry.notes += [*drafter.warnings, *body.idle_keys(_UNASKED)]
    return definition


def _about_catch_up(definition: Definition) -> str:
    ran = "every missed slot" if definition.catch_up is CatchUp.ALL else "the newest missed slot"
    return (
        f"Qubole ran {ran}. To keep that, set catch_up = '{definition.catch_up}' when you remove "
        "DISABLED, and apply with --skip-missed."
    )
