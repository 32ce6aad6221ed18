"""`querybeat import`."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from querybeat.client.imports import Imported
from querybeat.doors.cli.client import Client, with_client
from querybeat.doors.cli.output import note, print_data
from querybeat.doors.cli.scripts import read_script
from querybeat.errors import Invalid, QuerybeatError
from querybeat.timing.durations import plural

app = typer.Typer(name="import", help="Print another scheduler's jobs as SQL for plan and apply.")

Prefix = Annotated[str, typer.Option(help="Put this before each schedule's name.")]
Cluster = Annotated[str, typer.Option(help="The cluster that has the jobs, and will run them.")]

_NOT_BLANK = re.compile(r"[^\s\ufeff]")


@app.command()
def crontab(
    file: Annotated[Path, typer.Argument(help="A crontab, or - for standard input.")],
    user_column: Annotated[
        bool | None,
        typer.Option(
            "--user-column/--no-user-column",
            help="Whether each job names its user. Default: in /etc/crontab and cron.d.",
        ),
    ] = None,
    user: Annotated[str | None, typer.Option(help="Whose crontab it is. Default: yours.")] = None,
    time_zone: Annotated[
        str | None, typer.Option(help="The zone of cron's machine. Default: this one's.")
    ] = None,
    prefix: Prefix = "",
) -> None:
    """From a crontab. It needs no node."""
    # The grammar and the model are slow to load, and no other command here needs them.
    from querybeat.doors.cli.this_machine import this_machine
    from querybeat.importing.crontab import read_crontab
    from querybeat.importing.entry import give_names
    from querybeat.importing.writing import as_json

    if user_column is None and _is_system_crontab(file):
        user_column = True
    machine = this_machine(time_zone, user)
    text = read_script(file, errors="replace")  # Cron takes any bytes, as in old comments.
    imported = read_crontab(text, machine, user_column)
    give_names(imported.translated, prefix)
    _print(Imported.model_validate(as_json(imported, warnings=[])))


def _is_system_crontab(file: Path) -> bool:
    folder = file.absolute().parent.name
    return str(file) != "-" and (folder == "cron.d" or (folder, file.name) == ("etc", "crontab"))


@app.command()
@with_client
def qubole(
    client: Client,
    files: Annotated[
        list[Path], typer.Argument(help="Replies to GET scheduler, or - for standard input.")
    ],
    prefix: Prefix = "",
) -> None:
    """From the pages of Qubole's list of schedules."""
    replies = [reply for file in files for reply in _replies_in(file)]
    _print(client.imports.qubole(replies, prefix=prefix))


def _replies_in(file: Path) -> Iterator[Any]:
    """Pages that were fetched in a loop follow each other. Qubole's own client prints a list."""
    text, end = read_script(file), 0
    if not _NOT_BLANK.search(text):
        raise Invalid(f"{file} is empty. Save Qubole's list of schedules in it.")
    while start := _NOT_BLANK.search(text, end):
        try:
            value, end = json.JSONDecoder(parse_float=_number).raw_decode(text, start.start())
            json.dumps(value, ensure_ascii=False, allow_nan=False).encode()  # Python reads NaN.
        except (ValueError, RecursionError) as error:
            raise Invalid(f"{file} is not JSON. {error}.") from None
        yield from value if isinstance(value, list) else [value]


def _number(text: str) -> float:
    """Some tools write the id 12 as 12.0."""
    number = float(text)
    return int(number) if number.is_integer() else number


@app.command("pg_cron")
@with_client
def pg_cron(
    client: Client,
    cluster: Cluster,
    time_zone: Annotated[str | None, typer.Option(help="Default: cron.timezone.")] = None,
    prefix: Prefix = "",
) -> None:
    """From pg_cron, on a PostgreSQL cluster."""
    _print(client.imports.pg_cron(cluster, time_zone=time_zone, prefix=prefix))


@app.command()
@with_client
def hive(
    client: Client,
    cluster: Cluster,
    time_zone: Annotated[
        str | None, typer.Option(help="That of Hive's metastore. Default: HiveServer2's.")
    ] = None,
    namespace: Annotated[str | None, typer.Option(help="Default: HiveServer2's.")] = None,
    prefix: Prefix = "",
) -> None:
    """From a Hive cluster's scheduled queries."""
    _print(client.imports.hive(cluster, time_zone=time_zone, namespace=namespace, prefix=prefix))


def _print(imported: Imported) -> None:
    """What was left out comes last, where it cannot scroll away."""
    print_data(imported.sql)
    for text in (*imported.notes, *imported.warnings):
        note(f"Note: {text}")
    left_out = [job for job in imported.jobs if job.left_out]
    translated = [job for job in imported.jobs if not job.left_out]
    for job in translated:
        for text in job.notes:
            note(f"Note, {job.place}: {text}")
    for job in left_out:
        note(f"Left out, {job.place}: {job.left_out}")
    note(f"Translated {len(translated)} of {plural(len(imported.jobs), 'job')}.")
    if left_out and not translated:
        raise QuerybeatError("No job could be translated.")
