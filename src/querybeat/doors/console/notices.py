"""What the next page says about an act, as in `replies.redirect(request, path, success("Saved."))`.

A plain string is a remark. In a template, `ui.notice(text, kind)` looks the same.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from urllib.parse import quote, unquote

from fastapi import Request, Response

from querybeat.doors.console import cookies
from querybeat.errors import CommitInDoubt, Unavailable
from querybeat.service import parcels

_COOKIE_CHARS = 2000  # By default, nginx takes 4 KB for all of a reply's headers.
_TICKET = "ticket."
_NOT_KEPT = "The metastore went away, and the report of this was lost. Check what took effect."


class Kind(StrEnum):
    SUCCESS = "success"
    REFUSAL = "refusal"
    WARNING = "warning"
    REMARK = "remark"


@dataclass(frozen=True, slots=True)
class Notice:
    kind: Kind
    text: str


def success(text: str) -> Notice:
    return Notice(Kind.SUCCESS, text)


def refusal(text: str) -> Notice:
    return Notice(Kind.REFUSAL, text)


def warning(text: str) -> Notice:
    return Notice(Kind.WARNING, text)


def leave(request: Request, response: Response, given: Sequence[Notice | str]) -> None:
    """What is too long for a cookie waits in the metastore, so that nothing is cut."""
    notices = [Notice(Kind.REMARK, each) if isinstance(each, str) else each for each in given]
    request.state.notices = notices
    packed = _pack(notices)
    if len(packed) > _COOKIE_CHARS:
        caller = request.state.caller
        try:
            packed = _TICKET + parcels.put(caller.node, caller.principal.name, packed)
        except (Unavailable, CommitInDoubt):
            packed = _pack([warning(_NOT_KEPT)])
    cookies.leave_note(request, response, packed)


def left_by(request: Request) -> list[Notice]:
    return getattr(request.state, "notices", [])


def waiting(request: Request) -> list[Notice]:
    packed = cookies.note(request)
    if packed.startswith(_TICKET):
        caller = getattr(request.state, "caller", None)
        try:
            packed = (caller and parcels.fetch(caller, packed.removeprefix(_TICKET))) or ""
        except Unavailable:
            return []  # The cookie stays, for a later page.
    try:
        return [Notice(Kind(kind), text) for kind, text in json.loads(unquote(packed))]
    except (ValueError, TypeError):  # There are none, or the cookie is not of our making.
        return []


def _pack(notices: Sequence[Notice]) -> str:
    pairs = [(notice.kind, notice.text) for notice in notices]
    return quote(json.dumps(pairs, ensure_ascii=False, separators=(",", ":")), safe="")
