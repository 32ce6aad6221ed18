"""`querybeat role`."""

from typing import Annotated, Any

import typer

from querybeat.client.rest import segment
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import JsonFlag, print_json, print_table, say
from querybeat.model.rights import Right

app = typer.Typer(name="role", help="Name sets of rights, for groups to hold.")

_RIGHTS = f"Of: {', '.join(right for right in Right if right is not Right.ADMIN)}; or all."
_CAP = "How many runs each user who holds the role may have running."
RoleName = Annotated[str, typer.Argument(metavar="ROLE")]
Rights = Annotated[list[str], typer.Argument(metavar="RIGHT...", help=_RIGHTS)]
Owners = Annotated[
    list[str] | None,
    typer.Option(metavar="USER", help="Only on what this user owns, or only to act as them."),
]
Clusters = Annotated[list[str] | None, typer.Option(metavar="NAME", help="Narrows use_cluster.")]


@app.command()
@with_client
def add(
    client: Client,
    name: RoleName,
    allow: Annotated[list[str] | None, typer.Option(metavar="RIGHT", help=_RIGHTS)] = None,
    owner: Owners = None,
    cluster: Clusters = None,
    group: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A group that gets it.")
    ] = None,
    max_running: Annotated[int | None, typer.Option(metavar="N", min=1, help=_CAP)] = None,
) -> None:
    """Add a role, with its first rule."""
    if not allow and (owner or cluster):
        raise typer.BadParameter("--owner and --cluster narrow the rights of --allow. Give some.")
    policies = [_statement("allow", allow, owner, cluster)] if allow else []
    role = {"name": name, "policies": policies, "groups": group, "max_running": max_running}
    _print([client.post("roles", role)])


@app.command("list")
@with_client
def list_roles(client: Client, as_json: JsonFlag = False) -> None:
    """Every role, with its rules."""
    roles = list(client.every("roles", "roles"))
    if as_json:
        print_json(roles)
    else:
        _print(roles)


@app.command()
@with_client
def allow(
    client: Client, name: RoleName, rights: Rights, owner: Owners = None, cluster: Clusters = None
) -> None:
    """Add a rule that allows."""
    _add_rule(client, name, _statement("allow", rights, owner, cluster))


@app.command()
@with_client
def deny(
    client: Client, name: RoleName, rights: Rights, owner: Owners = None, cluster: Clusters = None
) -> None:
    """Add a rule that denies. It beats what any role allows."""
    _add_rule(client, name, _statement("deny", rights, owner, cluster))


@app.command()
@with_client
def forget(
    client: Client,
    name: RoleName,
    number: Annotated[int, typer.Argument(min=1, help="As `querybeat role list` shows it.")],
) -> None:
    """Take one rule out."""
    _print([client.delete(f"roles/{segment(name)}/policies/{number}")])


@app.command()
@with_client
def cap(
    client: Client,
    name: RoleName,
    max_running: Annotated[int, typer.Argument(metavar="N", min=0, help=_CAP)],
) -> None:
    """Cap each holder's running runs, over all nodes. 0 lifts the cap."""
    _print([client.put(f"roles/{segment(name)}", {"max_running": max_running})])


@app.command()
@with_client
def remove(client: Client, name: RoleName) -> None:
    """Delete a role, and so take it from its groups."""
    client.delete(f"roles/{segment(name)}")
    say(f"Removed role {name}.")


def _statement(
    access: str, rights: list[str], owners: list[str] | None, clusters: list[str] | None
) -> dict[str, Any]:
    condition = {"qbol_users": owners or None, "clusters": clusters or None}
    return {"access": access, "rights": ",".join(rights), "condition": condition}


def _add_rule(client: Client, name: str, statement: dict[str, Any]) -> None:
    _print([client.post(f"roles/{segment(name)}/policies", {"policy": statement})])


def _print(roles: list[Any]) -> None:
    rows = []
    for role in roles:
        rules = [f"{number}. {rule}" for number, rule in enumerate(role["rules"], start=1)]
        if most := role.get("max_running"):
            rules.append(f"At most {most} running")
        rows.append((role["id"], role["name"], "\n".join(rules) or None))
    print_table(["id", "name", "rules"], rows)
