"""Sums up all that a table's rows depend on: commits, files, and the same under its views."""

import hashlib
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.storage.backend import is_hidden
from querybeat.warehouse import partitions
from querybeat.warehouse.catalog import Table
from querybeat.warehouse.queries import running
from querybeat.warehouse.queries.binding import read_query
from querybeat.warehouse.queries.plan import Plan
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.work import Work

# An object store tells a file's time in whole seconds, so a second write may not change it.
_TOO_FRESH = timedelta(seconds=2)


def plan_of(work: Work, table: str) -> Plan:
    """Only someone who may read a table may learn when it changes."""
    reader = Reader(table, Dialect.HIVE)
    name = work.name(reader.table_name())
    reader.finish()
    query = read_query(f"SELECT * FROM `{name.database}`.`{name.table}`", Dialect.HIVE)
    plan = running.permitted_plan(work, query)
    if not plan.repeatable:
        raise StatementFailed("It is a view that depends on the clock, the user or chance.")
    return plan


def stamp(work: Work, table: str) -> str:
    plan = plan_of(work, table)
    facts = {work.warehouse.writes.stamp(read.table.id) for read in plan.reads}
    for scan in plan.scans:
        facts.update(_of_external(work, scan.table))
    for location in plan.files:
        facts.update(_of_files(work, location, with_hidden=True))
    return hashlib.sha256("\n".join(sorted(facts)).encode(errors="replace")).hexdigest()


def _of_external(work: Work, table: Table) -> Iterator[str]:
    if not table.partition_columns:
        yield from _of_files(work, table.location)
        return
    for key, location in partitions.matching(work, table):
        yield from (f"{key} {fact}" for fact in _of_files(work, location or ""))


def _of_files(work: Work, location: str, *, with_hidden: bool = False) -> Iterator[str]:
    work.check_cancel()
    folder = work.warehouse.locate(location)
    for file in work.warehouse.swaps.files(folder):
        if is_hidden(file.location, folder) and not with_hidden:
            continue
        if not file.modified.microsecond and abs(datetime.now(UTC) - file.modified) < _TOO_FRESH:
            raise StatementFailed("One of its files was written this very moment.")
        yield f"{file.location} {file.size} {file.modified.isoformat()}"
