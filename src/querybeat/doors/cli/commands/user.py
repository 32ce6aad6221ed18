"""`querybeat user`."""

from typing import Annotated

import typer

from querybeat.client.rest import segment
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import JsonFlag, note, print_facts, print_json, print_table, say

app = typer.Typer(name="user", help="Add, list, link and disable users.")

UserName = Annotated[str, typer.Argument(metavar="NAME")]


@app.command()
@with_client
def add(
    client: Client,
    name: UserName,
    group: Annotated[
        list[str] | None, typer.Option(help="A group to join. Default: system-user.")
    ] = None,
    email: str | None = None,
    service: Annotated[bool, typer.Option("--service", help="It is a program.")] = False,
) -> None:
    """Add a user, and print their token."""
    kind = "service" if service else "regular"
    body = {"name": name, "groups": group, "invitee_email": email, "user_type": kind}
    user = client.post("users/invite_new", body)
    note(f"Added user {user['name']}, in {', '.join(user['groups'])}.")
    if user["auth_token"]:
        say(user["auth_token"])
    else:
        note("An admin can give them a token with `querybeat token add --user`.")


@app.command("list")
@with_client
def list_users(client: Client, as_json: JsonFlag = False) -> None:
    """Everyone, with their groups."""
    users = list(client.every("users", "users"))
    if as_json:
        print_json(users)
        return
    rows = [
        (
            user["id"],
            user["name"],
            user["email"],
            ", ".join(user["groups"]),
            _state(user["disabled"]),
        )
        for user in users
    ]
    print_table(["id", "name", "email", "groups", "state"], rows)


@app.command()
@with_client
def show(
    client: Client,
    name: Annotated[str | None, typer.Argument(help="Default: you.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """One user's groups and roles."""
    user = client.get(f"users/{segment(name)}" if name else "whoami")
    if as_json:
        print_json(user)
        return
    print_facts(
        [
            ("User", f"{user['name']} (id {user['id']}, {user['user_type']})"),
            ("Email", user["email"]),
            ("State", _state(user["disabled"])),
            ("Groups", ", ".join(user["groups"])),
            ("Roles", ", ".join(user["roles"])),
        ]
    )


@app.command()
@with_client
def disable(client: Client, name: UserName) -> None:
    """Stop their tokens, and pause their schedules."""
    reply = client.post("accounts/disable_qbol_user", {"qbol_user_id": name})
    say(f"Disabled user {name}. Schedules paused: {reply['schedules_paused']}.")


@app.command()
@with_client
def enable(client: Client, name: UserName) -> None:
    """Let their tokens work again."""
    client.post("accounts/enable_qbol_user", {"qbol_user_id": name})
    say(f"Enabled user {name}. Their paused schedules stay paused until someone resumes them.")


@app.command()
@with_client
def link(
    client: Client,
    name: UserName,
    subject: Annotated[str, typer.Argument(help="The account's `sub` claim at the provider.")],
) -> None:
    """Let an account of the OpenID Connect provider sign in as this user."""
    account = client.put(f"users/{segment(name)}/provider_account", {"subject": subject})
    say(f"Subject {subject} of {account['issuer']} now signs in as {name}.")


@app.command()
@with_client
def unlink(client: Client, name: UserName) -> None:
    """Part a user from their provider's account, its groups and its short-lived tokens."""
    account = client.delete(f"users/{segment(name)}/provider_account")
    say(f"Subject {account['subject']} of {account['issuer']} no longer signs in as {name}.")


def _state(disabled: bool) -> str:
    return "disabled" if disabled else "enabled"
