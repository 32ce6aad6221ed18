"""Prints what a statement or a run answered."""

import json
from enum import StrEnum
from typing import Annotated, Any

import typer

from querybeat.doors.cli.output import note, print_table, say
from querybeat.doors.spreadsheet import to_csv


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="JSON is a line for each result.")
]


def print_result(result: dict[str, Any], form: Format) -> None:
    columns, rows = result["columns"], result["rows"]
    if form is Format.JSON:
        print(json.dumps(result, ensure_ascii=False))
        return
    if columns and form is Format.CSV:
        print(to_csv(columns, rows), end="")
    elif columns == ["create_statement"]:
        say(f"{rows[0][0]}\n;")
    elif columns:
        print_table(columns, rows, null="NULL")
    for notice in result["notices"]:
        note(notice)
    if result["truncated"]:
        note(f"The result was cut after {len(rows):,} rows. Narrow the query to see the rest.")
