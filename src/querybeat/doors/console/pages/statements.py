"""The SQL that users are waiting for."""

from fastapi import APIRouter, Request, Response

from querybeat.doors.console import notices, replies
from querybeat.doors.console.visitor import Me
from querybeat.errors import NotFound
from querybeat.service.statements import statements

router = APIRouter(prefix="/statements")


@router.get("")
def listing(request: Request, caller: Me) -> Response:
    return replies.page(request, "statements.html", statements=statements.live(caller))


@router.post("/{statement_id}/cancel")
def cancel(request: Request, caller: Me, statement_id: str) -> Response:
    try:
        cancelled = statements.cancel(caller, statement_id)
        told = notices.success(f"Statement {cancelled.id} is being stopped.")
    except NotFound:
        told = notices.refusal("That statement had already ended, so nothing was cancelled.")
    return replies.redirect(request, "/statements", told)
