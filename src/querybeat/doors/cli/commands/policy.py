"""`querybeat policy`."""

from typing import Annotated, Any

import typer

from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import JsonFlag, print_facts, print_json
from querybeat.model.rights import POLICY_RIGHTS

app = typer.Typer(name="policy", help="Share or hide one schedule.")

ScheduleName = Annotated[str, typer.Argument(metavar="SCHEDULE", help="Its name or id.")]
Rights = Annotated[
    list[str],
    typer.Argument(metavar="RIGHT...", help=f"Of: {', '.join(sorted(POLICY_RIGHTS))}; or all."),
]
Names = Annotated[list[str] | None, typer.Option(metavar="NAME", help="May be repeated.")]
Everyone = Annotated[bool, typer.Option("--everyone", help="In place of --user and --group.")]


@app.command()
@with_client
def show(client: Client, schedule: ScheduleName, as_json: JsonFlag = False) -> None:
    """Its owner and its entries."""
    policy = client.get("object_policy/policy", source_id=schedule)
    if as_json:
        print_json(policy)
    else:
        _print(policy)


@app.command()
@with_client
def allow(
    client: Client,
    schedule: ScheduleName,
    rights: Rights,
    user: Names = None,
    group: Names = None,
    everyone: Everyone = False,
) -> None:
    """Give rights on it, whatever the roles say."""
    entry = _entry(rights, user, group, everyone)
    _print(client.put("object_policy/add", {"source_id": schedule, "entry": entry}))


@app.command()
@with_client
def deny(
    client: Client,
    schedule: ScheduleName,
    rights: Rights,
    user: Names = None,
    group: Names = None,
    everyone: Everyone = False,
) -> None:
    """Withhold rights on it from all but its owner and admins."""
    entry = _entry(rights, user, group, everyone) | {"access": "deny"}
    _print(client.put("object_policy/add", {"source_id": schedule, "entry": entry}))


@app.command()
@with_client
def forget(
    client: Client,
    schedule: ScheduleName,
    rights: Rights,
    user: Names = None,
    group: Names = None,
    everyone: Everyone = False,
) -> None:
    """Undo an allow or a deny, so that roles decide again."""
    entry = _entry(rights, user, group, everyone)
    _print(client.put("object_policy/remove", {"source_id": schedule, "entry": entry}))


@app.command()
@with_client
def clear(client: Client, schedule: ScheduleName) -> None:
    """Remove all its entries."""
    _print(client.put("object_policy/policy", {"source_id": schedule, "policy": []}))


def _entry(
    rights: list[str], users: list[str] | None, groups: list[str] | None, everyone: bool
) -> dict[str, Any]:
    if everyone == bool(users or groups):
        raise typer.BadParameter("Say for whom: either --user and --group, or --everyone.")
    condition = None if everyone else {"qbol_users": users, "qbol_groups": groups}
    return {"rights": ",".join(rights), "condition": condition}


def _print(policy: Any) -> None:
    rules = "\n".join(policy["rules"]) or "none: roles decide"
    print_facts([("Schedule", policy["name"]), ("Owner", policy["owner"]), ("Policy", rules)])
