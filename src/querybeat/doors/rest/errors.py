"""Every refusal as Qubole's error reply."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from querybeat.errors import (
    Conflict,
    Denied,
    Invalid,
    NotFound,
    QuerybeatError,
    Unauthenticated,
    Unavailable,
)
from querybeat.metastore.schema import storable
from querybeat.metastore.store import CommitInDoubt

# Clients repeat any request on a 503, so it is only for what had no effect.
_STATUSES = (
    (Unauthenticated, 401),
    (Denied, 403),
    (NotFound, 404),
    (Conflict, 409),
    (Unavailable, 503),
    (CommitInDoubt, 504),
)


def status_of(error: QuerybeatError) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 422)


def error_reply(
    status: int, message: str, *, field: str | None = None, beside: Mapping[str, Any] | None = None
) -> JSONResponse:
    error = {"error_code": status, "error_message": storable(message)}
    if field:
        error["field"] = field
    return JSONResponse({"error": error, **(beside or {})}, status)


def explain(problem: Mapping[str, Any]) -> Invalid:
    """One of Pydantic's errors, by the field's own name."""
    path = [str(part)[:100] for part in problem["loc"]]
    if path[:1] in (["body"], ["query"], ["path"]):
        path = path[1:]
    field = ".".join(path)
    if not field:
        return Invalid("The body must be a JSON object.")
    if problem["type"] == "missing":
        return Invalid(f"{field} is missing. Add it.", field=field)
    message = problem["msg"].removeprefix("Value error, ").rstrip(".")
    return Invalid(f"{field}: {message}.", field=field)


def install(app: FastAPI) -> None:
    @app.exception_handler(QuerybeatError)
    async def refused(request: Request, error: QuerybeatError) -> JSONResponse:
        field = error.field if isinstance(error, Invalid) else None
        return error_reply(status_of(error), str(error), field=field)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> JSONResponse:
        return await refused(request, explain(error.errors()[0]))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> JSONResponse:
        message = error.detail
        if error.status_code in (404, 405):
            message = f"There is no {request.method} {request.url.path[:200]}. See /api/docs."
        reply = error_reply(error.status_code, message)
        reply.headers.update(error.headers or {})
        return reply

    @app.exception_handler(Exception)
    async def faulted(request: Request, error: Exception) -> JSONResponse:
        return error_reply(500, "Querybeat met a fault of its own. The node's log has the trace.")
