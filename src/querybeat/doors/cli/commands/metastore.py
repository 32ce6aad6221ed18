"""`querybeat metastore`."""

import json
from typing import Annotated

import typer

from querybeat.config.home import Home
from querybeat.config.passwords import has_password, without_password
from querybeat.doors.cli.client import HomeOption
from querybeat.doors.cli.output import note, say
from querybeat.timing.durations import plural

app = typer.Typer(name="metastore", help="Move from SQLite to PostgreSQL.")

_CHIEF_TABLES = {"schedules": "schedule", "runs": "run", "users": "user"}
_DEFAULT_CLUSTER = '[clusters.default]\nurl = "duckdb:///warehouse.duckdb"'


@app.command()
def move(
    to: Annotated[
        str,
        typer.Option(
            metavar="URL", help="An empty PostgreSQL database. PGPASSWORD may hold its password."
        ),
    ],
    home: HomeOption = None,
) -> None:
    """Copy everything from a stopped node's SQLite metastore, and verify it. Safe to repeat."""
    from querybeat.service.admin import moving

    found = Home.find(home)
    moved = moving.move(found, to)
    rows = plural(sum(moved.rows.values()), "row")
    if moved.already:
        say(f"That database has these {rows} from an earlier move. Nothing was copied.")
    else:
        chief = (plural(moved.rows[table], unit) for table, unit in _CHIEF_TABLES.items())
        say(f"Copied and verified {rows}, with {', '.join(chief)}. {moved.file} is unchanged.")
    if moved.with_nul:
        note(f"PostgreSQL stores no NUL, so U+FFFD stands for it in {', '.join(moved.with_nul)}.")

    say(f"\nPut this at the top of {found.configuration}:\n")
    say(_settings_for(to))
    if moved.unnamed_warehouse:
        say(f"\nPut this at its end, to keep the embedded warehouse:\n\n{_DEFAULT_CLUSTER}")
    say("\nThen run `querybeat config check` and `querybeat serve`.")


def _settings_for(url: str) -> str:
    """A password is never printed."""
    if not has_password(url):
        return f"metastore = {json.dumps(url, ensure_ascii=False)}"
    if has_password(without_password(url)):  # It is one of the URL's options.
        return 'metastore = "${METASTORE_URL}"'
    return _settings_for(without_password(url)) + '\nmetastore_password = "${METASTORE_PASSWORD}"'
