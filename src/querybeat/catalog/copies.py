"""Copies into DuckDB as little of a system table as gives a query its whole answer."""

import json
from collections.abc import Iterable, Sequence
from itertools import islice

from duckdb import DuckDBPyConnection as Cursor
from sqlglot import exp

from querybeat.catalog.leading import leading
from querybeat.catalog.narrowing import narrowing
from querybeat.catalog.tallying import tallied_columns, tallies
from querybeat.catalog.view import View
from querybeat.metastore import Metastore, catalog_runs
from querybeat.metastore.catalog import MayRead, Selection
from querybeat.model.result import Column, Row

_ROWS_AT_A_TIME = 20_000
_MOST_LEADING_ROWS = 20_000
_GROWTH = 10
_COPIES = Column("copies", "bigint")


class Copy:
    """Of one mention of a table. Make it before the query's tree is changed."""

    def __init__(self, name: str, query: exp.Expr, table: exp.Table, view: View) -> None:
        self.name = name
        self.view = view
        self.leading = leading(query, table, view)
        self._wanted = narrowing(table, view)
        self._tallied = None if self.leading else tallied_columns(query, table, view)

    def fill(self, cursor: Cursor, store: Metastore, may_read: MayRead) -> None:
        with store.read() as tx:
            selection = Selection.of(tx, self._wanted, may_read)
            if self._tallied is None or self.view.history is None:
                _load(cursor, self.name, self.view.columns, self.view.rows(tx, selection))
                return
            rows = tallies(tx, selection, self.view.history, self._tallied)
            tallied = f"{self.name}_tallies"
            _load(cursor, tallied, [*self._tallied, _COPIES], rows)
        cells = ", ".join(
            f'"{each.name}"' if each in self._tallied else f'NULL::{each.type} AS "{each.name}"'
            for each in self.view.columns
        )
        repeated = f"SELECT {cells}, unnest(range({_COPIES.name})) FROM {tallied}"
        cursor.execute(f"CREATE TEMP VIEW {self.name} AS {repeated}")

    def fill_for(self, sql: str, cursor: Cursor, store: Metastore, may_read: MayRead) -> str:
        """Answers the SQL that gives this query's rows. Its other tables must be filled."""
        if self._answers_from_leading_rows(sql, cursor, store, may_read):
            return "FROM answer"
        self.fill(cursor, store, may_read)
        return sql

    def _answers_from_leading_rows(
        self, sql: str, cursor: Cursor, store: Metastore, may_read: MayRead
    ) -> bool:
        """The query may turn some of them down, so it gets more until it reaches its LIMIT."""
        if self.leading is None or self.view.history is None:
            return False
        key, descending, limit, offset = self.leading
        started_only = self.view.history.started_only
        with store.read() as tx:
            selection = Selection.of(tx, self._wanted, may_read)
        rows = limit + offset
        while rows <= _MOST_LEADING_ROWS:
            with store.read() as tx:
                bound = catalog_runs.cutoff(
                    tx, selection, key, rows, descending=descending, started_only=started_only
                )
                if bound is None:
                    break
                first = self.view.rows(tx, selection.within(bound))
                _load(cursor, self.name, self.view.columns, first)
            if cursor.execute(f"CREATE OR REPLACE TEMP TABLE answer AS {sql}").fetchone() == (
                limit,
            ):
                return True
            rows *= _GROWTH
        return False


def _load(cursor: Cursor, name: str, columns: Sequence[Column], rows: Iterable[Row]) -> None:
    """As JSON, which DuckDB reads a hundred times faster than it binds Python's values."""
    definitions = ", ".join(f'"{column.name}" {column.type}' for column in columns)
    cursor.execute(f"CREATE OR REPLACE TEMP TABLE {name} ({definitions})")
    cells = ", ".join(f"cells[{place}]" for place in range(1, len(columns) + 1))
    source = """SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS cells"""
    rows = iter(rows)
    while some := list(islice(rows, _ROWS_AT_A_TIME)):
        cursor.execute(f"INSERT INTO {name} SELECT {cells} FROM ({source})", [json.dumps(some)])
