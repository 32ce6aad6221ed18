"""Reads Parquet, and ORC as Parquet. The table's types decide, whatever each file's are."""

import glob
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import duckdb

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Field, Table
from querybeat.warehouse.duck import literal, text_list
from querybeat.warehouse.files.calendars import Calendar
from querybeat.warehouse.files.conversion import Converted, Converter
from querybeat.warehouse.files.damage import Damage, conditions_for
from querybeat.warehouse.work import Work

_UNNAMED = re.compile(r"_col\d+")  # As Hive names the columns of a directory that it writes.

# What Hive and Spark note in a file.
PROLEPTIC = "writer.date.proleptic"
JULIAN = "org.apache.spark.legacyDateTime"
_JULIAN_INT96 = "org.apache.spark.legacyINT96"
_ZONE = "writer.time.zone"
_MARKS = (PROLEPTIC, JULIAN, _JULIAN_INT96, _ZONE)


class _Schema(NamedTuple):
    """What files must share to be read as one."""

    columns: str
    calendar: Calendar


def rows_in(work: Work, paths: Sequence[str], wanted: Sequence[Field], damage: Damage) -> str:
    """A query for `$file` and the table's columns. `paths` stand for `damage.files`."""
    alike: dict[_Schema, dict[str, int]] = defaultdict(dict)
    schemas = _schemas(work, paths)
    for number, path in enumerate(paths):
        alike[schemas[path]][path] = number
    queries = (
        _rows(work, files, schema.calendar, wanted, damage) for schema, files in alike.items()
    )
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
    files = _patterns(paths)
    marks = ", ".join(f"{literal(mark)}::BLOB" for mark in _MARKS)
    sql = f"""
        SELECT file_name, columns, has_int96 AND created_by LIKE 'parquet-mr%', marks FROM (
            SELECT file_name, bool_or(type = 'INT96') AS has_int96,
                list((name, duckdb_type, num_children) ORDER BY column_id)::VARCHAR AS columns
            FROM parquet_schema({files}) GROUP BY 1
        ) JOIN parquet_file_metadata({files}) USING (file_name) LEFT JOIN (
            SELECT file_name, list((decode(key), decode(value))) AS marks
            FROM parquet_kv_metadata({files}) WHERE key IN ({marks}) GROUP BY 1
        ) USING (file_name)"""
    try:
        return {
            path: _Schema(columns, _calendar(dict(found or ()), bool(has_java_timestamps)))
            for path, columns, has_java_timestamps, found in work.ask(sql)
        }
    except (duckdb.InterruptException, duckdb.OutOfMemoryException):
        raise
    except duckdb.Error as error:
        named = [path for path in paths if path in str(error)]
        if not named or isinstance(error, duckdb.IOException):
            raise
        raise StatementFailed(
            f"Cannot read {max(named, key=len)}: it is not a whole Parquet file. Mend or remove it."
        ) from None


def _calendar(marks: Mapping[str, str], has_java_timestamps: bool) -> Calendar:
    """Hive takes only the INT96 timestamps of a Java writer for its own kind."""
    is_hives = marks.get(PROLEPTIC) == "false"
    is_julian = is_hives or JULIAN in marks
    if not has_java_timestamps:
        return Calendar(None, is_julian, JULIAN in marks)
    return Calendar(marks.get(_ZONE), is_julian, is_hives or _JULIAN_INT96 in marks)


def _rows(
    work: Work, files: dict[str, int], calendar: Calendar, wanted: Sequence[Field], damage: Damage
) -> str:
    table, paths = damage.table, list(files)
    first = work.cursor.sql(f"FROM read_parquet({_patterns(paths[:1])}, hive_partitioning = false)")
    places = places_in(table, first.columns)
    converter = Converter(table.layout, calendar)
    columns = {
        column: converter.convert(f"c{place}", first.types[place], column.hive_type)
        for column, place in places.items()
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
    damage.count_rows(work, content, conditions_for(table, columns, wanted))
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
