"""`querybeat export`, `plan` and `apply`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import JsonFlag, note, print_json, say
from querybeat.doors.cli.scripts import read_script
from querybeat.doors.cli.variables import VarFiles, Vars, values_of
from querybeat.errors import Invalid, QuerybeatError
from querybeat.timing.durations import plural

app = typer.Typer()

Paths = Annotated[
    list[Path], typer.Argument(help="SQL files, folders of them, or - for standard input.")
]
Prune = Annotated[bool, typer.Option("--prune", help="Drop the schedules that no file declares.")]
Owner = Annotated[str | None, typer.Option(help="Prune only this user's schedules.")]
SkipMissed = Annotated[
    bool, typer.Option("--skip-missed", help="New schedules skip their slots before now.")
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
    exported = client.get("definitions", name=schedules or None, owner=owner)
    if output:
        try:
            output.write_bytes(exported["sql"].encode())
        except OSError as error:
            raise Invalid(f"{output} cannot be written: {error.strerror}.") from None
        note(f"Wrote {plural(exported['count'], 'schedule')} to {output}.")
    elif sys.stdout.isatty():
        say(exported["sql"].rstrip("\n"))
    else:
        sys.stdout.buffer.write(exported["sql"].encode())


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
    """Show what `apply` would change: text, fire times and catch-up owed."""
    made = client.post("definitions/plan", _body(paths, prune, owner, skip_missed, var, var_file))
    if as_json:
        print_json(made)
    else:
        print_plan(made, applied=False)
    if check and (made["changes"] or made["drops"]):
        raise QuerybeatError("The schedules differ from the files.")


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
    made = client.post("definitions/apply", _body(paths, prune, owner, skip_missed, var, var_file))
    if as_json:
        print_json(made)
    else:
        print_plan(made, applied=True)


def _body(
    paths: Sequence[Path],
    prune: bool,
    owner: str | None,
    skip: bool,
    var: list[str] | None,
    var_file: list[Path] | None,
) -> dict[str, Any]:
    once_each = {file.resolve(): file for path in paths for file in _files(path)}
    files = [{"name": str(file), "sql": read_script(file)} for file in once_each.values()]
    values = values_of(var, var_file, (file["sql"] for file in files))
    return {
        "files": files,
        "variables": values,
        "prune": prune,
        "owner": owner,
        "skip_missed": skip,
    }


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    if found := list(_under(path)):
        return found
    raise Invalid(f"There is no .sql file in {path}. Check the path.")


def _under(folder: Path) -> Iterator[Path]:
    """A folder that cannot be read is an error, since pruning would drop what it declares."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise Invalid(f"{folder} cannot be read: {error.strerror}.") from None
    # Hidden entries are editors' and archivers' leftovers, not definitions.
    for entry in (entry for entry in entries if not entry.name.startswith(".")):
        if entry.is_dir():
            yield from _under(entry)
        elif entry.suffix.lower() in (".sql", ".hql"):
            yield entry


def print_plan(plan: dict[str, Any], *, applied: bool) -> None:
    changes = plan["changes"]
    for change in changes:
        _print_change(change)
    for name in plan["drops"]:
        say(f"drop {name}\n")
    if plan["kept_paused"]:
        say(f"Still paused, until `querybeat resume`: {_some(plan['kept_paused'])}.")
    if plan["undeclared"]:
        say(f"In no file, and left alone without --prune: {_some(plan['undeclared'])}.")

    created = sum(change["action"] == "create" for change in changes)
    counts = (created, len(changes) - created, len(plan["drops"]))
    unchanged = f"{len(plan['unchanged'])} unchanged"
    if not any(counts):
        say(f"No changes: {unchanged}.")
    elif applied:
        say("Applied: {} created, {} altered, {} dropped, {}.".format(*counts, unchanged))
    else:
        say("Plan: {} to create, {} to alter, {} to drop, {}.".format(*counts, unchanged))
    _warn_of_catch_up(changes, applied=applied)


def _print_change(change: dict[str, Any]) -> None:
    say(f"{change['action']} {change['name']}")
    for line in change["diff"]:
        say(f"    {line}")
    fired, fires = change["fired"], change["fires"]
    if fired != fires:
        if fired:
            say(f"  Fired: {_firing(fired)}")
        say(f"  Fires: {_firing(fires)}")
    if change["owed"]:
        when = "at once" if change["enabled"] else "once it is resumed"
        say(f"  Catch-up owed: {plural(change['owed'], 'slot')}, {when}.")
    for notice in change["notices"]:
        say(f"  Note: {notice}")
    say("")


def _firing(firing: dict[str, Any]) -> str:
    return f"{firing['words']}. Next: {', '.join(firing['next_times']) or 'never'}"


def _warn_of_catch_up(changes: Sequence[dict[str, Any]], *, applied: bool) -> None:
    """Last, where it cannot scroll away."""
    owing = sorted((each for each in changes if each["owed"] > 1), key=lambda each: -each["owed"])
    if not owing:
        return
    names = [f"{each['name']} ({each['owed']:,})" for each in owing]
    total = sum(each["owed"] for each in owing)
    say(f"\nWARNING: catch-up owes {total:,} past slots, and will run them: {_some(names)}.")
    if applied:
        say("To stop that: `querybeat pause NAME`, then `querybeat resume NAME --skip-missed`.")
    else:
        say("If they ran elsewhere, give --skip-missed, which starts new schedules from now.")


def _some(names: Sequence[str]) -> str:
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + (f" and {more} more" if more > 0 else "")
