"""Fills a metastore with copies of one real schedule and of its run."""

import time

import sqlalchemy

from bench.copies import copy
from bench.site import INSERT, as_text, engine_of
from querybeat.metastore import tables
from querybeat.model.run import UNFINISHED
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
    _insert(node, metastore, *_schedules(0, schedules), _runs(schedules, runs))


def add_schedules(node: Server, metastore: str, *, present: int, wanted: int) -> None:
    """Follows `fill`. They have a ledger, and no runs."""
    _insert(node, metastore, *_schedules(present, wanted - present))


def remove_later(node: Server, metastore: str, *, schedules: int) -> None:
    """Removes what came after that many copies, once its runs have ended."""
    eventually(lambda: not node.runs(state=sorted(UNFINISHED)))
    node.sql("TRUNCATE hits", "target")
    last = 1 + schedules
    engine = engine_of(metastore)
    with engine.begin() as tx:
        for table in (tables.runs, tables.spans, tables.versions):
            tx.execute(table.delete().where(table.c.schedule_id > last))
        tx.execute(tables.schedules.delete().where(tables.schedules.c.id > last))


def _schedules(present: int, count: int) -> list[str]:
    names = dict.fromkeys(["name", "name_key", "uuid"], f"'old' || ({present} + n)")
    new_id, original = f"1 + {present} + n", "schedule_id = 1"
    return [
        copy(tables.schedules, count, "id = 1", **names),
        copy(tables.versions, count, original, schedule_id=new_id),
        copy(tables.spans, count, f"{original} AND outcome = 'succeeded'", schedule_id=new_id),
    ]


def _runs(schedules: int, count: int) -> str:
    """Schedule by schedule within each slot, oldest slot first, as they would have come."""
    age = f"(1 + ({count} - n) / {schedules})"
    earlier = {column: f"{column} - {age} * {_PERIOD}" for column in _RUN_TIMES}
    earlier["finished_at"] += f" + n % {schedules} * {3000 * 10**6 // schedules}"
    return copy(
        tables.runs,
        count,
        schedule_id=f"2 + n % {schedules}",
        sequence=f"1 + n / {schedules}",
        state="CASE WHEN n % 97 = 0 THEN 'failed' ELSE state END",
        error="CASE WHEN n % 97 = 0 THEN 'No such table: t' || n % 5 END",
        **earlier,
    )


def _insert(node: Server, metastore: str, *inserts: str) -> None:
    node.stop()
    engine = engine_of(metastore)
    with engine.begin() as tx:
        for insert in inserts:
            tx.execute(sqlalchemy.text(insert))
    if engine.dialect.name == "postgresql":  # As autovacuum would have done by now.
        with engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
            connection.exec_driver_sql("VACUUM ANALYZE")
            connection.exec_driver_sql("CHECKPOINT")
    node.start()
