"""`querybeat statements`: the SQL that users are waiting for."""

from typing import Annotated

import typer

from querybeat import limits
from querybeat.client.sql import Statement
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import JsonFlag, note, print_replies, print_table, say

app = typer.Typer(name="statements", help="List or cancel live SQL statements.")

_TEXT_CHARS = 80


@app.command("list")
@with_client
def list_statements(client: Client, as_json: JsonFlag = False) -> None:
    """Your own, oldest first. An admin gets everyone's."""
    found = client.statements.live()
    if as_json:
        print_replies(found)
    elif found:
        columns = ["id", "owner", "state", "cluster", "door", "started at", "text"]
        print_table(columns, map(_row, found))
    else:
        note("There are no live statements.")


@app.command()
@with_client
def cancel(
    client: Client,
    statement_id: Annotated[str, typer.Argument(metavar="ID", help="As `list` shows it.")],
) -> None:
    """Stop one, and the rest of its script."""
    client.statements.cancel(statement_id)
    say(f"Statement {statement_id} is being stopped.")


def _row(live: Statement) -> list[object]:
    text = limits.abridged(" ".join(live.text.split()), _TEXT_CHARS)
    return [live.id, live.owner, live.state, live.cluster, live.door, live.started_at, text]
