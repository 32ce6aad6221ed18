"""Everything that a node serves over HTTP."""

from starlette.types import ASGIApp, Receive, Scope, Send

from querybeat.doors import metrics
from querybeat.doors.console.app import create_console
from querybeat.doors.rest.app import create_app
from querybeat.doors.rest.intake import Intake
from querybeat.service.node import Node

_FOR_PROGRAMS = {"api", "healthz", "metrics"}


class Web:
    """Two applications, so that programs get their errors as JSON and people as pages."""

    def __init__(self, node: Node) -> None:
        self.rest = create_app(node)
        self.rest.include_router(metrics.router)
        self.console = create_console(node)
        self.console.add_middleware(Intake)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        first_part = scope.get("path", "").removeprefix("/").partition("/")[0]
        app: ASGIApp = self.rest if first_part in _FOR_PROGRAMS else self.console
        await app(scope, receive, send)
