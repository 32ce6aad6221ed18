"""Whether we have kept up with a query. A write that nobody asks about commits all the same.

Trino calls it finished only once its row count is fetched. Until then a kill or a time limit turns
it into a failed query, whose rows stand.
"""

import re
import time

from trino.client import TrinoStatus
from trino.exceptions import TrinoQueryError

_GAP_SECONDS = 5  # The coordinator answers within a second, even with no news.
_PAGES_TO_CATCH_UP = 3  # One may be a repeat, and one may only lead from the queue to the query.
_OWN_TYPES = {"USER_ERROR", "EXTERNAL"}
_OWN_NAMES = re.compile(r"EXCEEDED_\w+_MEMORY_LIMIT|QUERY_QUEUE_FULL")
_IMPOSED = re.compile(r"ABANDONED_\w+|USER_CANCELED|ADMINISTRATIVELY_\w+")


class Watch:
    def __init__(self, *, taken_over: bool) -> None:
        self._pages_behind = _PAGES_TO_CATCH_UP if taken_over else 0
        self._seen_at: float | None = None
        self._has_count = False

    @property
    def may_have_committed(self) -> bool:
        return self._has_count or self._is_behind()

    def note_page(self, page: TrinoStatus) -> None:
        self._has_count = page.update_count is not None
        if self._has_gap():
            self._pages_behind = _PAGES_TO_CATCH_UP
        self._pages_behind = max(self._pages_behind - 1, 0)
        self._seen_at = time.monotonic()

    def may_hide_a_commit(self, error: TrinoQueryError) -> bool:
        """Whether the error may have struck, unseen, a query that had done its work."""
        name = error.error_name or ""
        if _IMPOSED.fullmatch(name):
            return self.may_have_committed
        is_its_own = error.error_type in _OWN_TYPES or _OWN_NAMES.fullmatch(name)
        return self._is_behind() and not is_its_own

    def _is_behind(self) -> bool:
        return self._pages_behind > 0 or self._has_gap()

    def _has_gap(self) -> bool:
        return self._seen_at is not None and time.monotonic() - self._seen_at > _GAP_SECONDS
