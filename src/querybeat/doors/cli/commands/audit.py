"""`querybeat audit`."""

from typing import Annotated

import typer

from querybeat.client.access import AuditEntry
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import JsonFlag, print_replies, print_table
from querybeat.timing.zones import format_utc

app = typer.Typer()


@app.command()
@with_client
def audit(
    client: Client,
    user: Annotated[str | None, typer.Option(help="Who did it.")] = None,
    action: Annotated[str | None, typer.Option(help="Such as schedule, or user.add.")] = None,
    target: Annotated[str | None, typer.Option(help="The name of what it was done to.")] = None,
    door: Annotated[
        str | None, typer.Option(help="sql, rest, cli, hiveserver2, console, signal.")
    ] = None,
    refused: Annotated[bool, typer.Option("--refused", help="Only refusals.")] = False,
    since: Annotated[str | None, typer.Option(help="A time in UTC, or such as '2 days'.")] = None,
    limit: Annotated[int, typer.Option(min=1)] = 50,
    as_json: JsonFlag = False,
) -> None:
    """Who changed or was refused what, through which door. Newest first."""
    wanted = {"user": user, "action": action, "target": target, "door": door, "since": since}
    entries = list(client.audit.search(refused=refused or None, limit=limit, **wanted))
    if as_json:
        print_replies(entries)
    else:
        print_table(["at", "user", "door", "action", "target", "detail"], map(_row, entries))


def _row(entry: AuditEntry) -> list[str]:
    """On one line, so that a user's text cannot pass for another entry."""
    action = entry.action + (" (refused)" if entry.refused else "")
    cells = [format_utc(entry.at), entry.user, entry.door, action, entry.target, entry.detail]
    return [" ".join(cell.split()) for cell in cells]
