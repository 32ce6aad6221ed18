"""What a page is given: who is signed in, and the form that they posted."""

import hmac
from typing import Annotated

from fastapi import Depends, Query, Request
from starlette.datastructures import QueryParams

from querybeat.doors.console import cookies
from querybeat.errors import Denied
from querybeat.limits import storable
from querybeat.service.admin import form_tokens, sign_ins
from querybeat.service.caller import Caller

_GUARD_FIELDS = ("csrf", "once", "pressed", "pressed_on", "pressed_with")


class Forged(Denied):
    """No page of ours gave the form to this browser."""


class FromAnotherBrowser(Denied):
    """The form is this user's own, but its page is older than the browser's cookies."""


def identify(request: Request) -> Caller:
    if not hasattr(request.state, "caller"):
        request.state.caller = sign_ins.caller_of(request.app.state.node, cookies.secret(request))
    caller: Caller = request.state.caller
    return caller


def signed_in(request: Request) -> Caller:
    """A form acts only for the user and the browser that it was given to."""
    caller = identify(request)
    if request.method == "GET":
        return caller
    sender = request.state.sender
    if sender is None or sender.user_name != caller.principal.name:
        raise Denied(
            f"This form was not opened as {caller.principal.name}, who is signed in now, so "
            "nothing was changed. Load its page again."
        )
    if sender.browser != cookies.browser(request):
        raise FromAnotherBrowser("This form is from an earlier sign-in. Load its page again.")
    return caller


def form_token(request: Request) -> str:
    """Only a page of ours can know it."""
    caller, browser = getattr(request.state, "caller", None), cookies.browser(request)
    return form_tokens.make(caller, browser) if caller else browser


async def whole_form(request: Request) -> QueryParams:
    """A browser sends each line break as CR LF, which is not what was typed."""
    pairs = QueryParams(await request.body()).multi_items()
    return QueryParams([(key, storable(text).replace("\r\n", "\n")) for key, text in pairs])


_WholeForm = Annotated[QueryParams, Depends(whole_form)]


def without_guard(form: _WholeForm) -> QueryParams:
    return QueryParams(
        [(key, text) for key, text in form.multi_items() if key not in _GUARD_FIELDS]
    )


def refuse_forgery(request: Request, form: _WholeForm) -> None:
    """Notes who was given the form: no one, if it is the one for signing in."""
    if request.method == "GET" or hasattr(request.state, "sender"):
        return
    # Browsers say where a request began, which also stops a neighbour that can plant cookies.
    is_ours = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    token = form.get("csrf", "")
    sender = form_tokens.sender_of(request.app.state.node, token) if is_ours else None
    browser = sender.browser if sender else token
    is_this_browser = hmac.compare_digest(browser.encode(), cookies.browser(request).encode())
    # `signed_in` checks the browser of any other form, and offers to send it anew.
    is_checked_later = sender and request.url.path not in ("/sign-in", "/sign-out")
    request.state.form = form
    if not (is_ours and (is_this_browser or is_checked_later)):
        raise Forged(
            "This form is from another site, or the browser's cookies were cleared or are blocked, "
            "so nothing was changed. Go back, copy what you typed, and load the page again."
        )
    request.state.sender = sender


Me = Annotated[Caller, Depends(signed_in)]
Form = Annotated[QueryParams, Depends(without_guard)]
PageNumber = Annotated[int, Query(ge=1, le=10**9)]
