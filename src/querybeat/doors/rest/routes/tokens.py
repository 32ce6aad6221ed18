"""Tokens. The text of one is in the reply that creates it, and in no other."""

from fastapi import APIRouter

from querybeat.doors.rest.common import Body, Me, Paging, time_or_duration
from querybeat.doors.rest.shapes import Json, instant
from querybeat.model.user import Token
from querybeat.service.admin import tokens
from querybeat.service.caller import Caller

router = APIRouter(prefix="/tokens", tags=["tokens"])


class NewToken(Body):
    user: str | None = None
    label: str = ""
    expires: str | None = None


class Expiry(Body):
    expires: str


def _token_json(caller: Caller, token: Token) -> Json:
    return {
        "id": token.id,
        "user": token.user,
        "label": token.label,
        "state": token.state(caller.now()),
        "created_at": instant(token.created_at),
        "expires_at": instant(token.expires_at),
        "revoked_at": instant(token.revoked_at),
    }


@router.get("")
def list_tokens(
    caller: Me, paging: Paging, user: str | None = None, everyone: bool = False
) -> Json:
    """The caller's own, unless an admin asks for others."""
    page = paging.page_of(tokens.listed(caller, user, everyone=everyone))
    return {
        "tokens": [_token_json(caller, token) for token in page.items],
        "paging_info": page.paging_info,
    }


@router.post("")
def create_token(caller: Me, body: NewToken | None = None) -> Json:
    """`expires` is a time, or a duration such as "90 days"."""
    body = body or NewToken()
    expiry = None if body.expires is None else time_or_duration(body.expires, field="expires")
    new = tokens.create(caller, body.user, label=body.label, expiry=expiry)
    return _token_json(caller, new.token) | {"auth_token": new.text, "warnings": body.warnings()}


@router.put("/{token_id}")
def set_token_expiry(caller: Me, token_id: int, body: Expiry) -> Json:
    token = tokens.set_expiry(caller, token_id, time_or_duration(body.expires, field="expires"))
    return _token_json(caller, token) | {"warnings": body.warnings()}


@router.delete("/{token_id}")
def revoke_token(caller: Me, token_id: int) -> Json:
    return _token_json(caller, tokens.revoke(caller, token_id))
