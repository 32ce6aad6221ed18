"""Folders for big files in the making, which a killed process does not leave behind for good.

The maker holds a lock in its folder. The system drops that lock when the process ends, however
it ends, so a folder whose lock can be taken is abandoned.
"""

import fcntl
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".querybeat-draft-"
_LOCK = ".lock"


@contextmanager
def draft_folder(parent: Path) -> Iterator[Path]:
    """A private folder that goes at the end of the block. Abandoned ones beside it go first."""
    remove_abandoned(parent)
    folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=parent))
    try:
        # The lock gets its name once it is held, so that no one finds it free in between.
        unnamed = folder / f"{_LOCK}.new"
        with unnamed.open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            unnamed.rename(folder / _LOCK)
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def remove_abandoned(parent: Path) -> None:
    for lock_file in parent.glob(f"{_PREFIX}*/{_LOCK}"):
        with suppress(OSError), lock_file.open("r+") as lock:  # In use, or another user's.
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(lock_file.parent)
