"""Everything that a node serves over HTTP."""

from fastapi import FastAPI

from querybeat.doors.rest.app import create_app
from querybeat.service.node import Node


def web_app(node: Node) -> FastAPI:
    return create_app(node)
