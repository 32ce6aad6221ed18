"""Signing in and out."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from querybeat.doors.console import cookies, replies
from querybeat.doors.console.visitor import Form
from querybeat.errors import Unauthenticated
from querybeat.service.admin import sign_ins

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(
    request: Request, link: str = "", wanted: Annotated[str, Query(alias="next")] = "/"
) -> Response:
    if not link:
        return _form(request, wanted, None)
    try:
        return _enter(request, sign_ins.with_link(request.app.state.node, link), wanted)
    except Unauthenticated as error:
        return _form(request, wanted, str(error))


@router.post("/sign-in")
def sign_in(request: Request, form: Form) -> Response:
    wanted = form.get("next", "/")
    try:
        secret = sign_ins.with_token(request.app.state.node, form.get("token", ""))
    except Unauthenticated as error:
        return _form(request, wanted, str(error))
    return _enter(request, secret, wanted)


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    sign_ins.sign_out(request.app.state.node, cookies.secret(request))
    return replies.redirect(request, "/sign-in", "You are signed out.")


def _form(request: Request, wanted: str, error: str | None) -> Response:
    status = 401 if error else 200
    response = replies.page(request, "sign_in.html", status, wanted=wanted, error=error)
    cookies.keep_secret(request, response, cookies.secret(request))
    return response


def _enter(request: Request, secret: str, wanted: str) -> Response:
    sign_ins.sign_out(request.app.state.node, cookies.secret(request))
    response = replies.redirect(request, replies.own_path(wanted, "/"))
    cookies.keep_secret(request, response, secret)
    return response
