"""What this node has started and finished since it came up, counted in memory for the metrics."""

from bisect import bisect_left
from collections.abc import Iterable

from querybeat.model.run import Ending, Priority, Run, RunKind, RunState


class Meter:
    """Only the scheduling loop writes to it, so it needs no lock."""

    lateness_bounds = (0.01, 0.05, 0.1, 0.5, 1, 5, 15, 60, 300, 1800)  # Seconds.

    def __init__(self) -> None:
        self.lateness_counts = [0] * (len(self.lateness_bounds) + 1)
        self.lateness_seconds = 0.0
        self.endings = dict.fromkeys(RunState, 0)

    def started(self, runs: Iterable[Run]) -> None:
        """Lateness counts from the nominal time, or from when the inputs arrived."""
        for run in runs:
            on_time = run.kind is RunKind.SLOT and run.priority == Priority.ON_TIME
            if on_time and run.attempt == 1 and run.started_at:
                due = run.queued_at if run.waiting_since and run.queued_at else run.nominal_time
                seconds = (run.started_at - due).total_seconds()
                self.lateness_counts[bisect_left(self.lateness_bounds, seconds)] += 1
                self.lateness_seconds += seconds

    def ended(self, endings: Iterable[Ending]) -> None:
        for ending in endings:
            self.endings[ending.state] += 1
