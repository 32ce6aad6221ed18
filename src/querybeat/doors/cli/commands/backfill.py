"""`querybeat backfill` and `querybeat rerun`."""

import sys
from contextlib import redirect_stdout
from functools import partial
from typing import Annotated

import typer

from querybeat.client.backfills import Selection, tally
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.following import WaitFlag, follow_backfill, follow_run
from querybeat.doors.cli.output import JsonFlag, note, print_json, print_table, say
from querybeat.timing.durations import plural

app = typer.Typer()

_FROM = typer.Option("--from", help="Such as 2027-01-01, in the schedule's zone.")
_TO = typer.Option("--to", help="The end, which is excluded.")
Downstream = Annotated[
    bool, typer.Option("--downstream", help="Then run the slots that await these, in order.")
]
Resume = Annotated[bool, typer.Option("--resume", help="Start at the step that failed.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Only show the slots and their windows.")]


@app.command()
@with_client
def backfill(
    client: Client,
    schedule: Annotated[str, typer.Argument(help="A schedule's name or id.")],
    start: Annotated[str, _FROM],
    end: Annotated[str, _TO],
    every: Annotated[bool, typer.Option("--all", help="Also the slots that succeeded.")] = False,
    downstream: Downstream = False,
    resume: Resume = False,
    dry_run: DryRun = False,
    wait: Annotated[
        bool | None,
        typer.Option(
            help="Show progress until the end. Default: on a terminal.", show_default=False
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the slots of a range that are missing or failed, behind on-time work."""
    report = client.backfills.start(
        schedule, start, end, all=every, downstream=downstream, resume=resume, dry_run=dry_run
    )
    watched = sys.stdout.isatty() and not as_json if wait is None else wait
    _follow(client, report, wait=watched, as_json=as_json)


@app.command()
@with_client
def rerun(
    client: Client,
    target: Annotated[
        str | None, typer.Argument(metavar="[RUN | SCHEDULE]", help="A run's id, or a name.")
    ] = None,
    every_schedule: Annotated[
        bool, typer.Option("--every-schedule", help="All that you may execute.")
    ] = False,
    state: Annotated[
        list[str] | None,
        typer.Option(help="Default: failed and expired. Or cancelled, lost, skipped, succeeded."),
    ] = None,
    start: Annotated[str | None, _FROM] = None,
    end: Annotated[str | None, _TO] = None,
    downstream: Downstream = False,
    resume: Resume = False,
    dry_run: DryRun = False,
    wait: WaitFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Run one run again, or a schedule's slots by state and time.

    Digits alone are a run's id. With --state, --from or --to they are a schedule's.
    """
    if (target is not None) == every_schedule:
        raise typer.BadParameter("Give a run's id, a schedule's name or --every-schedule.")
    in_bulk = partial(client.backfills.rerun, downstream=downstream, resume=resume, dry_run=dry_run)
    if target and target.isascii() and target.isdecimal() and not (state or start or end):
        if not (downstream or dry_run):
            _rerun_one(client, int(target), resume=resume, wait=wait, as_json=as_json)
            return
        report = in_bulk(run_id=int(target))
    else:
        states = state and [word.strip().lower() for each in state for word in each.split(",")]
        report = in_bulk(
            target, every_schedule=every_schedule, states=states or None, start=start, end=end
        )
    _follow(client, report, wait=wait, as_json=as_json)


def _rerun_one(client: Client, run_id: int, *, resume: bool, wait: bool, as_json: bool) -> None:
    run = client.runs.rerun(run_id, resume=resume)
    if as_json:
        print_json(run.raw)
    with redirect_stdout(sys.stderr if as_json else sys.stdout):
        follow_run(client, run, wait=wait)


def _follow(client: Client, report: Selection, *, wait: bool, as_json: bool) -> None:
    if as_json:
        print_json(report.raw)
    else:
        _print_report(report)
    if wait and report.backfill:
        with redirect_stdout(sys.stderr if as_json else sys.stdout):
            follow_backfill(client, report.backfill.id)


def _print_report(report: Selection) -> None:
    rows = [
        [each.schedule, tally(each.states), each.owed, each.first, each.last]
        for each in report.schedules
    ]
    if rows:
        print_table(["schedule", "slots", "to run", "first", "last"], rows)
    for each in report.schedules:
        if windows := each.windows_in_words:
            say(f"Windows of {each.schedule}: {windows}")
    for notice in report.notices:
        note(notice)
    if started := report.backfill:
        say(
            f"Backfill {started.id} has {plural(started.total, 'run')}. "
            f"`querybeat backfills show {started.id}` follows it."
        )
    elif report.owed:
        say(f"A dry run: {plural(report.owed, 'slot')} would run.")
    else:
        say("There is nothing to run.")
