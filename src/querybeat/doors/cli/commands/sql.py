"""`querybeat sql`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.conversation import Conversation
from querybeat.doors.cli.output import JsonFlag
from querybeat.doors.cli.results import Format, FormatOption
from querybeat.doors.cli.scripts import read_script
from querybeat.model.command import Dialect

app = typer.Typer()


@app.command()
@with_client
def sql(
    client: Client,
    texts: Annotated[
        list[str] | None, typer.Option("-e", "--execute", help="Run this SQL. May be repeated.")
    ] = None,
    files: Annotated[
        list[Path] | None, typer.Option("-f", "--file", help="Run this script. May be repeated.")
    ] = None,
    cluster: Annotated[str | None, typer.Option(help="Default: the one named default.")] = None,
    dialect: Annotated[Dialect | None, typer.Option(help="For the embedded engine.")] = None,
    form: FormatOption = Format.TABLE,
    as_json: JsonFlag = False,
    all_rows: Annotated[
        bool, typer.Option("--all", help="Stream every row, however many there are.")
    ] = False,
) -> None:
    """Run SQL from -e, -f or standard input, or open a shell. It stops at the first error."""
    if texts and files:
        raise typer.BadParameter("Give -e or -f, not both.")
    form = Format.JSON if as_json else form
    conversation = Conversation(client.session(cluster=cluster, dialect=dialect), form, all_rows)
    if not (texts or files) and sys.stdin.isatty():
        from querybeat.doors.cli.shell import interact

        interact(conversation)
        return
    for script in texts or [read_script(path) for path in files or [Path("-")]]:
        conversation.run(script)
