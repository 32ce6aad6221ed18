"""The threads of scripts that go on after the request that started them."""

import threading
import time
from collections.abc import Callable

from querybeat.engines.execution import Execution

_CLOSING_SECONDS = 5
_CANCEL_EVERY_SECONDS = 0.1


class Background:
    def __init__(self) -> None:
        self._executions: dict[threading.Thread, Execution] = {}
        self.closing = threading.Event()

    def start(self, work: Callable[[], None], execution: Execution) -> threading.Thread:
        def run() -> None:
            try:
                work()
            finally:
                del self._executions[thread]

        thread = threading.Thread(target=run, name="worksheet", daemon=True)
        self._executions[thread] = execution
        thread.start()
        return thread

    def close(self) -> None:
        """Cancels them, again and again since an early cancel can be lost."""
        self.closing.set()
        give_up_at = time.monotonic() + _CLOSING_SECONDS
        while self._executions and time.monotonic() < give_up_at:
            for execution in list(self._executions.values()):
                threading.Thread(target=execution.cancel, daemon=True).start()
            time.sleep(_CANCEL_EVERY_SECONDS)
