"""Counts the commits that change each table, so that `when_changed` can prove that none did.

One process holds the file, so the counts live in its memory, and cost a write nothing. They start
from a new epoch, since anything may have happened to the file while it was closed.
"""

import threading
import uuid
from collections import Counter
from collections.abc import Iterable

ANY_TABLE = "*"  # For a statement that may have changed them all.


class Writes:
    def __init__(self) -> None:
        self._epoch = uuid.uuid4().hex
        self._counts = Counter[str]()  # By the table's id.
        self._lock = threading.Lock()

    def note(self, table_ids: Iterable[str]) -> None:
        """After the commit, so that whoever sees the new count can also see the new rows."""
        with self._lock:
            self._counts.update(table_ids)

    def stamp(self, table_id: str) -> str:
        with self._lock:
            return f"{self._epoch} {self._counts[ANY_TABLE]} {table_id} {self._counts[table_id]}"
