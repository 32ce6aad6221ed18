"""The list of each table's partitions. As in Hive, a partition can exist and have no rows."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.bookkeeping import PARTITIONS
from querybeat.warehouse.catalog import Field, Table
from querybeat.warehouse.duck import literal, text_list
from querybeat.warehouse.files.locations import NULL_PARTITION, partition_name
from querybeat.warehouse.hiveql.types import Kind

if TYPE_CHECKING:
    from querybeat.warehouse.work import Work

Key = tuple[str | None, ...]  # Each value as its column's type prints it.
NULL_SPELLINGS = ("", NULL_PARTITION)  # Texts that put a row in the default partition.
_ON_NULL = {"=": "IS NULL", "<>": "IS NOT NULL", "!=": "IS NOT NULL"}


class Partition(NamedTuple):
    key: Key
    location: str | None = None  # A managed table's has none.


class Term(NamedTuple):
    """One part of `PARTITION (...)`."""

    column: str
    operator: str | None = None  # None for a column that is only named.
    value: str | None = None


Spec = Sequence[Term]


def column_of(table: Table, name: str) -> Field:
    for column in table.partition_columns:
        if column.name == name.lower():
            return column
    require_partitioned(table)
    known = ", ".join(column.name for column in table.partition_columns)
    raise StatementFailed(f"'{name}' is not a partition column of {table.name}. It has: {known}.")


def require_partitioned(table: Table) -> None:
    if not table.partition_columns:
        raise StatementFailed(f"The table {table.name} is not partitioned.")


def missing(table: Table) -> StatementFailed:
    return StatementFailed(f"There is no such partition. See SHOW PARTITIONS {table.name}.")


def constant(column: Field, value: str | None) -> str:
    if value is None or value == NULL_PARTITION:
        return f"CAST(NULL AS {column.duckdb_type})"
    sql = literal(_fitted(column, value))
    if column.hive_type.is_text:
        return sql
    refusal = f"error({literal(str(_misfit(column, value)))})"
    return f"coalesce(TRY_CAST({sql} AS {column.duckdb_type}), {refusal})"


def _fitted(column: Field, value: str) -> str:
    """Hive cuts off a fraction where DuckDB would round, and a CHAR has no trailing spaces."""
    if column.hive_type.is_integer and (whole := re.fullmatch(r"(-?[0-9]+)\.[0-9]*", value)):
        return whole[1]
    return value.rstrip(" ") if column.hive_type.kind is Kind.CHAR else value


def _misfit(column: Field, value: str) -> StatementFailed:
    return StatementFailed(
        f"'{value}' is no value for the partition column {column.name} {column.type}."
    )


def canonical(work: "Work", column: Field, values: Sequence[str]) -> list[str | None]:
    """Each value as the column's type prints it, or None if it is not of that type."""
    values = [_fitted(column, value) for value in values]
    if column.hive_type.is_text:
        return [None if value == NULL_PARTITION else value for value in values]
    sql = f"SELECT TRY_CAST({text_list(values)} AS {column.duckdb_type}[])::VARCHAR[]"
    return list(work.ask(sql)[0][0])


def given_values(work: "Work", table: Table, spec: Spec) -> dict[str, str | None]:
    """The values that a spec fixes, by column."""
    values: dict[str, str | None] = {}
    for term in spec:
        column = column_of(table, term.column)
        if term.operator not in (None, "="):
            raise StatementFailed(f"Write {column.name} = value in this PARTITION clause.")
        if term.value is None:
            continue
        if column.name in values:
            raise StatementFailed(f"The PARTITION clause gives {column.name} twice. Remove one.")
        (values[column.name],) = canonical(work, column, [term.value])
        if not values[column.name] and term.value != NULL_PARTITION:
            raise _misfit(column, term.value)
    return values


def whole_key(work: "Work", table: Table, spec: Spec) -> Key:
    values = given_values(work, table, spec)
    if lacking := [column.name for column in table.partition_columns if column.name not in values]:
        raise StatementFailed(f"The PARTITION clause needs a value for {', '.join(lacking)}.")
    return tuple(values[column.name] for column in table.partition_columns)


