"""What a call can raise, beside `Unavailable` when no node answers."""

from typing import Any

from querybeat.errors import QuerybeatError


class Refused(QuerybeatError):
    """The node answered with an error. `reply` is all of its answer."""

    def __init__(self, status: int, reply: dict[str, Any]) -> None:
        super().__init__(reply["error"]["error_message"])
        self.status = status
        self.field: str | None = reply["error"].get("field")
        self.reply = reply


class Unanswered(QuerybeatError):
    """The request was sent and no answer came, so it may have taken effect."""


class BrokenOff(Unanswered):
    def __init__(self, cause: str) -> None:
        super().__init__(f"The answer broke off, so what came of it is incomplete: {cause}")


class ResultCut(QuerybeatError):
    """The statement succeeded, and its answer lacks rows."""


class Unsuccessful(QuerybeatError):
    """The run or backfill that was waited for has ended, and did not succeed."""


class StillGoing(QuerybeatError, TimeoutError):
    """The wait timed out. What was waited for goes on."""
