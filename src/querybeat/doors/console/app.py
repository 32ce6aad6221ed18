"""Puts the console together: its pages, its files, its headers and its error pages."""

from collections.abc import AsyncIterator, Awaitable, Callable
from urllib.parse import urlencode

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import RedirectResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from querybeat.doors.console import replies
from querybeat.doors.console.pages import (
    backfills,
    confirmations,
    editor,
    login,
    overview,
    run_list,
    runs,
    schedule,
    schedules,
    sign_in,
    statements,
    versions,
    worksheet,
)
from querybeat.doors.console.visitor import Me, refuse_forgery
from querybeat.doors.refusals import explain, status_of
from querybeat.doors.turns import turn_of
from querybeat.errors import QuerybeatError, Unauthenticated
from querybeat.service.diagnosis.load import Meter
from querybeat.service.node import Node

_TITLES = {403: "Not allowed", 404: "Not found", 500: "Something broke", 503: "Try again shortly"}


def create_console(node: Node) -> FastAPI:
    app = FastAPI(openapi_url=None, dependencies=[Depends(refuse_forgery)])
    app.state.node = node
    app.state.meter = Meter()
    app.mount("/static", StaticFiles(directory=replies.STATIC))
    app.include_router(sign_in.router)
    # The editor's /schedules/new must come before a schedule's own /schedules/{reference}.
    pages = (
        overview,
        schedules,
        editor,
        schedule,
        versions,
        confirmations,
        backfills,
        run_list,
        runs,
        worksheet,
        statements,
        login,
    )
    for page in pages:
        app.include_router(page.router, dependencies=[Depends(_in_turn)])

    handlers: dict[type[Exception], Callable[..., Awaitable[Response]]] = {
        Unauthenticated: _to_sign_in,
        QuerybeatError: _refused,
        RequestValidationError: _malformed,
        HTTPException: _unrouted,
        Exception: _faulted,
    }
    for kind, handler in handlers.items():
        app.add_exception_handler(kind, handler)
    return app


async def _in_turn(request: Request, caller: Me) -> AsyncIterator[None]:
    async with turn_of(caller, request):
        yield


def _error_page(request: Request, status: int, message: str) -> Response:
    title = _TITLES.get(status, "That did not work")
    return replies.page(request, "error.html", status, title=title, message=message)


async def _to_sign_in(request: Request, error: Unauthenticated) -> Response:
    if replies.is_fragment(request):
        return _error_page(request, 401, str(error))
    here = f"{request.url.path}?{request.url.query}".rstrip("?")
    query = f"?{urlencode({'next': here})}" if request.method == "GET" and here != "/" else ""
    return RedirectResponse(f"/sign-in{query}", 303)


async def _refused(request: Request, error: QuerybeatError) -> Response:
    return _error_page(request, status_of(error), str(error))


async def _malformed(request: Request, error: RequestValidationError) -> Response:
    return _error_page(request, 422, f"This address cannot be read. {explain(error.errors()[0])}")


async def _unrouted(request: Request, error: HTTPException) -> Response:
    return _error_page(request, error.status_code, "There is no page at this address.")


async def _faulted(request: Request, error: Exception) -> Response:
    message = "Querybeat met a fault of its own. The node's log has the trace."
    return _error_page(request, 500, message)
