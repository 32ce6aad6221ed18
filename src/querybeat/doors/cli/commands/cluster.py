"""`querybeat cluster list`, `test`, `pause` and `resume`."""

from typing import Annotated

import typer

from querybeat.client.clusters import Cluster
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import JsonFlag, note, print_replies, print_table, say
from querybeat.errors import QuerybeatError

app = typer.Typer(
    name="cluster", help="See, test, pause and resume clusters.", no_args_is_help=True
)

Name = Annotated[str, typer.Argument(help="The cluster's name in querybeat.toml.")]


@app.command("list")
@with_client
def list_clusters(client: Client, as_json: JsonFlag = False) -> None:
    """List the clusters that you may use, with their state and their runs."""
    found = client.clusters.all()
    if as_json:
        print_replies(found)
    elif found:
        columns = ["name", "engine", "state", "size", "live", "queued", "why"]
        print_table(columns, map(_row, found))
    else:
        note("There is no cluster that you may use.")


def _row(cluster: Cluster) -> list[object]:
    state = cluster.state + (", paused" if cluster.paused else "")
    why = cluster.error if cluster.nodes else "No running node executes on it."
    counts = [cluster.size, cluster.live, cluster.queued]
    return [cluster.name, cluster.engine, state, *counts, why or ""]


@app.command()
@with_client
def test(client: Client, name: Name) -> None:
    """Run a trivial query on a cluster, from the node. It wakes nothing."""
    probe = client.clusters.test(name)
    if probe.answers:
        say(f"Cluster '{name}' answered in {probe.seconds:.2f} s.")
    elif probe.cluster.state == "suspended":
        raise QuerybeatError(f"Cluster '{name}' is suspended. `querybeat cluster resume` wakes it.")
    else:
        raise QuerybeatError(probe.reason)


@app.command()
@with_client
def pause(client: Client, name: Name) -> None:
    """Start no more runs on a cluster. Live runs go on, and the others stay queued."""
    cluster = client.clusters.pause(name)
    say(f"Cluster '{name}' is paused. Runs: {cluster.live} live, {cluster.queued} queued.")


@app.command()
@with_client
def resume(client: Client, name: Name) -> None:
    """End a pause. A cluster that sleeps, or whose resume failed, is woken."""
    cluster = client.clusters.resume(name)
    say(f"Cluster '{name}' is {cluster.state}, and not paused. Runs: {cluster.queued} queued.")
