"""Keeps a request that computes for seconds from making runs late."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_SHORT_SECONDS = 0.0003
_USUAL_SECONDS = sys.getswitchinterval()
_lock = threading.Lock()
_under_way: set[object] = set()


@contextmanager
def short_turns() -> Iterator[None]:
    """Meanwhile, a thread that wants the interpreter gets it sooner than Python's usual 5 ms.

    The scheduling loop waits that long after each of its dozens of calls to the metastore.
    """
    this = object()
    with _lock:
        _under_way.add(this)
        sys.setswitchinterval(_SHORT_SECONDS)
    try:
        yield
    finally:
        with _lock:
            _under_way.remove(this)
            if not _under_way:
                sys.setswitchinterval(_USUAL_SECONDS)
