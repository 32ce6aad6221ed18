"""Approving a `querybeat login`."""

from fastapi import APIRouter, Request, Response

from querybeat.doors.console import notices, replies
from querybeat.doors.console.pages.sign_in import address_of_provider
from querybeat.doors.console.visitor import Form, Me
from querybeat.errors import Invalid
from querybeat.service.admin import logins

router = APIRouter()


@router.get("/login")
def login_page(request: Request, caller: Me) -> Response:
    """The code is never in the address, so that nobody approves one by following a link."""
    if logins.needs_provider(caller):
        return replies.redirect(request, address_of_provider(caller.node, "/login"))
    return replies.page(request, "login.html", code="", error=None)


@router.post("/login")
def approve_login(request: Request, caller: Me, form: Form) -> Response:
    code = form.get("code", "")
    try:
        logins.approve(caller, code)
    except Invalid as error:
        return replies.page(request, "login.html", 422, code=code, error=str(error))
    approved = notices.success("Approved. You can go back to your terminal.")
    return replies.redirect(request, "/", approved)
