"""Waits for a run or a backfill, and exits 1 unless it succeeded."""

import sys
from typing import Annotated

import typer

from querybeat.client.backfills import Backfill, tally
from querybeat.client.runs import NewRun, Run
from querybeat.doors.cli.client import Client
from querybeat.doors.cli.outcomes import check_lines, state_words
from querybeat.doors.cli.output import note, say
from querybeat.timing.zones import format_utc

WaitFlag = Annotated[bool, typer.Option("--wait", help="Wait for the end. Exit 1 on a failure.")]


def follow_run(client: Client, started: NewRun, *, wait: bool) -> None:
    for notice in started.notices:
        note(notice)
    run: Run = client.runs.wait(started) if wait else started
    for warning in check_lines(run, unmet_only=True):
        note(warning)
    say(f"Run {run.id} for {format_utc(run.nominal_time)}: {state_words(run)}.")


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

    def show(found: Backfill) -> None:
        bar.update(task, description=tally(found.runs), total=found.total, completed=found.ended)

    try:
        with bar:
            ended = client.backfills.wait(backfill_id, on_progress=show)
    except KeyboardInterrupt:
        note(f"Backfill {backfill_id} goes on. `querybeat backfills cancel {backfill_id}` ends it.")
        raise
    say(ended.summary)
