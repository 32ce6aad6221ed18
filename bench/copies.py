"""Fills a metastore quickly, with copies of rows that a real node wrote."""

from sqlalchemy import Table

from bench.site import engine_of
from querybeat.metastore import tables


def copy(table: Table, count: int, where: str = "true", **changed: str) -> str:
    """An INSERT of `count` copies of the table's one row. Expressions may use the number `n`."""
    columns = [column.name for column in table.columns if column.name != "id"]
    return f"""
        INSERT INTO {table.name} ({", ".join(columns)})
        WITH RECURSIVE
          original AS MATERIALIZED (SELECT * FROM {table.name} WHERE {where}),
          numbers(n) AS (
            SELECT CAST(1 AS bigint) UNION ALL SELECT n + 1 FROM numbers WHERE n < {count})
        SELECT {", ".join(changed.get(column, column) for column in columns)}
        FROM numbers CROSS JOIN original"""


def copy_newest_schedule(metastore: str, count: int, numbered: str) -> None:
    """Each copy has its own text: `numbered`, which is in the definition, has its 0 replaced."""
    before, _, after = numbered.rpartition("0")
    with engine_of(metastore).begin() as tx:
        newest = tx.exec_driver_sql("SELECT max(id) FROM schedules").scalar_one()
        names = {column: f"{column} || '_' || n" for column in ("name", "name_key", "uuid")}
        tx.exec_driver_sql(copy(tables.schedules, count, f"id = {newest}", **names))
        tx.exec_driver_sql(
            copy(
                tables.versions,
                count,
                f"schedule_id = {newest}",
                schedule_id=f"{newest} + n",
                definition=f"replace(definition, '{numbered}', '{before}' || n || '{after}')",
            )
        )
