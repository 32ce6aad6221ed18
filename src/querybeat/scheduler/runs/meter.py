"""What this node has started and finished since it came up, counted in memory for the metrics."""

import logging
import threading
from bisect import bisect_left
from collections.abc import Iterable

from querybeat.model.run import Ending, Priority, Run, RunKind, RunState

log = logging.getLogger(__name__)


class Meter:
    lateness_bounds = (0.01, 0.05, 0.1, 0.5, 1, 5, 15, 60, 300, 1800)  # Seconds.

    def __init__(self) -> None:
        self.lateness_counts = [0] * (len(self.lateness_bounds) + 1)
        self.lateness_seconds = 0.0
        self.endings = dict.fromkeys(RunState, 0)
        self._lock = threading.Lock()  # The dispatcher and the patrol both end runs.

    def started(self, runs: Iterable[Run]) -> None:
        """Lateness counts from the nominal time, or from when the inputs arrived."""
        for run in runs:
            on_time = run.kind is RunKind.SLOT and run.priority == Priority.ON_TIME
            if on_time and run.attempt == 1 and not run.worked_ms and run.started_at:
                due = run.queued_at if run.waiting_since and run.queued_at else run.nominal_time
                seconds = (run.started_at - due).total_seconds()
                self.lateness_counts[bisect_left(self.lateness_bounds, seconds)] += 1
                self.lateness_seconds += seconds

    def ended(self, endings: Iterable[Ending]) -> None:
        """Counts and logs those that took effect."""
        with self._lock:
            for ending in endings:
                self.endings[ending.state] += 1
                _log_ending(ending)


def _log_ending(ending: Ending) -> None:
    run = ending.run
    level = logging.DEBUG if ending.error is None else logging.WARNING
    if log.isEnabledFor(level):
        facts = {"run_id": run.id, "schedule": run.schedule_name, "state": ending.state.value}
        of = f" of {run.schedule_name}" if run.schedule_name else ""
        log.log(level, "Run %s%s is %s: %s", run.id, of, ending.state, ending.error, extra=facts)
