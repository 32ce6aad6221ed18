"""What a page is given: who is signed in, and the form that they posted."""

import hmac
from typing import Annotated

from fastapi import Depends, Query, Request
from starlette.datastructures import QueryParams

from querybeat.doors.console import cookies
from querybeat.errors import Denied
from querybeat.limits import storable
from querybeat.service.admin import sign_ins
from querybeat.service.caller import Caller


def signed_in(request: Request) -> Caller:
    caller = sign_ins.caller_of(request.app.state.node, cookies.secret(request))
    request.state.caller = caller
    return caller


async def _posted(request: Request) -> QueryParams:
    """A browser sends each line break as CR LF, which is not what was typed."""
    pairs = QueryParams(await request.body()).multi_items()
    return QueryParams([(key, storable(text).replace("\r\n", "\n")) for key, text in pairs])


Me = Annotated[Caller, Depends(signed_in)]
Form = Annotated[QueryParams, Depends(_posted)]
PageNumber = Annotated[int, Query(ge=1, le=10**9)]


async def refuse_forgery(request: Request, form: Form) -> None:
    if request.method == "GET":
        return
    # Browsers say where a request began, which also stops a neighbour that can plant cookies.
    is_ours = request.headers.get("sec-fetch-site", "none") in ("same-origin", "none")
    given, expected = form.get("csrf", ""), cookies.csrf_token(request)
    if not (is_ours and hmac.compare_digest(given.encode(), expected.encode())):
        raise Denied(
            "This form is from an earlier sign-in or from another site, so nothing was changed. "
            "Go back, copy what you typed, and load the page again."
        )
