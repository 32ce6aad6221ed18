"""`querybeat login` and `querybeat logout`."""

import time
from typing import Annotated

import typer

from querybeat.client import Refused, finding, logins
from querybeat.client.logins import Login
from querybeat.client.rest import Anonymous
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import note, say
from querybeat.errors import QuerybeatError, Unauthenticated, Unavailable

app = typer.Typer()

_POLL_SECONDS = 1


@app.command()
@with_client
def login(
    client: Client,
    print_token: Annotated[
        bool,
        typer.Option(
            "--print-token", help="Print it, for a Hive client. A login that still holds is reused."
        ),
    ] = False,
) -> None:
    """Get a short-lived token by approving a code in a browser, on any machine."""
    earlier = logins.find(client.home, client.node_url)
    if print_token and earlier and _holds(client, earlier):
        say(earlier.token)
        return
    new = _approved(Anonymous(client.url, home=client.home.path))
    logins.keep(client.home, new)
    if earlier:
        _revoke(client, earlier)
    note(f"Logged in to {new.url} as {new.user}, until {new.expires_at}.")
    if finding.node_url(client.home, None) != new.url:
        note(
            f"This home folder has a node of its own. To use this one, set QUERYBEAT_URL={new.url}"
        )
    if client.token:
        note("QUERYBEAT_TOKEN or --token goes before a login. Unset it to use this one.")
    if print_token:
        say(new.token)


@app.command()
@with_client
def logout(client: Client) -> None:
    """Revoke the token that `querybeat login` got, and forget it."""
    found = logins.find(client.home, client.node_url)
    if found is None:
        note(f"You are not logged in to {client.node_url}.")
        return
    try:
        _revoke(client, found)
    except QuerybeatError as error:
        raise Unavailable(
            f"The token is forgotten here, but not revoked, so it holds until {found.expires_at}. "
            f"{error}"
        ) from None
    finally:
        logins.forget(client.home, found)
    note(f"Logged out of {found.url}.")


def _approved(anonymous: Anonymous) -> Login:
    begun = anonymous.post("login")
    note(f"Open {begun['url']} in a browser, and enter this code:\n\n    {begun['code']}\n")
    deadline = time.monotonic() + begun["wait_seconds"]
    while time.monotonic() < deadline:
        reply = anonymous.post("login/token", {"secret": begun["secret"]})
        if token := reply["auth_token"]:
            return Login(anonymous.node_url, reply["user"], token, reply["expires_at"])
        time.sleep(_POLL_SECONDS)
    raise Unauthenticated("Nobody approved the code in time. Run `querybeat login` again.")


def _is_taken(client: Client, found: Login, method: str, path: str) -> bool:
    """Sends a request with the login's token. False if that has ended."""
    try:
        Client(client.url, found.token, home=client.home.path).request(method, path)
    except Refused as refused:
        if refused.status != 401:
            raise
        return False
    return True


def _holds(client: Client, found: Login) -> bool:
    return _is_taken(client, found, "GET", "whoami")


def _revoke(client: Client, found: Login) -> None:
    _is_taken(client, found, "DELETE", "login")
