"""`querybeat export`, `plan` and `apply`."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import JsonFlag, note, print_json, say
from querybeat.doors.cli.plans import print_plan
from querybeat.doors.cli.scripts import read_script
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
    check: Annotated[bool, typer.Option("--check", help="Exit 1 if anything differs.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what `apply` would change: text, fire times and catch-up owed."""
    made = client.post("definitions/plan", _body(paths, prune, owner, skip_missed))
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
    as_json: JsonFlag = False,
) -> None:
    """Make the schedules match the files, in one transaction."""
    made = client.post("definitions/apply", _body(paths, prune, owner, skip_missed))
    if as_json:
        print_json(made)
    else:
        print_plan(made, applied=True)


def _body(paths: Sequence[Path], prune: bool, owner: str | None, skip: bool) -> dict[str, Any]:
    once_each = {file.resolve(): file for path in paths for file in _files(path)}
    files = [{"name": str(file), "sql": read_script(file)} for file in once_each.values()]
    return {"files": files, "prune": prune, "owner": owner, "skip_missed": skip}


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
