"""Prints what a statement or a run answered."""

from enum import StrEnum
from typing import Annotated

import typer

from querybeat.client.sql import Result
from querybeat.doors.cli.output import json_text, note, print_data, print_table, say
from querybeat.spreadsheet import to_csv


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


FormatOption = Annotated[
    Format, typer.Option("--format", case_sensitive=False, help="JSON is a line for each result.")
]


def print_result(
    result: Result, form: Format, if_cut: str = "Narrow the query to see the rest."
) -> None:
    print_batch(result, form, is_first=True, is_last=True)
    if result.truncated:
        note(f"The result was cut after {len(result.rows):,} rows. {if_cut}")


def print_batch(batch: Result, form: Format, *, is_first: bool, is_last: bool) -> None:
    """Some of a result's rows. Only a table shows where one batch ends and the next begins."""
    columns, rows = batch.columns, batch.rows
    if form is Format.JSON:
        _print_json_part(batch, is_first, is_last)
        return
    if columns and form is Format.CSV:
        print_data(to_csv(columns if is_first else None, rows))
    elif columns == ["create_statement"]:
        say(f"{rows[0][0]}\n;")
    elif columns:
        print_table(columns, rows, null="NULL")
    for notice in batch.notices:
        note(notice)


def _print_json_part(batch: Result, is_first: bool, is_last: bool) -> None:
    """The batches of a result add up to one object on one line."""
    if is_first:
        print(f'{{"columns": {json_text(batch.columns)}, "rows": [', end="")
    print(json_text(batch.rows)[1:-1], end="")
    if is_last:
        rest = {"truncated": batch.truncated, "notices": batch.notices}
        print("], " + json_text(rest).removeprefix("{"))
    elif batch.rows:
        print(", ", end="")
