"""`querybeat group`."""

from typing import Annotated, Any

import typer

from querybeat.client.rest import segment
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import JsonFlag, print_json, print_table, say

app = typer.Typer(name="group", help="Gather users in groups, and give groups roles.")

GroupName = Annotated[str, typer.Argument(metavar="GROUP")]
Users = Annotated[list[str] | None, typer.Option(metavar="USER", help="May be repeated.")]
Roles = Annotated[list[str] | None, typer.Option(metavar="NAME", help="May be repeated.")]


@app.command()
@with_client
def add(client: Client, name: GroupName, member: Users = None, role: Roles = None) -> None:
    """Add a group."""
    _print([client.post("groups", {"name": name, "members": member, "roles": role})])


@app.command("list")
@with_client
def list_groups(client: Client, as_json: JsonFlag = False) -> None:
    """Every group, with its members and roles."""
    groups = list(client.every("groups", "groups"))
    if as_json:
        print_json(groups)
    else:
        _print(groups)


@app.command()
@with_client
def change(
    client: Client,
    name: GroupName,
    add_member: Users = None,
    remove_member: Users = None,
    add_role: Roles = None,
    remove_role: Roles = None,
    rename: Annotated[str | None, typer.Option(metavar="NAME")] = None,
) -> None:
    """Change its members, roles or name."""
    body = {
        "name": rename,
        "members": add_member,
        "removed_members": remove_member,
        "roles": add_role,
        "removed_roles": remove_role,
    }
    if not any(body.values()):
        raise typer.BadParameter("Say what to change, such as --add-member USER.")
    _print([client.put(f"groups/{segment(name)}", body)])


@app.command()
@with_client
def remove(client: Client, name: GroupName) -> None:
    """Delete a group. Its users and roles stay."""
    client.delete(f"groups/{segment(name)}")
    say(f"Removed group {name}.")


def _print(groups: list[Any]) -> None:
    rows = [
        (group["id"], group["name"], ", ".join(group["members"]), ", ".join(group["roles"]))
        for group in groups
    ]
    print_table(["id", "name", "members", "roles"], rows)
