"""`querybeat folder`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from querybeat.client.access import Folder
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.commands.policy import Everyone, Names
from querybeat.doors.cli.output import JsonFlag, note, print_replies, print_table, say
from querybeat.model.folders import FolderRight

app = typer.Typer(name="folder", help="Give folders under data_roots to users and groups.")

Location = Annotated[str, typer.Argument(help="A URL or a path, relative to the first data root.")]
Rights = Annotated[
    list[FolderRight] | None, typer.Argument(metavar="[read] [write]", help="Default: both.")
]


@app.command("list")
@with_client
def list_folders(client: Client, as_json: JsonFlag = False) -> None:
    """Those that are given away. Only an admin sees other people's grants."""
    found = client.folders.all()
    if as_json:
        print_replies(found)
    elif found:
        _print(found)
    else:
        note("There is no folder to show. An admin gives one with `querybeat folder grant`.")


@app.command()
@with_client
def grant(
    client: Client,
    location: Location,
    rights: Rights = None,
    user: Names = None,
    group: Names = None,
    everyone: Everyone = False,
) -> None:
    """Give rights on it. From then on it is closed to everyone else."""
    changed = client.folders.grant(
        location, rights or None, users=user or (), groups=group or (), everyone=everyone
    )
    _print([changed])


@app.command()
@with_client
def revoke(
    client: Client,
    location: Location,
    rights: Rights = None,
    user: Names = None,
    group: Names = None,
    everyone: Everyone = False,
) -> None:
    """Take rights on it back. It stays closed after the last."""
    changed = client.folders.revoke(
        location, rights or None, users=user or (), groups=group or (), everyone=everyone
    )
    _print([changed])


@app.command()
@with_client
def clear(client: Client, location: Location) -> None:
    """Make it as if it had never been given."""
    say(f"{client.folders.clear(location)} is no longer given away.")


def _print(folders: list[Folder]) -> None:
    print_table(["folder", "right", "to"], (row for folder in folders for row in _rows(folder)))


def _rows(folder: Folder) -> Iterator[list[object]]:
    for each in folder.grants:
        yield [folder.location, each.right, f"{each.kind} {each.name or ''}".strip()]
    if not folder.grants:
        yield [folder.location, None, "nobody"]
