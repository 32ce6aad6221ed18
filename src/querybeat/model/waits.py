"""How late a run started, and what it waited for meanwhile."""

from dataclasses import dataclass, fields
from datetime import timedelta

from querybeat.timing.durations import MICROSECOND

_MILLISECOND = timedelta(milliseconds=1)


@dataclass(frozen=True, slots=True)
class Waits:
    """The parts of a run's lateness. They add up to it exactly."""

    inputs: timedelta  # Files, partitions and AFTER.
    place: timedelta  # One of its schedule's `concurrency`.
    worker: timedelta
    cluster: timedelta  # It was down, asleep, paused, or at its `max_running`.
    other: timedelta  # The slot had no run yet: its schedule was paused, or no node planned it.

    @classmethod
    def within(
        cls, lateness: timedelta, queued: timedelta, *, inputs: int, place: int, cluster: int
    ) -> "Waits":
        """`queued` is the time in the queue, of which `cluster` is a part. Counts are in µs.

        Several nodes' clocks took part in them, so each is kept to what the others have left.
        """
        queued = _at_most(queued, lateness)
        for_cluster = _at_most(cluster * MICROSECOND, queued)
        for_inputs = _at_most(inputs * MICROSECOND, lateness - queued)
        for_place = _at_most(place * MICROSECOND, lateness - queued - for_inputs)
        other = lateness - queued - for_inputs - for_place
        return cls(for_inputs, for_place, queued - for_cluster, for_cluster, other)

    def seconds(self) -> dict[str, float]:
        """By cause."""
        return {cause: in_seconds(getattr(self, cause)) for cause in CAUSES}


CAUSES = tuple(field.name for field in fields(Waits))


def in_seconds(length: timedelta) -> float:
    """Cut to milliseconds. Rounding could make the parts exceed the whole."""
    return length // _MILLISECOND / 1000


def _at_most(wait: timedelta, most: timedelta) -> timedelta:
    return max(min(wait, most), timedelta(0))
