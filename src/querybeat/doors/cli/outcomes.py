"""A run's lateness, checks and conditions, in words."""

from datetime import timedelta

from querybeat.client.runs import Run
from querybeat.timing.durations import format_duration

_CAUSES = {
    "inputs": "for its inputs",
    "place": "for a place",
    "worker": "for a worker",
    "cluster": "for its cluster",
    "other": "until its slot was planned",
}


def state_words(run: Run) -> str:
    return f"{run.state} (unchanged)" if run.unchanged else run.state


def check_lines(run: Run, *, unmet_only: bool = False) -> list[str]:
    return [check.text for check in run.checks if not (unmet_only and check.state == "passed")]


def lateness_words(run: Run) -> str | None:
    """On one line. None if it started within a second, or has yet to."""
    if run.late_seconds is None or run.late_seconds < 1:
        return None
    late = _clock(run.late_seconds)
    if run.waited is None:
        return f"{late} (cause unknown)"
    waits = [(cause, seconds) for cause, seconds in run.waited if seconds >= 1]
    causes = [
        cause if len(waits) == 1 else f"{cause} {_clock(seconds)}" for cause, seconds in waits
    ]
    return f"{late} ({', '.join(causes)})" if causes else late


def wait_lines(run: Run) -> str | None:
    """One for each cause. None if it still waits."""
    if run.late_seconds is None:
        return None
    if run.waited is None:
        return "unknown: an earlier release made this run"
    lines = [f"{length(seconds)} {_CAUSES[cause]}" for cause, seconds in run.waited if seconds]
    return "\n".join(lines) or "for nothing"


def length(seconds: float) -> str:
    return format_duration(timedelta(seconds=seconds if seconds < 60 else round(seconds)))


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=int(seconds)))
