"""A form that is sent twice acts once, on any node, and the repeat gets the first answer.

Two requests are the same if they have the same key, from `ui.guard()`, and the same content. So a
form that was changed acts anew, and `acting.js` renews the keys whenever a page is shown.
"""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from datetime import datetime

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, QueryParams
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from querybeat.doors.console import cookies, error_pages, notices, replies, visitor, wording
from querybeat.doors.console.notices import Kind, Notice
from querybeat.doors.keyed import OUTAGE_MIDWAY, WITHOUT_EFFECT, earlier_answer, finish_at_last
from querybeat.doors.replaying import replaying
from querybeat.errors import Denied, QuerybeatError, Unauthenticated
from querybeat.service.request_keys import HEADER, Answer, KeyedRequest


@dataclass(frozen=True, slots=True)
class _Reply:
    """A page or a redirect, as it is kept for a repeat."""

    status: int
    headers: list[tuple[str, str]]
    html: str
    told: list[Notice]
    at: datetime

    @classmethod
    def of(cls, request: Request, response: Response) -> "_Reply":
        headers = [
            (name, text)
            for name, text in response.headers.items()
            if name != "content-length" and not cookies.sets_note(request, text)
        ]
        html, told = bytes(response.body).decode(), notices.left_by(request)
        return cls(response.status_code, headers, html, told, request.state.caller.now())

    @classmethod
    def read(cls, answer: Answer) -> "_Reply":
        kept = json.loads(answer.body or b"")
        told = [Notice(Kind(each["kind"]), each["text"]) for each in kept["told"]]
        return replace(cls(**kept), told=told, at=datetime.fromisoformat(kept["at"]))

    def as_answer(self) -> Answer:
        return Answer(self.status, json.dumps(asdict(self), default=str).encode())

    def again(self, request: Request) -> Response:
        repeated = notices.warning(
            "This form was sent twice, and nothing was repeated. "
            f"You see the answer that it got {wording.ago(self.at, request.state.caller.now())}."
        )
        response = Response(replies.with_notice(self.html, repeated), self.status)
        for name, text in self.headers:
            response.headers.append(name, text)
        if "location" in response.headers:
            notices.leave(request, response, [*self.told, repeated])
        return response


class ActOnce:
    """Goes inside `Intake`, which has bounded the body."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        body = await request.body()
        form = await visitor.whole_form(request)
        key = _key_of(request, form)
        try:
            keyed = await run_in_threadpool(_keyed, request, form, key) if key else None
        except QuerybeatError as error:
            return await (await _refusal(request, error))(scope, receive, send)
        receive = replaying(body, receive)
        if keyed is None:
            return await self._app(scope, receive, send)
        if reply := await _in_place_of_acting(keyed, request):
            await reply(scope, receive, send)
            return await finish_at_last(keyed, None)
        return await self._act(keyed, request, receive, send)

    async def _act(
        self, keyed: KeyedRequest, request: Request, receive: Receive, send: Send
    ) -> None:
        """A page is held back until it is stored. A file passes, and may be asked for again."""
        held: list[Message] = []
        is_file = False

        async def hold(message: Message) -> None:
            nonlocal is_file
            is_file = is_file or ("status" in message and _is_file(Headers(scope=message)))
            if is_file:
                await send(message)
            else:
                held.append(message)

        try:
            with keyed.acting() as commits:
                await self._app(request.scope, receive, hold)
        except Exception as error:
            fault = await run_in_threadpool(error_pages.faulted, request, error)
            await finish_at_last(keyed, _Reply.of(request, fault).as_answer())
            raise
        if is_file:
            return await finish_at_last(keyed, None)

        start, *parts = held
        reply = Response(b"".join(part["body"] for part in parts), start["status"])
        reply.raw_headers[:] = start["headers"]
        if reply.status_code == 503 and commits.count:
            reply = await run_in_threadpool(error_pages.page, request, 504, OUTAGE_MIDWAY)
        had_effect = reply.status_code not in WITHOUT_EFFECT
        answer = _Reply.of(request, reply).as_answer() if had_effect else None
        with suppress(QuerybeatError):  # The user is owed the answer even so.
            await run_in_threadpool(keyed.finish, answer)
        await reply(request.scope, receive, send)
        return await finish_at_last(keyed, answer)


def _key_of(request: Request, form: QueryParams) -> str:
    """Empty if there is none. A preview posts the form's key too, so a script's is in a header."""
    given = request.headers.get(HEADER) if replies.is_fragment(request) else form.get("once")
    if not given:
        return ""
    fields = visitor.without_guard(form).multi_items()
    content = json.dumps([given, request.url.path, request.url.query, fields])
    return hashlib.sha256(content.encode()).hexdigest()


def _keyed(request: Request, form: QueryParams, key: str) -> KeyedRequest | None:
    """None if the form will be turned away before it acts, which must not use up its key."""
    try:
        visitor.refuse_forgery(request, form)
        caller = visitor.signed_in(request)
    except (Denied, Unauthenticated):
        return None
    return KeyedRequest(caller, cookies.secret(request), key, b"")


async def _in_place_of_acting(keyed: KeyedRequest, request: Request) -> Response | None:
    try:
        first = await earlier_answer(keyed, request)
    except QuerybeatError as error:
        return await _refusal(request, error)
    return await run_in_threadpool(_Reply.read(first).again, request) if first else None


def _is_file(headers: Headers) -> bool:
    kind = headers.get("content-type", "text/html")
    return not kind.startswith(("text/html", "application/json"))


async def _refusal(request: Request, error: QuerybeatError) -> Response:
    return await run_in_threadpool(error_pages.refused, request, error)
