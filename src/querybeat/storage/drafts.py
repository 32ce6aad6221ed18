"""Folders for big files in the making, which a killed process does not leave behind for good.

The maker holds a lock in its folder. The system drops that lock when the process ends, however
it ends, so a folder whose lock can be taken is abandoned.
"""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

_PREFIX = ".querybeat-draft-"
_LOCK = ".lock"


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A private folder that goes at the end of the block. Abandoned ones beside it go first."""
    remove_abandoned(parent)
    folder, lock = _locked_folder(parent)
    with lock:
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


def _locked_folder(parent: Path) -> tuple[Path, IO[str]]:
    """Until it is locked, another process may remove it as abandoned. Then it makes a new one."""
    while True:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
        with suppress(FileNotFoundError):
            lock = (folder / _LOCK).open("a")
            fcntl.flock(lock, fcntl.LOCK_EX)
            if _is_in_place(lock):
                return folder, lock
            lock.close()


def remove_abandoned(parent: Path) -> None:
    """Also those whose maker was killed before it made the lock, or after it removed it."""
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError), (folder / _LOCK).open("a") as lock:  # In use, or another user's.
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if _is_in_place(lock):
                shutil.rmtree(folder)


def _is_in_place(lock: IO[str]) -> bool:
    """A lock that was removed while we waited for it guards nothing."""
    return os.fstat(lock.fileno()).st_nlink > 0
