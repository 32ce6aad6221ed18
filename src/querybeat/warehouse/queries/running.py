"""Takes a query through the rights check to SQL that DuckDB can run now, and to its rows."""

import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from querybeat import limits
from querybeat.caching import MEGABYTE, Cache, cached
from querybeat.engines.protocol import StatementFailed
from querybeat.engines.results import collect
from querybeat.errors import Denied
from querybeat.model.result import Column, Result
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import Field
from querybeat.warehouse.duck import Cursor, literal
from querybeat.warehouse.files import reading
from querybeat.warehouse.hiveql.text_to_time import CUT_TO_MICROSECONDS
from querybeat.warehouse.hiveql.types import Kind, Type
from querybeat.warehouse.queries import showing
from querybeat.warehouse.queries.binding import Query, bind
from querybeat.warehouse.queries.dates import has_dates, with_dates_printed
from querybeat.warehouse.queries.native import NativeQuery
from querybeat.warehouse.queries.plan import Plan
from querybeat.warehouse.work import Work

_FIRST_FETCH = 8
_ROWS_PER_FETCH = 2048
_BYTES_PER_FETCH = 4 * 1024 * 1024
_COUNT_OF = {Kind.ARRAY: "len", Kind.MAP: "cardinality"}


def permitted_plan(work: Work, query: Query) -> Plan:
    if isinstance(query, NativeQuery) and not work.session.identity.is_admin:
        _require_analysable(work, query)
    with discreetly(work, query):
        plan = bind(query, work.scope)
    work.rights.require_plan(plan)
    return plan


@contextmanager
def discreetly(work: Work, query: Query) -> Iterator[None]:
    """A fault in a query can tell of a table's columns, or of what lies under a view."""
    try:
        yield
    except StatementFailed:
        for name in sorted(query.tables):
            if table := work.catalog.find(work.name(name)):
                work.rights.require_sight(table)
        raise


def runnable(work: Work, plan: Plan) -> str:
    """The plan's SQL, with the files that its external tables have now."""
    if work.rehearsal:
        return without_files(plan)
    reading.require_links_under(work, plan.files)
    sql = plan.sql
    if CUT_TO_MICROSECONDS in sql:
        work.notices.append(
            "A timestamp holds microseconds here, so a constant lost its last digits."
        )
    for scan in plan.scans:
        reads = [read for read in plan.reads if read.table.id == scan.table.id]
        columns = {name for read in reads for name in read.columns}
        sql = sql.replace(scan.placeholder, f"({reading.scan(work, scan, columns)})")
    return sql


def without_files(plan: Plan) -> str:
    sql = plan.sql
    for scan in plan.scans:
        sql = sql.replace(scan.placeholder, f"({reading.no_rows(scan.table.fields.values())})")
    return sql


def output_fields(work: Work, plan: Plan) -> list[Field]:
    """Names and types, without running it."""
    sql = without_files(plan)
    for placeholder, columns in plan.given.items():
        sql = sql.replace(placeholder, f"({reading.no_rows(columns)})")
    relation = work.cursor.sql(f"FROM (\n{sql}\n)")
    names = plan.names or [name.lower() for name in relation.columns]
    types = [str(each.without_zone()) for each in plan.types] or map(hive_type, relation.types)
    return [Field(name, of) for name, of in zip(names, types, strict=True)]


def answer(work: Work, plan: Plan) -> Result:
    """The rows of a translated query."""
    names = plan.headings or plan.names
    columns = [Column(name, str(of)) for name, of in zip(names, plan.types, strict=True)]
    printers = showing.printers(plan.types, plan.dialect)
    sql = _with_items_capped(runnable(work, plan), plan.types)
    return _fetch(work, work.start(sql), columns, printers)


def fetch(work: Work, sql: str) -> Result:
    cursor = work.start(sql)
    columns = [Column(column[0], hive_type(column[1])) for column in cursor.description or ()]
    return _fetch(work, cursor, columns)


def _fetch(
    work: Work, cursor: Cursor, columns: Sequence[Column], printers: showing.Printers = ()
) -> Result:
    result = collect(columns, showing.shown(_rows(cursor), printers), work.execution)
    if result.truncated:
        cursor.execute("SELECT 1").fetchall()  # Ends the query, which would hold its snapshot.
    return result


def fetch_native(work: Work, sql: str) -> Result:
    """For a plain query. DuckDB prints dates, as Python would get `infinity` as 9999-12-31."""
    work.check_cancel()
    relation = work.cursor.sql(sql)
    kinds = relation.types
    if not any(map(has_dates, kinds)):
        return fetch(work, sql)
    printed = (with_dates_printed(f"#{n}", kind) for n, kind in enumerate(kinds, 1))
    columns = [Column(n, hive_type(kind)) for n, kind in zip(relation.columns, kinds, strict=True)]
    return _fetch(work, work.start(f"SELECT {', '.join(printed)} FROM (\n{sql}\n)"), columns)


def hive_type(duckdb_type: object) -> str:
    return _hive_type(str(duckdb_type))


@cached(Cache(MEGABYTE))
def _hive_type(name: str) -> str:
    return hiveql.hive_type(name)


def _rows(cursor: Cursor) -> Iterator[tuple[Any, ...]]:
    """Few at a time while they are wide, since Python's copies are outside `memory_limit`."""
    wanted = _FIRST_FETCH
    while True:
        rows = cursor.fetchmany(wanted)
        yield from rows
        if len(rows) < wanted:
            return
        width = sum(map(sys.getsizeof, rows[-1])) + 1
        wanted = max(min(wanted * _FIRST_FETCH, _ROWS_PER_FETCH, _BYTES_PER_FETCH // width), 1)


def _with_items_capped(sql: str, types: Sequence[Type]) -> str:
    """An item takes Python several times the room that it takes DuckDB."""
    if not any(of.kind in _COUNT_OF for of in types):
        return sql
    refusal = literal(
        f"An array or a map in a result may have {limits.RESULT_ITEMS:,} items. "
        "Use explode() or size(), or write it to a table."
    )
    values = (
        f"CASE WHEN {_COUNT_OF[of.kind]}(#{n}) > {limits.RESULT_ITEMS} "
        f"THEN error({refusal}) ELSE #{n} END"
        if of.kind in _COUNT_OF
        else f"#{n}"
        for n, of in enumerate(types, 1)
    )
    return f"SELECT {', '.join(values)} FROM (\n{sql}\n)"


def _require_analysable(work: Work, query: NativeQuery) -> None:
    unknown = query.unknown
    if query.functions and (macros := query.functions & _macros(work)):
        unknown = f"the macro {min(macros)}()"
    if unknown:
        raise Denied(f"Table rights cannot be checked for {unknown}, so only an admin may use it.")
    for name in query.tables:
        work.table(name)


def _macros(work: Work) -> frozenset[str]:
    """An admin's macro can read any table."""
    sql = "SELECT lower(function_name) FROM duckdb_functions() WHERE database_name = 'warehouse'"
    return work.catalog.remember(sql, lambda: frozenset(name for (name,) in work.ask(sql)))
