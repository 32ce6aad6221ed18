"""Changes the files of some folders together with a transaction, whatever interrupts it.

Files cannot join a transaction. So a journal first names those that will come and those that will
go, and the transaction carries a marker. With the marker the swap is finished, and without it, it
is undone. Until then our readers are shown the side that counts.
"""

import logging
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from querybeat.errors import QuerybeatError
from querybeat.storage import Storage, StoredFile
from querybeat.storage.local import local_errors, replacing
from querybeat.warehouse.duck import unique_name
from querybeat.warehouse.files.locations import overlap

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Swap:
    folders: tuple[str, ...]
    new: tuple[str, ...] = ()
    old: tuple[StoredFile, ...] = ()
    flags: tuple[str, ...] = ()  # Empty files that are absent meanwhile, and written last.
    marker: str = field(default_factory=unique_name)
    committed: bool = False  # Noted here too, since markers are pruned.


_JOURNAL = TypeAdapter(Swap)


class Swaps:
    def __init__(self, folder: Path, storage: Storage) -> None:
        self.folder = folder
        self._storage = storage
        self._lock = threading.Lock()
        self._open: dict[str, Swap] = {}  # Under way, or left over.
        self._left_over: set[str] = set()
        self._settling = threading.Lock()

    def recover(self, has_marker: Callable[[str], bool]) -> None:
        """Settle what a crash left. What cannot be settled now stays hidden from readers."""
        for journal in sorted(self.folder.glob("*.json")):
            try:
                swap = _JOURNAL.validate_json(journal.read_bytes())
            except (OSError, ValidationError):
                raise QuerybeatError(
                    f"Cannot read {journal}, which records a write of files that was interrupted. "
                    "Remove it, and run that write again."
                ) from None
            self._open[swap.marker] = swap
            try:
                self.settle(swap, committed=swap.committed or has_marker(swap.marker))
            except QuerybeatError as error:
                log.warning("An interrupted write to %s is not settled: %s", swap.folders[0], error)

    def files(self, folder: str) -> list[StoredFile]:
        """All that is under it, but for the side of each open swap that does not count."""
        with self._lock:
            swaps = list(self._open.values())
        premature = {file for swap in swaps if not swap.committed for file in swap.new}
        outdated = {file for swap in swaps if swap.committed for file in swap.old}
        found = self._storage.files(folder, recursive=True)
        return [file for file in found if file.location not in premature and file not in outdated]

    def clear(self, folders: Iterable[str]) -> None:
        """Settle what is left over in these folders, before they are written again."""
        folders = list(folders)
        with self._settling:
            with self._lock:
                left_over = [self._open[marker] for marker in self._left_over]
            for swap in left_over:
                if any(overlap(one, other) for one in swap.folders for other in folders):
                    self.settle(swap, committed=swap.committed)

    def begin(self, swap: Swap) -> None:
        self._record(swap)

    def settle(self, swap: Swap, *, committed: bool) -> None:
        """Finish or undo it. It can be repeated."""
        try:
            if committed:
                self._record(replace(swap, committed=True))
                self._finish(swap)
            else:
                self._undo(swap)
            with local_errors("delete", self._journal(swap)):
                self._journal(swap).unlink(missing_ok=True)
        except BaseException:
            with self._lock:
                self._left_over.add(swap.marker)
            raise
        with self._lock:
            self._open.pop(swap.marker, None)
            self._left_over.discard(swap.marker)

    def _finish(self, swap: Swap) -> None:
        # After a crash, somebody may have put another file under an old one's name.
        present = {file for folder in swap.folders for file in self._listing(swap, folder)}
        for file in swap.old:
            if file in present:
                self._storage.delete(file.location)
        for flag in swap.flags:
            self._storage.write(flag, b"")

    def _listing(self, swap: Swap, folder: str) -> list[StoredFile]:
        return self._storage.files(folder, recursive=True) if swap.old else []

    def _undo(self, swap: Swap) -> None:
        for location in swap.new:
            self._storage.delete(location)
        for flag in {file.location for file in swap.old}.intersection(swap.flags):
            self._storage.write(flag, b"")

    def _record(self, swap: Swap) -> None:
        with self._lock:
            self._open[swap.marker] = swap
        with replacing(self._journal(swap)) as file:
            file.write(_JOURNAL.dump_json(swap))

    def _journal(self, swap: Swap) -> Path:
        return self.folder / f"{swap.marker}.json"
