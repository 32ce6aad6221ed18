"""Signing in and out."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from querybeat.access.handshake import Handshake
from querybeat.doors.console import cookies, notices, replies
from querybeat.doors.console.visitor import Form
from querybeat.errors import Unauthenticated, Unavailable
from querybeat.service.admin import sign_ins
from querybeat.service.node import Node

router = APIRouter()

Wanted = Annotated[str, Query(alias="next")]


@router.get("/sign-in")
def sign_in_page(request: Request, link: str = "", wanted: Wanted = "/") -> Response:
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


def address_of_provider(node: Node, wanted: str) -> str:
    """Under the public name, where the provider will send the browser and its cookie back."""
    return replies.link(f"{node.public_url}/sign-in/provider", next=wanted)


@router.get("/sign-in/provider")
def go_to_provider(request: Request, wanted: Wanted = "/") -> Response:
    node: Node = request.app.state.node
    handshake = Handshake(sign_ins.new_secret())
    try:
        address = sign_ins.provider_of(node.config, node.public_url).address_of_sign_in(handshake)
    except (Unauthenticated, Unavailable) as error:
        return _form(request, wanted, None, str(error))
    response = replies.redirect(request, address)
    cookies.keep_handshake(request, response, handshake, replies.own_path(wanted, "/"))
    return response


@router.get(sign_ins.CALLBACK)
def return_from_provider(
    request: Request, state: str = "", code: str = "", error: str = ""
) -> Response:
    begun = cookies.handshake_of(request, state)
    if begun is None:
        problem = "This sign-in did not begin in this browser, or took too long. Try again."
        return _form(request, "/", None, problem)
    handshake, wanted = begun
    try:
        if not code:
            raise Unauthenticated(f"The provider did not sign you in: {error[:100] or 'no code'}.")
        secret = sign_ins.with_provider(request.app.state.node, code, handshake)
        response = _enter(request, secret, wanted)
    except (Unauthenticated, Unavailable) as refusal:
        response = _form(request, wanted, None, str(refusal))
    cookies.drop_handshake(request, response, handshake)
    return response


@router.post("/sign-out")
def sign_out(request: Request) -> Response:
    sign_ins.sign_out(request.app.state.node, cookies.secret(request))
    response = replies.redirect(request, "/sign-in", notices.success("You are signed out."))
    cookies.drop_sign_in(request, response)
    response.headers["Clear-Site-Data"] = '"cache"'  # Browsers heed it over TLS and on loopback.
    return response


def _form(request: Request, wanted: str, error: str | None, provider_error: str = "") -> Response:
    node: Node = request.app.state.node
    return replies.page(
        request,
        "sign_in.html",
        401 if error or provider_error else 200,
        wanted=wanted,
        error=error,
        provider_label=node.config.sign_in and node.config.sign_in.label,
        provider_address=address_of_provider(node, wanted),
        provider_error=provider_error,
    )


def _enter(request: Request, secret: str, wanted: str) -> Response:
    node: Node = request.app.state.node
    sign_ins.sign_out(node, cookies.secret(request))
    response = replies.redirect(request, replies.own_path(wanted, "/"))
    cookies.keep_sign_in(request, response, secret, sign_ins.caller_of(node, secret).principal.name)
    return response
