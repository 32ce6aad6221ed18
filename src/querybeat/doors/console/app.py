"""Puts the console together: its pages, its files, its guards and its error pages."""

from collections.abc import AsyncIterator

from fastapi import Depends, FastAPI, Request
from fastapi.staticfiles import StaticFiles

from querybeat.doors.console import error_pages, replies
from querybeat.doors.console.once import ActOnce
from querybeat.doors.console.pages import (
    backfills,
    confirmations,
    editor,
    graph,
    kept,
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
from querybeat.doors.turns import turn_of
from querybeat.service.diagnosis.load import Meter
from querybeat.service.node import Node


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
        graph,
        worksheet,
        statements,
        login,
        kept,
    )
    for page in pages:
        app.include_router(page.router, dependencies=[Depends(_in_turn)])

    for kind, handler in error_pages.HANDLERS.items():
        app.add_exception_handler(kind, handler)
    app.add_middleware(ActOnce)
    return app


async def _in_turn(request: Request, caller: Me) -> AsyncIterator[None]:
    async with turn_of(caller, request):
        yield
