"""What happens to every request before its route: size, JSON, and text that cannot be stored."""

import json
import math
import re
from typing import NoReturn
from urllib.parse import unquote

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Receive, Scope, Send

from querybeat import limits
from querybeat.doors.replaying import replaying
from querybeat.doors.rest.common import PREFIX
from querybeat.doors.rest.errors import error_reply

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_TOO_DEEP = f"The JSON is nested too deeply. The limit is {limits.NESTING} levels."


class _Refused(Exception):
    def __init__(self, status: int, message: str) -> None:
        self.reply = error_reply(status, message)


class Intake:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            _check_text(scope["path"] + unquote(scope["query_string"]), "The URL")
            body = await _read(Request(scope, receive))
            if scope["path"].startswith(PREFIX):
                _check_json(body)
                scope["path"] = scope["path"].rstrip("/")
                # curl calls any body a form unless it is told otherwise.
                MutableHeaders(scope=scope)["content-type"] = "application/json"
        except _Refused as refused:
            return await refused.reply(scope, receive, send)
        except ClientDisconnect:
            return None
        return await self._app(scope, replaying(body, receive), send)


async def _read(request: Request) -> bytes:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limits.BODY_BYTES:
            message = f"The body is too large. The limit is {limits.BODY_BYTES:,} bytes."
            raise _Refused(413, message)
    return bytes(body) if body.strip() else b""


def _check_json(body: bytes) -> None:
    if not body:
        return
    try:
        value = json.loads(body, parse_constant=_refuse_constant)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno} (character {error.pos})"
        raise _Refused(400, f"The body is not valid JSON at {place}: {error.msg}.") from None
    except RecursionError:
        raise _Refused(422, _TOO_DEEP) from None
    except ValueError as error:
        raise _Refused(400, f"The body is not valid JSON in UTF-8: {error}") from None
    _check_value(value, "The body", 0)


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a number that JSON has.")


def _check_value(value: object, name: str, depth: int) -> None:
    if depth > limits.NESTING:
        raise _Refused(422, _TOO_DEEP)
    match value:
        case str():
            _check_text(value, name)
        case float() if math.isinf(value):
            raise _Refused(422, f"{name} holds a number that is too large.")
        case list():
            for item in value:
                _check_value(item, name, depth + 1)
        case dict():
            for key, item in value.items():
                _check_text(key, "A key")
                _check_value(item, key[:100], depth + 1)


def _check_text(text: str, name: str) -> None:
    if bad := _UNSTORABLE.search(text):
        raise _Refused(422, f"{name} holds the character U+{ord(bad[0]):04X}. Remove it.")
