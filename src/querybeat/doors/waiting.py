"""Waits for a user's SQL on behalf of an HTTP client, and stops it if the client leaves."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.requests import Request

from querybeat.engines.execution import Execution

T = TypeVar("T")

_LOOK_EVERY_SECONDS = 0.25
# Apart from the web server's own threads, so that slow queries hold up no other request.
_THREADS = ThreadPoolExecutor(64, thread_name_prefix="query")


async def while_connected(request: Request, work: Callable[[Execution], T]) -> T:
    execution = Execution()
    loop = asyncio.get_running_loop()
    answer = loop.run_in_executor(_THREADS, work, execution)
    try:
        while not answer.done():
            await asyncio.wait([answer], timeout=_LOOK_EVERY_SECONDS)
            if not answer.done() and await request.is_disconnected():
                await loop.run_in_executor(None, execution.cancel)
    except asyncio.CancelledError:  # The node is stopping.
        execution.cancel()
        raise
    return answer.result()
