"""The `querybeat` command. It exits 0 on success, 1 on a failure or refusal, 2 on wrong usage."""

import gc
import importlib
import io
import os
import pkgutil
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from querybeat.doors.cli import commands
from querybeat.doors.cli.client import HomeOption, TokenOption, UrlOption
from querybeat.doors.cli.contents import CommandsByTask
from querybeat.doors.cli.output import note
from querybeat.errors import QuerybeatError


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"querybeat {version('querybeat')}")
        raise typer.Exit


def _before_any_command(
    home: HomeOption = None,
    url: UrlOption = None,
    token: TokenOption = None,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """A scheduler for SQL and data jobs. Try `querybeat demo`."""
    # Each command reads these, so a flag works before its name as well as after it.
    for name, value in (("HOME", home), ("URL", url), ("TOKEN", token)):
        if value:
            os.environ[f"QUERYBEAT_{name}"] = str(value)


def create_cli() -> typer.Typer:
    cli = typer.Typer(
        name="querybeat",
        cls=CommandsByTask,
        callback=_before_any_command,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(commands.__path__):
        app = importlib.import_module(f"{commands.__name__}.{module.name}").app
        if isinstance(app.info.name, str):
            cli.add_typer(app, name=app.info.name, no_args_is_help=True)
        else:
            cli.add_typer(app)
    return cli


def main() -> None:
    # At its default, the collector slows both a node's imports and its bursts of runs.
    # But the syntax trees that caches let go are cycles, which only a full collection frees.
    gc.set_threshold(50_000, 20, 1)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Under cron, the locale may be plain ASCII.
    try:
        create_cli()(prog_name="querybeat")
    except QuerybeatError as error:
        note(f"Error: {error}")
        sys.exit(1)
