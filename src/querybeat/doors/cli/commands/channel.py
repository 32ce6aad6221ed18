"""`querybeat channel`."""

import sys
from typing import Annotated, Any

import typer

from querybeat.client.rest import segment
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import JsonFlag, print_json, print_table, say

app = typer.Typer(name="channel", help="Manage the channels that alerts go to.")

_CHANNELS = "notification_channels"
ChannelName = Annotated[str, typer.Argument(metavar="NAME")]
Address = Annotated[
    str | None,
    typer.Argument(metavar="[URL]", help="An Apprise URL. Default: ask for it, or read a pipe."),
]


@app.command()
@with_client
def add(
    client: Client,
    name: ChannelName,
    address: Address = None,
    channel_id: Annotated[int | None, typer.Option("--id", help="Default: the next.")] = None,
    fallback: Annotated[
        bool, typer.Option("--fallback", help="It stands in where a schedule names no channel.")
    ] = False,
    fallback_user: Annotated[
        str | None, typer.Option(metavar="USER", help="Likewise, for this user's schedules.")
    ] = None,
) -> None:
    """Add a channel."""
    body = {"name": name, "id": channel_id, "fallback": fallback, "fallback_user": fallback_user}
    channel = client.post(_CHANNELS, body | {"url": address or _ask_for_url()})
    say(f"Added channel {channel['name']} ({channel['service']}) with id {channel['id']}.")


@app.command("list")
@with_client
def list_channels(client: Client, as_json: JsonFlag = False) -> None:
    """Every channel, with its unsent alerts and its latest error."""
    channels = list(client.every(_CHANNELS, _CHANNELS))
    if as_json:
        print_json(channels)
        return
    columns = ["id", "name", "service", "fallback", "unsent", "last_sent_at", "last_error"]
    shown = [channel | {"fallback": _stands_in_for(channel)} for channel in channels]
    print_table(columns, ([channel[column] for column in columns] for channel in shown))


@app.command()
@with_client
def test(client: Client, name: ChannelName) -> None:
    """Send a message now."""
    channel = client.post(f"{_path(name)}/test")
    say(f"Channel {channel['name']} took the test message.")


@app.command()
@with_client
def set_url(client: Client, name: ChannelName, address: Address = None) -> None:
    """Replace its URL. Unsent alerts go to the new one."""
    channel = client.put(_path(name), {"url": address or _ask_for_url()})
    say(f"Channel {channel['name']} has a new URL ({channel['service']}).")


@app.command()
@with_client
def set_fallback(
    client: Client,
    name: ChannelName,
    user: Annotated[str | None, typer.Option(help="Only for this user's schedules.")] = None,
    off: Annotated[bool, typer.Option("--off", help="For nobody's.")] = False,
) -> None:
    """Have it hear of grave trouble in schedules that name no channel."""
    channel = client.put(_path(name), {"fallback": not off, "fallback_user": user})
    say(f"Channel {channel['name']} is a fallback for {_stands_in_for(channel) or 'nobody'}.")


@app.command()
@with_client
def remove(
    client: Client,
    name: ChannelName,
    discard_unsent: Annotated[
        bool, typer.Option("--discard-unsent", help="Even if alerts are still to go out.")
    ] = False,
) -> None:
    """Remove a channel that no schedule names."""
    channel = client.delete(_path(name), discard_unsent=discard_unsent)
    say(f"Removed channel {channel['name']}.")


def _path(name: str) -> str:
    if "/" in name:  # It may be a URL with its secrets, which must not travel in a path.
        raise typer.BadParameter("Give the channel's name or id, as `querybeat channel list` does.")
    return f"{_CHANNELS}/{segment(name)}"


def _ask_for_url() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("URL", hide_input=True, err=True))
    if url := sys.stdin.buffer.read().decode("utf-8-sig", "replace").strip():
        return url
    raise typer.BadParameter("Give the channel's URL after its name, or on standard input.")


def _stands_in_for(channel: Any) -> str | None:
    return (channel["fallback_user"] or "everyone") if channel["fallback"] else None
