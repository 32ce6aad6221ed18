"""Everything that a node serves over HTTP."""

from fastapi import FastAPI

from querybeat.doors import metrics
from querybeat.doors.rest.app import create_app
from querybeat.service.node import Node


def web_app(node: Node) -> FastAPI:
    app = create_app(node)
    app.include_router(metrics.router)
    return app
