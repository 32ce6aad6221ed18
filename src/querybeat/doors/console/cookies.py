"""What the browser keeps: the secret of its sign-in, sign-ins under way, and a note."""

import hmac
from datetime import timedelta
from urllib.parse import quote, unquote

from fastapi import Request, Response

from querybeat.access.handshake import Handshake
from querybeat.service.admin import sign_ins
from querybeat.service.node import Node

_SECRET = "querybeat"
_NOTE = "querybeat_note"
_HANDSHAKE = "querybeat_sign_in_"
_HANDSHAKE_LIFETIME = timedelta(minutes=10)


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


def keep_handshake(request: Request, response: Response, handshake: Handshake, wanted: str) -> None:
    """Named after its state, so that two tabs can sign in at once."""
    name, value = _handshake_name(handshake.derive("state")), f"{handshake.seed}.{wanted}"
    _set(request, response, name, quote(value, safe=""), _HANDSHAKE_LIFETIME, sign_ins.CALLBACK)


def handshake_of(request: Request, state: str) -> tuple[Handshake, str] | None:
    """With the page that was wanted. None unless this browser began it."""
    seed, _, wanted = unquote(request.cookies.get(_handshake_name(state), "")).partition(".")
    handshake = Handshake(seed)
    is_ours = seed and hmac.compare_digest(handshake.derive("state").encode(), state.encode())
    return (handshake, wanted) if is_ours else None


def drop_handshake(request: Request, response: Response, handshake: Handshake) -> None:
    name = _handshake_name(handshake.derive("state"))
    _set(request, response, name, "", timedelta(0), sign_ins.CALLBACK)


def _handshake_name(state: str) -> str:
    return _HANDSHAKE + state[:12]


def leave_note(request: Request, response: Response, packed: str) -> None:
    _set(request, response, _NOTE, packed, timedelta(minutes=1))


def note(request: Request) -> str:
    return request.cookies.get(_NOTE, "")


def drop_note(request: Request, response: Response) -> None:
    _set(request, response, _NOTE, "", timedelta(0))


def _set(
    request: Request, response: Response, name: str, value: str, age: timedelta, path: str = "/"
) -> None:
    node: Node = request.app.state.node
    response.set_cookie(
        name,
        value,
        max_age=int(age.total_seconds()),
        path=path,
        httponly=True,
        samesite="lax",  # Under "strict", a link in an alert would land on the sign-in page.
        secure=request.url.scheme == "https" or node.public_url.startswith("https:"),
    )