def condition(table: Table, spec: Spec) -> str:
    """For the table's rows, or for those of `typed`."""
    tests = ["true"]
    for term in spec:
        column = column_of(table, term.column)
        if term.value == NULL_PARTITION and term.operator in _ON_NULL:
            tests.append(f"{column.sql} {_ON_NULL[term.operator]}")
        elif term.operator not in (None, "=") and column.hive_type.is_text:
            named = f"coalesce({column.sql}, '{NULL_PARTITION}')"  # Hive compares the name.
            tests.append(f"{named} {term.operator} {constant(column, term.value)}")
        elif term.operator:
            tests.append(f"{column.sql} {term.operator} {constant(column, term.value)}")
    return " AND ".join(tests)


def spec_of(table: Table, key: Key) -> Spec:
    pairs = zip(table.partition_columns, key, strict=True)
    return [Term(column.name, "=", value or NULL_PARTITION) for column, value in pairs]


def key_sql(table: Table) -> str:
    """The key of a row's partition."""
    return f"[{', '.join(f'{column.sql}::VARCHAR' for column in table.partition_columns)}]"


def values_sql(table: Table, key: str) -> str:
    """A column for each partition column, out of the expression for a key."""
    return ", ".join(
        f"CAST({key}[{number}] AS {column.duckdb_type}) AS {column.sql}"
        for number, column in enumerate(table.partition_columns, 1)
    )


def typed(table: Table) -> str:
    # Materialised, or the casts could be tried on the keys of other tables.
    return (
        f"WITH own AS MATERIALIZED (FROM {PARTITIONS} WHERE table_id = '{table.id}') "
        f'SELECT {values_sql(table, "key")}, key AS "$key", location AS "$location" FROM own'
    )


def found_by(work: "Work", listing: str) -> list[Partition]:
    rows = work.ask(f'SELECT DISTINCT "$key", "$location" FROM ({listing}) ORDER BY 1')
    return [Partition(tuple(key), location) for key, location in rows]


def matching(work: "Work", table: Table, spec: Spec = ()) -> list[Partition]:
    require_partitioned(table)
    return found_by(work, f"FROM ({typed(table)}) WHERE {condition(table, spec)}")


def has_any(work: "Work", table: Table) -> bool:
    return bool(work.ask(f"SELECT 1 FROM {PARTITIONS} WHERE table_id = '{table.id}' LIMIT 1"))


def exist(work: "Work", table: Table, specs: Sequence[Mapping[str, str]]) -> list[bool]:
    """For each spec, whether some partition has its values."""
    listed = matching(work, table)
    answers = [False] * len(specs)
    for names in {tuple(spec) for spec in specs}:
        columns = [column_of(table, name) for name in names]
        places = [table.partition_columns.index(column) for column in columns]
        present = {tuple(key[place] for place in places) for key, _ in listed}
        asked = [number for number, spec in enumerate(specs) if tuple(spec) == names]
        values = [
            canonical(work, column, [specs[number][name] for number in asked])
            for name, column in zip(names, columns, strict=True)
        ]
        for position, number in enumerate(asked):
            wanted = tuple(each[position] for each in values)
            is_valid = None not in wanted or NULL_PARTITION in specs[number].values()
            answers[number] = is_valid and wanted in present
    return answers


def new(table: Table, key: Key) -> Partition:
    """In the place where Hive would put it."""
    return Partition(
        key, f"{table.location}/{partition_name(table, key)}" if table.location else None
    )


def add(work: "Work", table: Table, partitions: Iterable[Partition]) -> None:
    document = json.dumps([partition._asdict() for partition in partitions])
    shape = '[{"key": "VARCHAR[]", "location": "VARCHAR"}]'
    _add(work, table, f"SELECT unnest(from_json({literal(document)}, '{shape}'), max_depth := 2)")


def add_those_of(work: "Work", table: Table, rows: str) -> None:
    """The partitions that some rows of a managed table fall in."""
    _add(work, table, f"SELECT DISTINCT {key_sql(table)} AS key, NULL AS location FROM {rows}")


def drop(work: "Work", table: Table, spec: Spec = ()) -> None:
    chosen = ""
    if spec:
        chosen = f'AND key IN (SELECT "$key" FROM ({typed(table)}) WHERE {condition(table, spec)})'
    work.change(f"DELETE FROM {PARTITIONS} WHERE table_id = '{table.id}' {chosen}")


def _add(work: "Work", table: Table, partitions: str) -> None:
    work.change(
        f"INSERT INTO {PARTITIONS} SELECT '{table.id}', key, location, NULL FROM ({partitions}) "
        f"WHERE key NOT IN (SELECT key FROM {PARTITIONS} WHERE table_id = '{table.id}')"
    )
