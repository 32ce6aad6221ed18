"""Puts the REST routes together."""

import importlib
import pkgutil
from importlib.metadata import version

from fastapi import Depends, FastAPI, Request

from querybeat.doors.rest import errors, routes
from querybeat.doors.rest.common import PREFIX, authenticate
from querybeat.doors.rest.intake import Intake
from querybeat.service.node import Node


def create_app(node: Node) -> FastAPI:
    app = FastAPI(
        title="Querybeat",
        version=version("querybeat"),
        openapi_url="/api/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    app.state.node = node
    app.add_middleware(Intake)
    errors.install(app)
    app.add_api_route("/healthz", _health, tags=["operations"])
    for module in pkgutil.iter_modules(routes.__path__):
        router = importlib.import_module(f"{routes.__name__}.{module.name}").router
        app.include_router(router, prefix=PREFIX, dependencies=[Depends(authenticate)])
    return app


def _health(request: Request) -> dict[str, str]:
    """200 while the node can reach its metastore, else 503. It needs no token."""
    node: Node = request.app.state.node
    node.store.ping()
    return {"status": "ready"}
