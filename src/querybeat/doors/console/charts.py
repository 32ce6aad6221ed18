"""The shapes of the charts, in percent, for templates to draw as SVG."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from querybeat.model.run import Attempt, Run, RunState

_LEAST_HEIGHT = 2.5  # One failure among thousands must still be seen.
_LEAST_WIDTH = 0.8
_ON_TIME = timedelta(seconds=1)
_ROUND_SECONDS = (15, 30, 60, 120, 300, 600, 1200, 1800, 3600, 7200, 14_400, 28_800, 86_400)


@dataclass(frozen=True, slots=True)
class Scale:
    top: float

    def height(self, amount: float) -> float:
        return round(max(100 * amount / self.top, _LEAST_HEIGHT), 2) if amount else 0

    @classmethod
    def for_counts(cls, highest: int) -> "Scale":
        return cls(_round_up(max(highest, 2)))

    @classmethod
    def for_seconds(cls, longest: float) -> "Scale":
        if longest <= 10:
            return cls(_round_up(max(longest * 1000, 10)) / 1000)
        return cls(next((top for top in _ROUND_SECONDS if top >= longest), longest))


def _round_up(amount: float) -> int:
    """To a number whose half is round too."""
    power: int = 10 ** int(math.log10(amount))
    steps = (1, 2, 4, 6, 8, 10) if power == 1 else (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10)
    return next(round(power * step) for step in steps if power * step >= amount)


@dataclass(frozen=True, slots=True)
class Durations:
    bars: list[tuple[Run, float]]  # Oldest first, each with its height.
    top: timedelta
    median: timedelta


def durations(newest_first: Sequence[Run]) -> Durations | None:
    timed = [
        (run, run.finished_at - run.started_at)
        for run in reversed(newest_first)
        if run.finished_at and run.started_at
    ]
    if not timed:
        return None
    lengths = sorted(length for _, length in timed)
    scale = Scale.for_seconds(lengths[-1].total_seconds())
    bars = [(run, scale.height(length.total_seconds()) or _LEAST_HEIGHT) for run, length in timed]
    return Durations(bars, timedelta(seconds=scale.top), lengths[len(lengths) // 2])


@dataclass(frozen=True, slots=True)
class Delay:
    words: str
    length: timedelta
    width: float


def delays(run: Run) -> list[Delay]:
    """What made it late, the longest first. Empty if it was on time, or if that is not known."""
    waits, lateness = run.waits, run.lateness
    if waits is None or lateness is None or lateness < _ON_TIME:
        return []
    by_cause = {
        "Its inputs were not there": waits.inputs,
        "Its schedule's concurrency was used up": waits.place,
        "No worker was free": waits.worker,
        "Its cluster was down, asleep, paused or full": waits.cluster,
        "Its schedule was paused, or no node planned it": waits.other,
    }
    found = [
        Delay(words, length, round(100 * (length / lateness), 2))
        for words, length in by_cause.items()
        if length >= lateness / 100
    ]
    return sorted(found, key=lambda delay: delay.length, reverse=True)


@dataclass(slots=True)
class Phase:
    words: str
    state: RunState
    start: datetime
    length: timedelta
    attempt: Attempt | None = None
    left: float = 0
    width: float = 0


def timeline(run: Run, attempts: Sequence[Attempt], now: datetime) -> list[Phase]:
    """Waiting, queueing and each attempt, end to end."""
    end = max(run.finished_at or now, run.created_at)
    phases: list[Phase] = []
    reached = run.created_at

    def add(words: str, state: RunState, until: datetime, attempt: Attempt | None = None) -> None:
        nonlocal reached
        until = max(until, reached)
        phases.append(Phase(words, state, reached, until - reached, attempt))
        reached = until

    if run.waiting_since or run.queued_at is None:
        began = attempts[0].started_at if attempts else end
        add("Waiting for inputs", RunState.WAITING, min(run.queued_at or end, began))
    for attempt in attempts:
        words = "Queued" if attempt.number == 1 else "Queued for another attempt"
        add(words, RunState.QUEUED, attempt.started_at)
        add(f"Attempt {attempt.number}", attempt.state, attempt.finished_at or end, attempt)
    if run.state is RunState.QUEUED or (run.queued_at and not attempts):
        add("Queued for another attempt" if attempts else "Queued", RunState.QUEUED, end)

    whole = max(reached - run.created_at, timedelta(microseconds=1))
    for phase in phases:
        phase.width = round(max(100 * (phase.length / whole), _LEAST_WIDTH), 2)
        phase.left = round(
            min(100 * ((phase.start - run.created_at) / whole), 100 - phase.width), 2
        )
    return phases
