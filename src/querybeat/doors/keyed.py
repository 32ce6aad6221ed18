"""The waiting that a request under a key does, through REST and the console alike."""

import asyncio

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from querybeat.errors import Conflict, QuerybeatError
from querybeat.service.request_keys import Answer, KeyedRequest

WITHOUT_EFFECT = (429, 503)
OUTAGE_MIDWAY = (
    "The metastore went away after some or all of this request was saved. "
    "Check what took effect before you send it anew."
)

_PAUSE_SECONDS = 0.2


async def earlier_answer(keyed: KeyedRequest, request: Request) -> Answer | None:
    """None once the key is ours. Waits while an earlier request holds it."""
    while not await run_in_threadpool(keyed.claim):
        if first := await run_in_threadpool(keyed.first_answer):
            return first
        if await request.is_disconnected():
            raise Conflict("The first request under this key is still under way.")
        await asyncio.sleep(_PAUSE_SECONDS)
    return None


async def finish_at_last(keyed: KeyedRequest, answer: Answer | None) -> None:
    """Outlasts an outage of the metastore, since repeats wait for as long as this node lives."""
    while keyed.may_hold_key:
        try:
            await run_in_threadpool(keyed.finish, answer)
        except QuerybeatError:
            await asyncio.sleep(_PAUSE_SECONDS)
