"""Fills a metastore with copies of one real schedule and of its run."""

import time

import sqlalchemy
from sqlalchemy import Table

from bench.site import INSERT, as_text
from querybeat.metastore import tables
from tests.support.network import eventually
from tests.support.server import Server

_PERIOD_HOURS = 6
_PERIOD = _PERIOD_HOURS * 3600 * 10**6  # The metastore counts microseconds.
_RUN_TIMES = (
    *("nominal_time", "window_start", "window_end", "created_at", "queued_at", "ready_at"),
    *("started_at", "attempt_started_at", "finished_at"),
)


def fill(node: Server, metastore: str, *, schedules: int, runs: int) -> None:
    """The schedules are `old1` and up. Each fires every six hours, and one run in 97 failed."""
    start = time.time() - (100 * _PERIOD_HOURS + 1) * 3600
    node.sql(f"""CREATE SCHEDULED QUERY old EVERY {_PERIOD_HOURS} HOURS STARTING '{as_text(start)}'
        WITH (cluster = 'target') AS {INSERT.format(job=0)} RETURNING job""")
    eventually(lambda: node.runs(state="succeeded"))
    node.sql("TRUNCATE hits", "target")
    node.stop()

    engine = sqlalchemy.create_engine(metastore.replace("postgresql:", "postgresql+psycopg:"))
    # Schedule by schedule within each slot, oldest slot first, as they would have come.
    age = f"(1 + ({runs} - n) / {schedules})"
    earlier = {column: f"{column} - {age} * {_PERIOD}" for column in _RUN_TIMES}
    earlier["finished_at"] += f" + n % {schedules} * {3000 * 10**6 // schedules}"
    names = dict.fromkeys(["name", "name_key", "uuid"], "'old' || n")
    copies = [
        _copy(tables.schedules, schedules, **names),
        _copy(tables.versions, schedules, schedule_id="1 + n"),
        _copy(tables.spans, schedules, schedule_id="1 + n", where="outcome = 'succeeded'"),
        _copy(
            tables.runs,
            runs,
            schedule_id=f"2 + n % {schedules}",
            sequence=f"1 + n / {schedules}",
            state="CASE WHEN n % 97 = 0 THEN 'failed' ELSE state END",
            error="CASE WHEN n % 97 = 0 THEN 'No such table: t' || n % 5 END",
            **earlier,
        ),
    ]
    with engine.begin() as tx:
        for copy in copies:
            tx.execute(sqlalchemy.text(copy))
    if engine.dialect.name == "postgresql":  # As autovacuum would have done by now.
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
            connection.exec_driver_sql("CHECKPOINT")
    engine.dispose()
    node.start()


def _copy(table: Table, count: int, where: str = "true", **changed: str) -> str:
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
