"""The time that all nodes agree on."""

import time
from datetime import UTC, datetime, timedelta
from typing import Protocol


class Clock(Protocol):
    def now(self) -> datetime: ...


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)


class FollowingClock:
    """Follows the database server's clock, so that a node's own may be wrong or jump."""

    _TOLERANCE = timedelta(milliseconds=2)

    def __init__(self) -> None:
        self._origin = datetime.now(UTC) - self._elapsed()

    @staticmethod
    def _elapsed() -> timedelta:
        return timedelta(seconds=time.monotonic())

    def now(self) -> datetime:
        return self._origin + self._elapsed()

    def observe(self, server_time: datetime, asked_at: datetime) -> None:
        """The server read its clock between `asked_at` and now. Move only if that cannot be."""
        answered_at = self.now()
        if not asked_at - self._TOLERANCE <= server_time <= answered_at:
            self._origin += server_time - answered_at
