"""`querybeat export`, `plan` and `apply`."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from querybeat.client.definitions import Change, Firing, Plan
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.definition_files import read_files
from querybeat.doors.cli.output import JsonFlag, note, print_json, say
from querybeat.doors.cli.steps import print_step
from querybeat.doors.cli.variables import VarFiles, Vars, values_of
from querybeat.errors import Invalid, QuerybeatError
from querybeat.timing.durations import plural
from querybeat.timing.zones import format_utc

app = typer.Typer()

Paths = Annotated[
    list[Path], typer.Argument(help="SQL files, folders of them, or - for standard input.")
]
Prune = Annotated[bool, typer.Option("--prune", help="Drop the schedules that no file declares.")]
Owner = Annotated[str | None, typer.Option(help="Prune only this user's schedules.")]
SkipMissed = Annotated[
    bool,
    typer.Option(
        "--skip-missed",
        help="Schedules that are new, or are first enabled, skip their slots before now.",
    ),
]
_NAMES_SHOWN = 10


@app.command()
@with_client
def export(
    client: Client,
    schedules: Annotated[list[str] | None, typer.Argument(help="Default: all.")] = None,
    owner: Annotated[str | None, typer.Option(help="Only this user's.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write this file.")] = None,
) -> None:
    """Write schedules as the SQL that `plan` and `apply` read."""
    exported = client.definitions.export(*schedules or (), owner=owner)
    if output:
        try:
            output.write_bytes(exported.sql.encode())
        except OSError as error:
            raise Invalid(f"{output} cannot be written: {error.strerror}.") from None
        note(f"Wrote {plural(exported.count, 'schedule')} to {output}.")
    elif sys.stdout.isatty():
        say(exported.sql.rstrip("\n"))
    else:
        sys.stdout.buffer.write(exported.sql.encode())


@app.command()
@with_client
def plan(
    client: Client,
    paths: Paths,
    prune: Prune = False,
    owner: Owner = None,
    skip_missed: SkipMissed = False,
    var: Vars = None,
    var_file: VarFiles = None,
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if anything differs.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what `apply` would change: text, fire times, the next slot's SQL and catch-up."""
    files = read_files(paths)
    values = values_of(var, var_file, files.values())
    made = client.definitions.plan(
        files, variables=values, prune=prune, owner=owner, skip_missed=skip_missed
    )
    if as_json:
        print_json(made.raw)
    else:
        print_plan(made, applied=False)
    if check and (made.changes or made.drops):
        raise QuerybeatError("The schedules differ from the files.")
    if check and made.scripts_gone:
        raise QuerybeatError(f"These scripts can no longer be read: {_some(made.scripts_gone)}.")


@app.command()
@with_client
def apply(
    client: Client,
    paths: Paths,
    prune: Prune = False,
    owner: Owner = None,
    skip_missed: SkipMissed = False,
    var: Vars = None,
    var_file: VarFiles = None,
    as_json: JsonFlag = False,
) -> None:
    """Make the schedules match the files, in one transaction."""
    files = read_files(paths)
    values = values_of(var, var_file, files.values())
    made = client.definitions.apply(
        files, variables=values, prune=prune, owner=owner, skip_missed=skip_missed
    )
    if as_json:
        print_json(made.raw)
    else:
        print_plan(made, applied=True)


def print_plan(plan: Plan, *, applied: bool) -> None:
    changes = plan.changes
    for change in changes:
        _print_change(change)
    for name in plan.drops:
        say(f"drop {name}\n")
    if plan.kept_paused:
        say(f"Still paused, until `querybeat resume`: {_some(plan.kept_paused)}.")
    if plan.undeclared:
        say(f"In no file, and left alone without --prune: {_some(plan.undeclared)}.")

    created = sum(change.action == "create" for change in changes)
    counts = (created, len(changes) - created, len(plan.drops))
    unchanged = f"{len(plan.unchanged)} unchanged"
    if not any(counts):
        say(f"No changes: {unchanged}.")
    elif applied:
        say("Applied: {} created, {} altered, {} dropped, {}.".format(*counts, unchanged))
    else:
        say("Plan: {} to create, {} to alter, {} to drop, {}.".format(*counts, unchanged))
    for problem in plan.script_problems:
        say(f"WARNING: {problem}")
    _warn_of_catch_up(changes, applied=applied)


def _print_change(change: Change) -> None:
    say(f"{change.action} {change.name}")
    for line in change.diff:
        say(f"    {line}")
    fired, fires = change.fired, change.fires
    if fired is None or fired.raw != fires.raw:
        if fired:
            say(f"  Fired: {_firing(fired)}")
        say(f"  Fires: {_firing(fires)}")
    if change.owed:
        when = "at once" if change.enabled else "once it is resumed"
        say(f"  Catch-up owed: {plural(change.owed, 'slot')}, {when}.")
    if change.next_slot:
        say(f"  Next slot, {format_utc(change.next_slot.nominal_time)}:")
        for number, step in enumerate(change.next_slot.steps, 1):
            print_step(step, number if len(change.next_slot.steps) > 1 else None)
    for notice in change.notices:
        say(f"  Note: {notice}")
    say("")


def _firing(firing: Firing) -> str:
    return f"{firing.words}. Next: {', '.join(map(format_utc, firing.next_times)) or 'never'}"


def _warn_of_catch_up(changes: Sequence[Change], *, applied: bool) -> None:
    """Last, where it cannot scroll away."""
    owing = sorted((each for each in changes if each.owed > 1), key=lambda each: -each.owed)
    if not owing:
        return
    names = [f"{each.name} ({each.owed:,})" for each in owing]
    total = sum(each.owed for each in owing)
    say(f"\nWARNING: catch-up owes {total:,} past slots, and will run them: {_some(names)}.")
    if applied:
        say("To stop that: `querybeat pause NAME`, then `querybeat resume NAME --skip-missed`.")
    else:
        say("If they ran elsewhere, give --skip-missed, which starts new schedules from now.")


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
