"""Reads Parquet, and ORC as Parquet. The table's types decide, whatever each file's are."""

import glob
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import duckdb

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Field, Table
from querybeat.warehouse.duck import literal, text_list
from querybeat.warehouse.files.conversion import Converted, Converter
from querybeat.warehouse.files.damage import Damage, conditions_for
from querybeat.warehouse.work import Work

_UNNAMED = re.compile(r"_col\d+")  # As Hive names the columns of a directory that it writes.


class _Schema(NamedTuple):
    """What files must share to be read as one."""

    columns: str
    zone: str | None


def rows_in(work: Work, paths: Sequence[str], wanted: Sequence[Field], damage: Damage) -> str:
    """A query for `$file` and the table's columns. `paths` stand for `damage.files`."""
    alike: dict[_Schema, dict[str, int]] = defaultdict(dict)
    schemas = _schemas(work, paths)
    for number, path in enumerate(paths):
        alike[schemas[path]][path] = number
    queries = (_rows(work, files, schema.zone, wanted, damage) for schema, files in alike.items())
    return " UNION ALL ".join(queries)


def places_in(table: Table, names: Sequence[str]) -> dict[Field, int]:
    """Where each of the table's columns is among a file's."""
    names = [name.lower() for name in names]
    if _goes_by_position(table, names):
        return dict(zip(table.columns, range(len(names)), strict=False))
    return {column: names.index(column.name) for column in table.columns if column.name in names}


def _goes_by_position(table: Table, names: Sequence[str]) -> bool:
    if table.layout.format == "PARQUET":
        return table.layout.parquet_by_position
    return table.layout.orc_by_position or all(map(_UNNAMED.fullmatch, names))


def _patterns(paths: Sequence[str]) -> str:
    return text_list(map(glob.escape, paths))


def _schemas(work: Work, paths: Sequence[str]) -> dict[str, _Schema]:
    # Hive stores an INT96 timestamp as UTC, and names the zone in which it is to be shown.
    sql = f"""
        SELECT file_name, columns, CASE WHEN has_int96 THEN zone END FROM (
            SELECT file_name, bool_or(type = 'INT96') AS has_int96,
                list((name, duckdb_type, num_children) ORDER BY column_id)::VARCHAR AS columns
            FROM parquet_schema({_patterns(paths)}) GROUP BY 1
        ) LEFT JOIN (
            SELECT file_name, decode(value) AS zone FROM parquet_kv_metadata({_patterns(paths)})
            SEMI JOIN (
                FROM parquet_file_metadata({_patterns(paths)}) WHERE created_by LIKE 'parquet-mr%'
            ) USING (file_name)
            WHERE key = 'writer.time.zone'::BLOB
        ) USING (file_name)"""
    try:
        return {path: _Schema(columns, zone) for path, columns, zone in work.ask(sql)}
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:
        named = [path for path in paths if path in str(error)]
        if not named or isinstance(error, duckdb.IOException):
            raise
        raise StatementFailed(
            f"Cannot read {max(named, key=len)}: it is not a whole Parquet file. Mend or remove it."
        ) from None


def _rows(
    work: Work, files: dict[str, int], zone: str | None, wanted: Sequence[Field], damage: Damage
) -> str:
    table, paths = damage.table, list(files)
    first = work.cursor.sql(f"FROM read_parquet({_patterns(paths[:1])}, hive_partitioning = false)")
    places = places_in(table, first.columns)
    converter = Converter(table.layout, zone)
    columns = {
        column: converter.convert(f"c{place}", first.types[place], column.hive_type)
        for column, place in places.items()
        if column in wanted
    }
    for what in _mismatches(table, first.columns, places, wanted):
        damage.note(what, min(files.values()), count=len(files))

    # Named by position, so that no column of a file hides one that DuckDB adds.
    aliases = ", ".join(f"c{place}" for place in range(len(first.columns)))
    owners = ", ".join(f"({literal(path)}, {number})" for path, number in files.items())
    options = "hive_partitioning = false, filename = '$path'"
    content = (
        f'(SELECT content.*, owner.number AS "$file", file_row_number + 1 AS "$line" '
        f"FROM read_parquet({_patterns(paths)}, {options}) AS content({aliases}) "
        f'JOIN (VALUES {owners}) AS owner(path, number) ON owner.path = content."$path")'
    )
    damage.count_rows(work, content, conditions_for(table, columns))
    values = ", ".join(
        f"{columns.get(column, Converted(f'NULL::{column.duckdb_type}')).value} AS {column.sql}"
        for column in table.columns
    )
    return f'SELECT {values}, "$file" FROM {content}'


def _mismatches(
    table: Table, names: Sequence[str], places: dict[Field, int], wanted: Sequence[Field]
) -> list[str]:
    names = [name.lower() for name in names]
    is_parquet = table.layout.format == "PARQUET"
    advice = ""
    if is_parquet and not places:
        advice = "To match columns by position, set 'parquet.column.index.access' = 'true'."
    found = []
    if lacking := [column.name for column in wanted if column not in places]:
        found.append(f"file(s) lack the column(s) {', '.join(lacking)}, read as NULL\n{advice}")
    is_shuffled = any(c.name in names and names[place] != c.name for c, place in places.items())
    if is_shuffled and not is_parquet:
        found.append(
            "file(s) have the table's columns in another order, and were read by position, "
            "as in Hive\nTo match them by name, set 'orc.force.positional.evolution' = 'false'."
        )
    return found
