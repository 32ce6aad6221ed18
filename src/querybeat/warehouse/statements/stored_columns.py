"""Changes the columns of the DuckDB table that holds a managed table's rows."""

from collections.abc import Mapping

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.catalog import Field, Table
from querybeat.warehouse.duck import literal
from querybeat.warehouse.hiveql.casts import cast, try_cast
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
    if before.parts and before.kind is after.kind:  # A struct may gain fields.
        return typed(value, after).sql
    converted = cast(value, after, Dialect.HIVE).sql
    is_lost = f"{converted} IS NULL"
    if after.is_integer and before.is_number:
        is_lost = f"{try_cast(value, after).sql} IS NULL"
    elif after.is_text and after.precision:
        whole = cast(value, after.unbounded(), Dialect.HIVE).sql
        is_lost = f"length(rtrim({whole}, ' ')) > {after.precision}"
    if work.ask(f"{present} AND {is_lost} LIMIT 1"):
        raise StatementFailed(
            f"A value of {old.name} does not fit {new.type}. Update it, or choose a wider type."
        )
    return converted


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
