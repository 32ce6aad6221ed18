"""A form that was sent after its sign-in ended, kept for the same user to confirm."""

import json
from dataclasses import asdict, dataclass
from urllib.parse import parse_qsl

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
    # What the user saw, as `acting.js` describes it. All three are empty without scripts.
    button: str
    title: str
    labels: str  # A query string, by a field's name or by a tick box's `name=value`.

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
            labels=form.get("pressed_with", ""),
        )

    @property
    def filled_in(self) -> list[tuple[str, str]]:
        """Labels and values. A hidden field has no label, and means nothing to the user."""
        given = [(name, value) for name, value in self.fields if value]
        if not self.button:
            return [(name.replace("_", " "), value) for name, value in given]
        labels = dict(parse_qsl(self.labels))
        return [(labels[name], value) for name, value in given if name in labels]

    @property
    def ticked(self) -> list[str]:
        labels = dict(parse_qsl(self.labels))
        boxes = (f"{name}={value}" for name, value in self.fields)
        return [labels[box] for box in boxes if box in labels]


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
