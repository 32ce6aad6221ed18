"""`querybeat token`."""

from typing import Annotated

import typer

from querybeat.config.home import Home
from querybeat.doors.cli.client import Client, HomeOption, with_client
from querybeat.doors.cli.output import (
    JsonFlag,
    cell_text,
    note,
    print_replies,
    print_table,
    say,
)

app = typer.Typer(name="token", help="Make, list, expire and revoke tokens.")

_WHEN = "A duration such as '90 days', or a time in UTC."
TokenId = Annotated[int, typer.Argument(metavar="ID", help="As `querybeat token list` shows it.")]
Holder = Annotated[str | None, typer.Option(help="Default: you. Only admins may name another.")]


@app.command()
@with_client
def add(
    client: Client,
    user: Holder = None,
    label: Annotated[str, typer.Option(help="What it is for.")] = "",
    expires: Annotated[str | None, typer.Option(metavar="WHEN", help=_WHEN)] = None,
) -> None:
    """Make a token and print it. It is never shown again."""
    token = client.tokens.add(user, label=label, expires=expires)
    note(f"Token {token.id} of {token.user} expires {cell_text(token.expires_at, 'never')}.")
    say(token.auth_token)


@app.command("list")
@with_client
def list_tokens(
    client: Client,
    user: Holder = None,
    everyone: Annotated[bool, typer.Option("--all", help="Everyone's, for admins.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """What is known of each token."""
    if user and everyone:
        raise typer.BadParameter("Give --user or --all, not both.")
    tokens = list(client.tokens.search(user, everyone=everyone))
    if as_json:
        print_replies(tokens)
        return
    columns = ["id", "user", "label", "state", "created_at", "expires_at"]
    rows = [
        [each.id, each.user, each.label, each.state, each.created_at, each.expires_at]
        for each in tokens
    ]
    print_table(columns, rows)


@app.command()
@with_client
def expire(
    client: Client, token_id: TokenId, when: Annotated[str, typer.Argument(help=_WHEN)]
) -> None:
    """Set when a token stops working."""
    token = client.tokens.expire(token_id, when)
    say(f"Token {token_id} of {token.user} expires {cell_text(token.expires_at, 'never')}.")


@app.command()
@with_client
def revoke(client: Client, token_id: TokenId) -> None:
    """Stop a token now, on every node."""
    token = client.tokens.revoke(token_id)
    say(f"Revoked token {token_id} of {token.user}.")


@app.command()
def recover(home: HomeOption = None) -> None:
    """Write a new admin token to the home folder, whether or not a node is running."""
    from querybeat.service.admin.tokens import recover_admin

    found = Home.find(home)
    recover_admin(found)
    say(f"User admin has a new token, in {found.admin_token}.")
    note("Its earlier tokens still work. See `querybeat token list` and `querybeat token revoke`.")
