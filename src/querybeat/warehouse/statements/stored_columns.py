"""Changes the columns of the DuckDB table that holds a managed table's rows."""

from collections.abc import Mapping

import duckdb

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.catalog import Field, Table
from querybeat.warehouse.duck import literal
from querybeat.warehouse.hiveql.casts import cast, try_cast
from querybeat.warehouse.hiveql.types import Type
from querybeat.warehouse.hiveql.values import Value, typed
from querybeat.warehouse.statements.creating import create_stored
from querybeat.warehouse.work import Work


def alter(work: Work, table: Table, old: Field, new: Field) -> None:
    start = f"ALTER TABLE {table.sql}"
    if new.type != old.type:
        value = _converted(work, table, old, new)
        work.change(f"{start} ALTER {old.sql} TYPE {new.duckdb_type} USING {value}")
    if new.required != old.required:
        work.change(f"{start} ALTER {old.sql} {'SET' if new.required else 'DROP'} NOT NULL")
    if new.name != old.name:
        work.change(f"{start} RENAME {old.sql} TO {new.sql}")


def rewrite(work: Work, table: Table, changed: Table, origins: Mapping[str, Field]) -> None:
    """Makes the table anew. `origins` has the old column for each new one that is not NULL."""
    _require_plain(work, table)
    values = [
        _converted(work, table, origins[new.name], new) if new.name in origins else "NULL"
        for new in changed.columns
    ]
    values += [column.sql for column in table.partition_columns]
    named = ", ".join(f"{value} AS c{place}" for place, value in enumerate(values))
    rows = work.stage(f"SELECT {named} FROM {table.sql}")
    work.change(f"DROP TABLE {table.sql}")
    create_stored(work, changed)
    work.change(f"INSERT INTO {table.sql} FROM {rows}")


def _converted(work: Work, table: Table, old: Field, new: Field) -> str:
    """Hive keeps the old files, and we do not. So a value that would be lost stops the change."""
    before, after = old.hive_type, new.hive_type
    if before == after:
        return old.sql
    present = f"SELECT 1 FROM {table.sql} WHERE {old.sql} IS NOT NULL"
    if not work.ask(f"{present} LIMIT 1"):
        return f"CAST(NULL AS {new.duckdb_type})"
    value = typed(Value(old.sql, before), before)
    converted, is_lost = _conversion(value, after)
    try:
        loses = bool(work.ask(f"{present} AND {is_lost} LIMIT 1"))
    except duckdb.BinderException:  # Two structs have no field in common.
        loses = True
    if loses:
        raise StatementFailed(
            f"A value of {old.name} does not fit {new.type}. Update it, or choose a wider type."
        )
    return converted.sql


def _conversion(value: Value, to: Type) -> tuple[Value, str]:
    """The new value, and the condition under which it has lost something."""
    if value.type.parts and value.type.kind is to.kind:  # DuckDB's cast lets a struct gain fields.
        returned = try_cast(try_cast(value, to), value.type)
        return typed(value, to), f"{returned.sql} IS DISTINCT FROM {value.sql}"
    converted = cast(value, to, Dialect.HIVE)
    if to.is_integer and value.type.is_number:
        return converted, f"{try_cast(value, to).sql} IS NULL"
    if to.is_text and to.precision:
        whole = cast(value, to.unbounded(), Dialect.HIVE)
        return converted, f"length(rtrim({whole.sql}, ' ')) > {to.precision}"
    return converted, f"{converted.sql} IS NULL"


def _require_plain(work: Work, table: Table) -> None:
    """A table of the duckdb dialect may have keys and defaults that our catalog does not know."""
    schema = "main" if table.temporary else table.name.database
    name = literal(table.name.table)
    own = f"lower(schema_name) = {literal(schema)} AND lower(table_name) = {name}"
    constrained = f"FROM duckdb_constraints() WHERE {own} AND constraint_type <> 'NOT NULL'"
    filled = f"FROM duckdb_columns() WHERE {own} AND column_default IS NOT NULL"
    if work.ask(f"SELECT 1 WHERE EXISTS ({constrained}) OR EXISTS ({filled})"):
        raise StatementFailed(
            f"{table.name} has DuckDB's own constraints or defaults, which this would lose. "
            "Alter it in the duckdb dialect."
        )
