"""What the browser keeps: its own name, its sign-in, sign-ins under way, a note and receipts."""

import hashlib
import hmac
from datetime import timedelta
from urllib.parse import quote, unquote

from fastapi import Request, Response

from querybeat.access.handshake import Handshake
from querybeat.service.admin import sign_ins
from querybeat.service.node import Node

_SECRET = "secret"
_BROWSER = "browser"
_USER = "user"
_NOTE = "note"
_RECEIPTS = "receipts"
_HANDSHAKE = "sign_in_"
_HANDSHAKE_LIFETIME = timedelta(minutes=10)
_BROWSER_LIFETIME = timedelta(days=400)  # The most that browsers allow.


def secret(request: Request) -> str:
    return _get(request, _SECRET)


def keep_sign_in(request: Request, response: Response, secret: str, user_name: str) -> None:
    _set(request, response, _SECRET, secret, sign_ins.LIFETIME)
    _set(request, response, _USER, _digest(user_name), sign_ins.LIFETIME, for_scripts=True)


def drop_sign_in(request: Request, response: Response) -> None:
    for name in (_SECRET, _USER):
        _set(request, response, name, "", timedelta(0))


def user_cookie(request: Request, user_name: str) -> str:
    """As `returning.js` finds it for as long as this user is the one who is signed in."""
    return f"{_full_name(request, _USER)}={_digest(user_name)}"


def browser(request: Request) -> str:
    """Names this browser, across its tabs and sign-ins, without giving away its cookie."""
    if not hasattr(request.state, "browser"):
        request.state.browser = _get(request, _BROWSER) or sign_ins.new_secret()
    return _digest(request.state.browser)


def keep_browser(request: Request, response: Response) -> None:
    """After `browser`, which names one that is new."""
    if not _get(request, _BROWSER):
        _set(request, response, _BROWSER, request.state.browser, _BROWSER_LIFETIME)


def keep_handshake(request: Request, response: Response, handshake: Handshake, wanted: str) -> None:
    """Named after its state, so that two tabs can sign in at once."""
    name, value = _handshake_name(handshake.derive("state")), f"{handshake.seed}.{wanted}"
    _set(request, response, name, quote(value, safe=""), _HANDSHAKE_LIFETIME, sign_ins.CALLBACK)


def handshake_of(request: Request, state: str) -> tuple[Handshake, str] | None:
    """With the page that was wanted. None unless this browser began it."""
    seed, _, wanted = unquote(_get(request, _handshake_name(state))).partition(".")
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
    return _get(request, _NOTE)


def sets_note(request: Request, header: str) -> bool:
    return header.startswith(f"{_full_name(request, _NOTE)}=")


def drop_note(request: Request, response: Response) -> None:
    _set(request, response, _NOTE, "", timedelta(0))


def keep_receipts(request: Request, response: Response, text: str) -> None:
    """Of what forms have saved. They come back only with posts to the same address."""
    _set(request, response, _RECEIPTS, quote(text, safe=""), timedelta(days=1), request.url.path)


def receipts(request: Request) -> str:
    return unquote(_get(request, _RECEIPTS))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _full_name(request: Request, name: str) -> str:
    """Browsers keep cookies by host and not by port, so each metastore has names of its own."""
    return f"querybeat_{request.app.state.node.store_identity}_{name}"


def _get(request: Request, name: str) -> str:
    return request.cookies.get(_full_name(request, name), "")


def _set(
    request: Request,
    response: Response,
    name: str,
    value: str,
    age: timedelta,
    path: str = "/",
    *,
    for_scripts: bool = False,
) -> None:
    node: Node = request.app.state.node
    response.set_cookie(
        _full_name(request, name),
        value,
        max_age=int(age.total_seconds()),
        path=path,
        httponly=not for_scripts,
        samesite="lax",  # Under "strict", a link in an alert would land on the sign-in page.
        secure=request.url.scheme == "https" or node.public_url.startswith("https:"),
    )
