"""Sends a statement again when the cluster turned it away, which proves that none of it ran."""

import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from math import inf

from requests import Response

from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Busy, Cancelled, Unreachable
from querybeat.model.result import Result

_FIRST_PAUSE, _LONGEST_PAUSE = 0.1, 5.0
_SHORT_PATIENCE = 1.0
_LONGEST_RETRY_AFTER = 300.0


class Intermittent(Unreachable):
    """HTTP 502, 503 or 504, which Trino's protocol asks a client to try again."""

    def __init__(self, message: str, *, retry_seconds: float | None = None) -> None:
        super().__init__(message)
        self.retry_seconds = retry_seconds


def until_accepted(send: Callable[[], Result], execution: Execution, patience: float) -> Result:
    """A command that has not begun soon waits in our queue instead, where it holds no worker.

    Half way through a script, an outage is borne for `patience`, and a full queue until a cancel.
    """
    began, pause = time.monotonic(), _FIRST_PAUSE
    while True:
        try:
            return send()
        except (Busy, Intermittent) as refusal:
            seconds = max(refusal.retry_seconds or 0, pause)
            limit = inf if isinstance(refusal, Busy) else patience
            if time.monotonic() + seconds - began > (limit if execution.sent else _SHORT_PATIENCE):
                raise
            if pause == _FIRST_PAUSE:
                execution.log(f"Trying again: {refusal}")
        _wait(seconds, execution)
        pause = min(pause * 2, _LONGEST_PAUSE)
        execution.before_sending()


def _wait(seconds: float, execution: Execution) -> None:
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        time.sleep(_FIRST_PAUSE)
        if execution.cancelled:
            raise Cancelled("Cancelled while the cluster turned the statement away.")
        execution.check_lease()


def retry_after(response: Response) -> float | None:
    """The header holds seconds or a date."""
    asked = response.headers.get("Retry-After", "").strip()
    seconds = float(asked) if asked.isdecimal() else None
    with suppress(ValueError, TypeError):
        seconds = (parsedate_to_datetime(asked) - datetime.now(UTC)).total_seconds()
    return None if seconds is None else min(max(seconds, 0), _LONGEST_RETRY_AFTER)
