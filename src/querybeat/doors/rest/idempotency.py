"""`Idempotency-Key`, for every request that changes something."""

import json
from contextlib import suppress
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from querybeat import limits
from querybeat.doors.keyed import OUTAGE_MIDWAY, WITHOUT_EFFECT, earlier_answer, finish_at_last
from querybeat.doors.replaying import replaying
from querybeat.doors.rest.common import PREFIX, TOKEN_HEADER, authenticate
from querybeat.doors.rest.errors import error_reply, fault_reply, refusal_reply
from querybeat.errors import QuerybeatError
from querybeat.service.request_keys import HEADER, Answer, KeyedRequest

_CHANGING = ("POST", "PUT", "DELETE")
_JSON = "application/json"
_PARAMETER = {
    "name": HEADER,
    "in": "header",
    "schema": {
        "type": "string",
        "minLength": 1,
        "maxLength": limits.NAME_CHARS,
        "description": "Sent again with this key within a day, the request acts only once.",
    },
}


def document(openapi: dict[str, Any]) -> None:
    """Add the header to each operation that takes it."""
    for operations in openapi["paths"].values():
        for method, operation in operations.items():
            if method.upper() in _CHANGING and _PARAMETER not in operation.get("parameters", ()):
                operation.setdefault("parameters", []).append(_PARAMETER)


class Idempotency:
    """Goes inside `Intake`, which has checked the body."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_change = scope.get("method") in _CHANGING and scope["path"].startswith(PREFIX)
        if not is_change or HEADER not in Headers(scope=scope):
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        body = await request.body()
        try:
            keyed = await run_in_threadpool(_keyed, request, body)
        except QuerybeatError as error:
            return await refusal_reply(error)(scope, receive, send)
        if reply := await _wait_for_turn(keyed, request):
            await reply(scope, receive, send)
            return await finish_at_last(keyed, None)
        return await self._act(keyed, scope, replaying(body, receive), send)

    async def _act(self, keyed: KeyedRequest, scope: Scope, receive: Receive, send: Send) -> None:
        """A JSON reply is held back until it is stored. A stream or a file passes through."""
        held: list[Message] = []
        passed: Answer | None = None

        async def hold(message: Message) -> None:
            nonlocal passed
            if "status" in message and Headers(scope=message).get("content-type") != _JSON:
                passed = Answer(message["status"], None)
            if passed:
                await send(message)
            else:
                held.append(message)

        try:
            with keyed.acting() as commits:
                await self._app(scope, receive, hold)
        except Exception:
            await finish_at_last(keyed, passed or _answer_of(fault_reply()))
            raise
        if passed:
            return await finish_at_last(keyed, passed)

        start, *parts = held
        body = b"".join(part["body"] for part in parts)
        reply = Response(body, start["status"], Headers(scope=start))
        if reply.status_code == 503 and commits.count:
            reply = error_reply(504, OUTAGE_MIDWAY)
        answer = None if reply.status_code in WITHOUT_EFFECT else _answer_of(reply)
        with suppress(QuerybeatError):  # The client is owed its answer even so.
            await run_in_threadpool(keyed.finish, answer)
        await reply(scope, receive, send)
        return await finish_at_last(keyed, answer)


def _keyed(request: Request, body: bytes) -> KeyedRequest:
    token = request.headers.get(TOKEN_HEADER, "")
    query = sorted(request.query_params.multi_items(), key=lambda item: item[0])
    content = [request.method, request.scope["path"], query, json.loads(body or "null")]
    canonical = json.dumps(content, sort_keys=True).encode()
    return KeyedRequest(authenticate(request, token), token, request.headers[HEADER], canonical)


async def _wait_for_turn(keyed: KeyedRequest, request: Request) -> Response | None:
    """None once the key is ours. Otherwise what to reply in place of acting."""
    try:
        first = await earlier_answer(keyed, request)
    except QuerybeatError as error:
        return refusal_reply(error)
    if first is None:
        return None
    return Response(first.body, first.status, {"Idempotent-Replayed": "true"}, _JSON)


def _answer_of(reply: Response) -> Answer:
    return Answer(reply.status_code, bytes(reply.body))
