"""`querybeat why`, `pause`, `resume`, `execute`, `rename`, `mark-done` and `drop`."""

from typing import Annotated

import typer

from querybeat.client.schedules import Resumed
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.following import WaitFlag, follow_run
from querybeat.doors.cli.output import JsonFlag, note, print_json, say
from querybeat.errors import QuerybeatError
from querybeat.timing.zones import format_utc

app = typer.Typer()

Name = Annotated[str, typer.Argument(help="A schedule's name or id.")]
Names = Annotated[list[str], typer.Argument(help="Schedules' names or ids.")]

_BLOCKED_SHOWN = 10


@app.command()
@with_client
def why(client: Client, schedule: Name, as_json: JsonFlag = False) -> None:
    """Say what a schedule is doing or waiting for, and what would mend it."""
    found = client.schedules.why(schedule)
    if as_json:
        print_json(found.raw)
        return
    say(f"{found.schedule} ({found.state}): {found.fires}")
    for finding in found.findings:
        say(f"- {finding.text}")
        if finding.fix:
            say(f"    $ {finding.fix}")
    if blocked := found.blocks:
        more = len(blocked) - _BLOCKED_SHOWN
        rest = f" and {more} more" if more > 0 else ""
        say(f"- It blocks {', '.join(blocked[:_BLOCKED_SHOWN])}{rest}.")


@app.command()
@with_client
def pause(client: Client, schedules: Names) -> None:
    """Stop making runs for these schedules. Runs that exist go on."""
    for schedule in schedules:
        paused = client.schedules.pause(schedule)
        say(f"{paused.name} is {paused.state}.")


@app.command()
@with_client
def resume(
    client: Client,
    schedules: Annotated[list[str] | None, typer.Argument(help="Schedules' names or ids.")] = None,
    restored: Annotated[
        bool, typer.Option("--restored", help="All that `querybeat restore` paused.")
    ] = False,
    skip_missed: Annotated[
        bool, typer.Option("--skip-missed", help="Run none of the slots that they missed.")
    ] = False,
) -> None:
    """Let paused schedules run again. Their catch_up decides about the slots that they missed."""
    if bool(schedules) == restored:
        raise typer.BadParameter("Give the schedules' names, or --restored.")
    for schedule in schedules or ():
        _print_resumed(client.schedules.resume(schedule, skip_missed=skip_missed))
    if restored:
        outcome = client.schedules.resume_restored(skip_missed=skip_missed)
        for resumed in outcome.resumed:
            _print_resumed(resumed)
        if outcome.left_paused:
            raise QuerybeatError("\n".join(["These stay paused.", *outcome.left_paused]))
        if not outcome.resumed:
            note("No schedule is still paused by a restore.")


def _print_resumed(resumed: Resumed) -> None:
    next_time = "".join(f" Next: {format_utc(time)}." for time in resumed.next_times[:1])
    say(f"{resumed.name} is {resumed.state}.{next_time}")
    for notice in resumed.notices:
        note(f"{resumed.name}: {notice}")


@app.command()
@with_client
def execute(client: Client, schedule: Name, wait: WaitFlag = False) -> None:
    """Run a schedule now, on its latest slot's window and without waiting for its inputs."""
    follow_run(client, client.schedules.execute(schedule), wait=wait)


@app.command()
@with_client
def rename(
    client: Client, schedule: Name, name: Annotated[str, typer.Argument(help="Its new name.")]
) -> None:
    """Give a schedule another name. It keeps its history, and others' AFTER follows."""
    say("\n".join(client.schedules.rename(schedule, name).notices))


@app.command("mark-done")
@with_client
def mark_done(
    client: Client,
    target: Annotated[
        str, typer.Argument(metavar="RUN | SCHEDULE", help="A run's id. With a range, a schedule.")
    ],
    why: Annotated[str, typer.Option("--note", help="How you know that the work is there.")],
    start: Annotated[
        str | None, typer.Option("--from", help="A nominal time, in the schedule's zone.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", help="Excluded.")] = None,
) -> None:
    """Count failed, expired or lost slots as done, without running them."""
    if start is not None and end is not None:
        marked = client.schedules.mark_done(target, start, end, why)
    elif start is None and end is None and target.isdecimal():
        marked = client.runs.mark_done(int(target), why)
    else:
        raise typer.BadParameter("Give a run's id, or a schedule with both --from and --to.")
    say("\n".join(marked.notices))


@app.command()
@with_client
def drop(
    client: Client,
    schedules: Names,
    force: Annotated[
        bool, typer.Option("--force", help="Also if others wait on them, which breaks those.")
    ] = False,
) -> None:
    """Remove schedules, and cancel their runs. Their history stays until retention."""
    for schedule in schedules:
        dropped = client.schedules.drop(schedule, force=force)
        say(f"Dropped {dropped.name}.")
