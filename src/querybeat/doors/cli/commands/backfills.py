"""`querybeat backfills`: those that were started."""

from typing import Annotated

import typer

from querybeat import limits
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.following import WaitFlag, follow_backfill, tally
from querybeat.doors.cli.output import JsonFlag, note, print_facts, print_json, print_table, say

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
    found = client.get("backfills", schedule=schedule, per_page=limit)["backfills"]
    if as_json:
        print_json(found)
    elif found:
        keys = ("id", "schedule", "state", "ended", "total", "author", "asked_for")
        rows = [[each[key] for key in keys] for each in found]
        print_table([key.replace("_", " ") for key in keys], rows)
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
    found = client.get(f"backfills/{backfill_id}")
    if as_json:
        print_json(found)
        return
    print_facts(
        [
            ("Backfill", f"{found['id']}, by {found['author']} at {found['created_at']}"),
            ("Schedule", found["schedule"] or "every schedule"),
            ("Asked for", found["asked_for"]),
            ("State", found["state"]),
            ("Ended", f"{found['ended']:,} of {found['total']:,}"),
            ("Runs", tally(found["runs"])),
        ]
    )


@app.command()
@with_client
def cancel(client: Client, backfill_id: BackfillId) -> None:
    """Stop it. Slots whose run had not begun stay as they were."""
    found = client.post(f"backfills/{backfill_id}/cancel")
    say(f"Backfill {backfill_id} is {found['state']}: {tally(found['runs'])}.")
