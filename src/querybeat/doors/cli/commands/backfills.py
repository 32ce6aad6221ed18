"""`querybeat backfills`: those that were started."""

from typing import Annotated

import typer

from querybeat import limits
from querybeat.client.backfills import tally
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.following import WaitFlag, follow_backfill
from querybeat.doors.cli.output import (
    JsonFlag,
    note,
    print_facts,
    print_json,
    print_replies,
    print_table,
    say,
)
from querybeat.timing.zones import format_utc

app = typer.Typer(name="backfills", help="Follow or cancel backfills and bulk reruns.")

BackfillId = Annotated[int, typer.Argument(metavar="BACKFILL", help="Its id.")]


@app.command("list")
@with_client
def list_backfills(
    client: Client,
    schedule: Annotated[str | None, typer.Argument(help="A schedule's name or id.")] = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, max=limits.PAGE_SIZE)] = 20,
    as_json: JsonFlag = False,
) -> None:
    """Newest first."""
    found = client.backfills.latest(schedule, limit=limit)
    if as_json:
        print_replies(found)
    elif found:
        columns = ["id", "schedule", "state", "ended", "total", "author", "asked for"]
        rows = [
            [
                each.id,
                each.schedule,
                each.state,
                each.ended,
                each.total,
                each.author,
                each.asked_for,
            ]
            for each in found
        ]
        print_table(columns, rows)
    else:
        note("There are no backfills. `querybeat backfill` starts one.")


@app.command()
@with_client
def show(
    client: Client, backfill_id: BackfillId, wait: WaitFlag = False, as_json: JsonFlag = False
) -> None:
    """Its progress. With --wait, as a bar."""
    if wait and as_json:
        raise typer.BadParameter("Give --wait or --json, not both.")
    if wait:
        follow_backfill(client, backfill_id)
        return
    found = client.backfills.get(backfill_id)
    if as_json:
        print_json(found.raw)
        return
    print_facts(
        [
            ("Backfill", f"{found.id}, by {found.author} at {format_utc(found.created_at)}"),
            ("Schedule", found.schedule or "every schedule"),
            ("Asked for", found.asked_for),
            ("State", found.state),
            ("Ended", f"{found.ended:,} of {found.total:,}"),
            ("Runs", tally(found.runs)),
        ]
    )


@app.command()
@with_client
def cancel(client: Client, backfill_id: BackfillId) -> None:
    """Stop it. Slots whose run had not begun stay as they were."""
    found = client.backfills.cancel(backfill_id)
    say(f"Backfill {backfill_id} is {found.state}: {tally(found.runs)}.")
