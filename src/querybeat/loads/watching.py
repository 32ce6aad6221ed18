"""Watches a spool while it fills: says how far it is, and stops it at its bounds."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from querybeat.engines.execution import Execution
from querybeat.engines.loading.spool import Spool
from querybeat.engines.protocol import StatementFailed
from querybeat.errors import QuerybeatError

_MEGABYTE = 1024 * 1024
_KEPT_FREE_MB = 200  # The metastore and the warehouse may be on the same disk.
_LOOK_SECONDS = 0.1
_FIRST_REPORT_SECONDS = 2
_REPORT_SECONDS = 30


@contextmanager
def watched(
    spool: Spool, max_mb: int, reading: Execution, log: Callable[[str], None]
) -> Iterator[None]:
    """`reading` is cancelled if the spool grows too large."""
    done = threading.Event()
    overflow: list[str] = []

    def watch() -> None:
        waited, report_at = 0.0, _FIRST_REPORT_SECONDS
        while not done.wait(_LOOK_SECONDS):
            waited += _LOOK_SECONDS
            if why := _overflow(spool, max_mb):
                overflow.append(why)
                reading.cancel()
            if waited >= report_at:
                report_at += min(report_at, _REPORT_SECONDS)
                rows = f"{spool.rows:,} rows, " if spool.rows else ""
                log(f"{reading.take_log()}Read {rows}{_size(spool) / _MEGABYTE:,.0f} MB so far.")

    watcher = threading.Thread(target=watch, name="spool", daemon=True)
    watcher.start()
    try:
        yield
    except QuerybeatError:
        if not overflow:
            raise
    except OSError as error:
        overflow.append(f"The spool cannot be written: {error.strerror}. Check spool_folder.")
    finally:
        done.set()
        watcher.join()
    if why := next(iter(overflow), None) or _overflow(spool, max_mb):
        raise StatementFailed(why)


def _size(spool: Spool) -> int:
    with suppress(FileNotFoundError):
        return spool.path.stat().st_size
    return 0


def _overflow(spool: Spool, max_mb: int) -> str | None:
    size = _size(spool)
    if size > max_mb * _MEGABYTE:
        return (
            f"The query's rows take more than the {max_mb:,} MB of max_spool_mb. Nothing was "
            "written. Load fewer at a time, or raise that in querybeat.toml."
        )
    if size > _MEGABYTE and shutil.disk_usage(spool.path.parent).free < _KEPT_FREE_MB * _MEGABYTE:
        return (
            "The query's rows would fill the disk of spool_folder. Nothing was written. Free some "
            "space, or name another folder in querybeat.toml."
        )
    return None
