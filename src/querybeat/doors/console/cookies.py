"""What the browser keeps: the secret of its sign-in, and a note for the next page."""

import hmac
from datetime import timedelta
from urllib.parse import quote, unquote

from fastapi import Request, Response

from querybeat.service.admin import sign_ins
from querybeat.service.node import Node

_SECRET = "querybeat"
_NOTE = "querybeat_note"
_NOTE_BYTES = 1200  # Quoted, it still fits a cookie.


def secret(request: Request) -> str:
    """A visitor who is not signed in has one too, which guards the sign-in form."""
    if not hasattr(request.state, "secret"):
        request.state.secret = request.cookies.get(_SECRET) or sign_ins.new_secret()
    kept: str = request.state.secret
    return kept


def keep_secret(request: Request, response: Response, value: str) -> None:
    _set(request, response, _SECRET, value, sign_ins.LIFETIME)


def csrf_token(request: Request) -> str:
    """Only a page of ours can know it, and it gives away nothing of the secret."""
    return hmac.new(secret(request).encode(), b"form", "sha256").hexdigest()


def leave_note(request: Request, response: Response, lines: list[str]) -> None:
    text = "\n".join(lines).encode()[:_NOTE_BYTES]
    _set(request, response, _NOTE, quote(text, safe=""), timedelta(minutes=1))


def note(request: Request) -> list[str]:
    return unquote(request.cookies.get(_NOTE, ""), errors="ignore").splitlines()


def drop_note(request: Request, response: Response) -> None:
    _set(request, response, _NOTE, "", timedelta(0))


def _set(request: Request, response: Response, name: str, value: str, age: timedelta) -> None:
    node: Node = request.app.state.node
    response.set_cookie(
        name,
        value,
        max_age=int(age.total_seconds()),
        httponly=True,
        samesite="lax",  # Under "strict", a link in an alert would land on the sign-in page.
        secure=request.url.scheme == "https" or node.public_url.startswith("https:"),
    )
