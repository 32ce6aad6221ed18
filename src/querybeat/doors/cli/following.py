"""Waits for a run or a backfill, and exits 1 unless it succeeded."""

import sys
import time
from collections.abc import Iterator
from typing import Annotated, Any

import typer

from querybeat.doors.cli.client import Client
from querybeat.doors.cli.outcomes import check_lines, state_words
from querybeat.doors.cli.output import note, say
from querybeat.errors import QuerybeatError

WaitFlag = Annotated[bool, typer.Option("--wait", help="Wait for the end. Exit 1 on a failure.")]

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.05, 2.0
_GOING_ON = ("running", "cancelling")


def _polled(client: Client, path: str) -> Iterator[Any]:
    pause = _SHORTEST_PAUSE
    while True:
        yield client.get(path)
        time.sleep(pause)
        pause = min(pause * 1.5, _LONGEST_PAUSE)


def follow_run(client: Client, run: dict[str, Any], *, wait: bool) -> None:
    for notice in run.get("notices", ()):
        note(notice)
    if wait:
        run = next(each for each in _polled(client, f"runs/{run['id']}") if each["finished_at"])
        if run["state"] != "succeeded":
            raise QuerybeatError(f"Run {run['id']} ended as {run['state']}: {run['error']}")
    for warning in check_lines(run, unmet_only=True):
        note(warning)
    say(f"Run {run['id']} for {run['nominal_time']}: {state_words(run)}.")


def follow_backfill(client: Client, backfill_id: int) -> None:
    """The bar shows on a terminal alone. Ctrl-C stops the watching, not the backfill."""
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.description}"),
        console=Console(stderr=True),
        transient=True,
        disable=not sys.stderr.isatty(),
    )
    task = bar.add_task("")
    try:
        with bar:
            for found in _polled(client, f"backfills/{backfill_id}"):
                if found["state"] not in _GOING_ON:
                    break
                counts = {"total": found["total"], "completed": found["ended"]}
                bar.update(task, description=tally(found["runs"]), **counts)
    except KeyboardInterrupt:
        note(f"Backfill {backfill_id} goes on. `querybeat backfills cancel {backfill_id}` ends it.")
        raise
    summary = f"Backfill {backfill_id} {found['state']}: {tally(found['runs'])}."
    if found["state"] != "succeeded":
        raise QuerybeatError(summary)
    say(summary)


def tally(counts: dict[str, int]) -> str:
    words = (f"{count:,} {state.replace('_', ' ')}" for state, count in counts.items())
    return ", ".join(words) or "none"
