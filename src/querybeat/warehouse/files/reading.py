"""The rows of an external table, out of the files that it has now."""

import glob
import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from querybeat.storage.backend import is_hidden
from querybeat.storage.roots import is_remote
from querybeat.warehouse import partitions
from querybeat.warehouse.catalog import Field, Table
from querybeat.warehouse.duck import literal, text_list
from querybeat.warehouse.files import fields, text
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.partitions import Partition
from querybeat.warehouse.queries.plan import Scan
from querybeat.warehouse.work import Work


def scan(work: Work, wanted: Scan) -> str:
    table = wanted.table
    chosen = [Partition((), table.location)]
    if wanted.partitions:
        chosen = partitions.found_by(work, wanted.partitions)
        work.execution.log(f"Reading {len(chosen):,} partition(s) of {table.name}.")
    return rows_in(work, table, chosen)


def rows_in(work: Work, table: Table, chosen: Sequence[Partition]) -> str:
    """A query for the rows in the locations of some partitions."""
    with work.warehouse.file_locks.holding([Claim(table.id, exclusive=False)], work.execution):
        files = [data_files(work, partition.location or "") for partition in chosen]
        if not any(files):
            return no_rows(table.fields.values())
        read = _parquet if table.layout.format == "PARQUET" else _text
        rows = read(work, table, files)
    columns = ", ".join(f"content.{column.sql}" for column in table.columns)
    if not table.partition_columns:
        return f"SELECT {columns} FROM ({rows}) AS content"
    keys = f"from_json({literal(json.dumps([each.key for each in chosen]))}, '[[\"VARCHAR\"]]')"
    return (
        f"SELECT {columns}, {partitions.values_sql(table, 'known.key')} FROM ({rows}) AS content "
        f"JOIN unnest({keys}) WITH ORDINALITY AS known(key, number) "
        'ON known.number = content."$partition"'
    )


def no_rows(wanted: Iterable[Field]) -> str:
    columns = (f"NULL::{each.duckdb_type} AS {each.sql}" for each in wanted)
    return f"SELECT {', '.join(columns)} WHERE false"


def data_files(work: Work, folder: str) -> list[str]:
    if folder not in work.listings:
        work.check_cancel()
        resolved = work.warehouse.locate(folder)
        found = work.warehouse.storage.files(resolved, recursive=True)
        work.listings[folder] = [
            file.location for file in found if file.size and not is_hidden(file.location, resolved)
        ]
    return work.listings[folder]


def _text(work: Work, table: Table, files: Sequence[Sequence[str]]) -> str:
    layout, width = table.layout, len(table.columns)
    copy, download = work.scratch_file(), work.scratch_file()
    with copy.open("w", encoding="utf-8", newline="") as target:
        for number, locations in enumerate(files, 1):
            for location in locations:
                path = download if is_remote(location) else Path(location)
                if path is download:
                    work.warehouse.storage.download(location, download)
                for piece in text.clean_copy(path, location, layout, number, width):
                    work.check_cancel()
                    target.write(piece)
    columns = ", ".join(
        f"{fields.parsed(f'line.c{position}', table.types[column.name], layout)} AS {column.sql}"
        for position, column in enumerate(table.columns)
    )
    lines = text.read_copy(copy, layout, width)
    return f'SELECT {columns}, line.partition AS "$partition" FROM {lines} AS line'


def _parquet(work: Work, table: Table, files: Sequence[Sequence[str]]) -> str:
    """Columns go by name. One that a file lacks is NULL."""
    pairs = [(path, number) for number, paths in enumerate(files, 1) for path in paths]
    patterns = text_list(sorted({glob.escape(path) for path, _ in pairs}))
    options = "union_by_name = true, hive_partitioning = false, filename = '$file'"
    content = f"read_parquet({patterns}, {options})"
    present = {name.lower() for name in work.cursor.sql(f"FROM {content}").columns}
    columns = ", ".join(
        f"TRY_CAST({f'content.{column.sql}' if column.name in present else 'NULL'} "
        f"AS {column.duckdb_type}) AS {column.sql}"
        for column in table.columns
    )
    if not table.partition_columns:
        return f"SELECT {columns} FROM {content} AS content"
    owners = ", ".join(f"({literal(path)}, {number})" for path, number in pairs)
    return (
        f'SELECT {columns}, owner.number AS "$partition" FROM {content} AS content '
        f'JOIN (VALUES {owners}) AS owner(path, number) ON owner.path = content."$file"'
    )
