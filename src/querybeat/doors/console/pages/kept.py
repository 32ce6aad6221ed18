"""A form that was sent after its sign-in ended, kept for the same user to confirm."""

import json
from dataclasses import asdict, dataclass

from fastapi import APIRouter, Request, Response

from querybeat.doors.console import replies, visitor
from querybeat.doors.console.visitor import Me
from querybeat.service import parcels

router = APIRouter()


@dataclass(frozen=True, slots=True)
class KeptForm:
    action: str
    fields: list[tuple[str, str]]
    key: str  # Its own, in case it had acted already.
    button: str  # The words on it, and the title of its page. Both are empty without scripts.
    title: str

    @classmethod
    def sent_by(cls, request: Request) -> "KeptForm":
        form = request.state.form
        address = f"{request.scope['raw_path'].decode('latin-1')}?{request.url.query}"
        return cls(
            action=replies.own_path(address.rstrip("?"), "/"),
            fields=visitor.without_guard(form).multi_items(),
            key=form.get("once", ""),
            button=form.get("pressed", ""),
            title=form.get("pressed_on", ""),
        )


def keep(request: Request) -> str | None:
    """Returns where to confirm it. None unless a page of ours gave the form to a user."""
    sender = request.state.sender
    if sender is None:
        return None
    text = json.dumps(asdict(KeptForm.sent_by(request)))
    return replies.link("/kept", ticket=parcels.put(request.app.state.node, sender.user_name, text))


@router.get("/kept")
def show(request: Request, caller: Me, ticket: str = "") -> Response:
    text = parcels.fetch(caller, ticket)
    return confirmation(request, KeptForm(**json.loads(text)) if text else None)


def confirmation(request: Request, form: KeptForm | None, status: int = 200) -> Response:
    return replies.page(request, "kept.html", status, form=form)
