"""Asks again and again, also while the node restarts."""

import math
import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from querybeat.client.errors import Refused, StillGoing, Unanswered
from querybeat.errors import Unavailable

T = TypeVar("T")

OUTAGE_SECONDS = 120  # Long enough for a node to be upgraded.

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0


def polled(ask: Callable[[], T], subject: str, timeout: float | None) -> Iterator[T]:
    """The first answer must come at once, so that a wrong address is not waited out."""
    deadline = math.inf if timeout is None else time.monotonic() + timeout
    yield ask()
    pause, answered_at = _SHORTEST_PAUSE, time.monotonic()
    while (left := deadline - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, _LONGEST_PAUSE)
        try:
            answer = ask()
        except (Unavailable, Unanswered, Refused) as error:
            is_outage = not isinstance(error, Refused) or error.status in (429, 503)
            if not is_outage or time.monotonic() - answered_at > OUTAGE_SECONDS:
                raise
        else:
            yield answer
            answered_at = time.monotonic()
    raise StillGoing(f"{subject} has not ended within {timeout} s. It was not cancelled.")
