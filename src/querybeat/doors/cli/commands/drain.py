"""`querybeat drain`."""

import time
from typing import Annotated

import typer

from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import note, say
from querybeat.errors import QuerybeatError
from querybeat.timing.durations import plural

app = typer.Typer()

_POLL_SECONDS = 0.5


@app.command()
@with_client
def drain(
    client: Client,
    undo: Annotated[bool, typer.Option("--undo", help="Have it take runs again.")] = False,
) -> None:
    """Have a node take no more runs, and wait for its live ones however long they take."""
    if undo:
        say(f"Node {client.nodes.undo_drain().node} takes runs again.")
        return
    load = client.nodes.drain()
    node = load.node
    if load.live:
        note(f"Node {node} takes no more runs. Waiting for {plural(len(load.live), 'live run')}.")
    while load.live:
        time.sleep(_POLL_SECONDS)
        load = client.nodes.load()
        if load.node != node:
            raise QuerybeatError(
                f"Node {load.node} answered in place of {node}, which may not be drained. "
                "Give --url the node's own address, not a load balancer's."
            )
        if not load.draining:
            raise QuerybeatError(f"Node {node} takes runs again: someone undid the drain.")
    say(f"Node {node} is drained, and safe to stop. `querybeat drain --undo` puts it back to work.")
