"""The options that name a node, and the client that a command is given for it."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Concatenate, ParamSpec

import typer

import querybeat.client

P = ParamSpec("P")

_PANEL = "Node"
HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home", help="The home folder. Default: QUERYBEAT_HOME.", rich_help_panel=_PANEL
    ),
]
UrlOption = Annotated[
    str | None,
    typer.Option("--url", envvar="QUERYBEAT_URL", help="The node's URL.", rich_help_panel=_PANEL),
]
TokenOption = Annotated[
    str | None,
    typer.Option("--token", envvar="QUERYBEAT_TOKEN", help="Your token.", rich_help_panel=_PANEL),
]


class Client(querybeat.client.Client):
    user_agent = "querybeat"  # By this the audit log knows the command line.


def with_client(command: Callable[Concatenate[Client, P], None]) -> Callable[..., None]:
    """Gives a command --home, --url and --token, and passes it the `Client` that they name."""

    @functools.wraps(command)
    def run(home: Path | None, url: str | None, token: str | None, **arguments: Any) -> None:
        called: Callable[..., None] = command
        called(Client(url, token, home=home), **arguments)

    options = {"home": HomeOption, "url": UrlOption, "token": TokenOption}
    own = list(inspect.signature(command).parameters.values())[1:]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for name, kind in options.items()
    ]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in [*own, *added]}
    return run
