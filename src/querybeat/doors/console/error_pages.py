"""What a browser is shown when a request is refused or breaks."""

from collections.abc import Callable
from contextlib import suppress

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from querybeat.doors.console import notices, replies, visitor
from querybeat.doors.console.pages import kept
from querybeat.doors.refusals import explain, status_of
from querybeat.errors import QuerybeatError, Unauthenticated

_TITLES = {403: "Not allowed", 404: "Not found", 500: "Something broke", 503: "Try again shortly"}


def page(request: Request, status: int, message: str) -> Response:
    if status != 503:  # Asking a metastore that is away would only double the wait.
        with suppress(QuerybeatError):
            visitor.identify(request)  # For the navigation.
    title = _TITLES.get(status, "That did not work")
    return replies.page(request, "error.html", status, title=title, message=message)


def refused(request: Request, error: QuerybeatError) -> Response:
    return page(request, status_of(error), str(error))


def faulted(request: Request, error: Exception) -> Response:
    return page(request, 500, "Querybeat met a fault of its own. The node's log has the trace.")


def _to_sign_in(request: Request, error: Unauthenticated) -> Response:
    if replies.is_fragment(request):
        return page(request, 401, str(error))
    if request.method == "GET":
        here = f"{request.url.path}?{request.url.query}".rstrip("?")
        return replies.redirect(request, replies.link("/sign-in", next=here != "/" and here))
    try:
        address = kept.keep(request)
    except QuerybeatError as refusal:
        return refused(request, refusal)
    ended = "Your sign-in had ended, so nothing was done."
    if address:
        ended += " What you sent is kept: sign in again to confirm it."
    return replies.redirect(request, replies.link("/sign-in", next=address), notices.warning(ended))


def _forged(request: Request, error: visitor.Forged) -> Response:
    """Of two tabs that open at once in a new browser, only one has its cookie kept."""
    if request.url.path != "/sign-in":
        return refused(request, error)
    again = notices.warning("That form was out of date, or cookies are blocked. Sign in again.")
    wanted = replies.own_path(request.state.form.get("next"), "/")
    return replies.redirect(request, replies.link("/sign-in", next=wanted), again)


def _from_elsewhere(request: Request, error: visitor.FromAnotherBrowser) -> Response:
    return kept.confirmation(request, kept.KeptForm.sent_by(request), 403)


def _malformed(request: Request, error: RequestValidationError) -> Response:
    return page(request, 422, f"This address cannot be read. {explain(error.errors()[0])}")


def _unrouted(request: Request, error: HTTPException) -> Response:
    return page(request, error.status_code, "There is no page at this address.")


HANDLERS: dict[type[Exception], Callable[..., Response]] = {
    Unauthenticated: _to_sign_in,
    visitor.Forged: _forged,
    visitor.FromAnotherBrowser: _from_elsewhere,
    QuerybeatError: refused,
    RequestValidationError: _malformed,
    HTTPException: _unrouted,
    Exception: faulted,
}
