"""Runs a query over copies of the rows that it needs, in a DuckDB that holds nothing else."""

import json
import threading
from collections.abc import Iterable
from itertools import islice

import duckdb
from sqlglot import exp

from querybeat.catalog.narrowing import narrowing
from querybeat.catalog.reading import CatalogQuery
from querybeat.catalog.view import MayRead, View
from querybeat.catalog.views import DATABASES
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Cancelled, StatementFailed
from querybeat.engines.results import collect
from querybeat.metastore import Metastore
from querybeat.model.command import Dialect
from querybeat.model.result import Column, Result, Row
from querybeat.warehouse import hiveql

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "memory_limit": "2GB",
    "temp_directory": "",
    "threads": 1,
}
_ROWS_AT_A_TIME = 20_000
_DESCRIPTION = (Column("col_name"), Column("data_type"), Column("comment"))


class Catalog:
    def __init__(self, store: Metastore) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._database: duckdb.DuckDBPyConnection | None = None

    def answer(self, query: CatalogQuery, may_read: MayRead, execution: Execution) -> Result:
        """Uses up the query's tree."""
        if isinstance(query.tree, exp.Describe):
            columns = query.sources[0][1].columns
            return Result(columns=_DESCRIPTION, rows=tuple((c.name, c.type, "") for c in columns))
        try:
            with self._cursor() as cursor, execution.stoppable(cursor.interrupt):
                return self._select(cursor, query, may_read, execution)
        except duckdb.InterruptException:
            raise Cancelled("The query was cancelled.") from None
        except duckdb.Error as error:
            raise StatementFailed(str(error).partition("\n\nLINE")[0]) from None

    def _cursor(self) -> duckdb.DuckDBPyConnection:
        """Its temporary tables are its own, so callers never see each other's rows."""
        with self._lock:
            if self._database is None:
                self._database = duckdb.connect(":memory:", config=_SETTINGS)
                hiveql.install(self._database)
            return self._database.cursor()

    def _select(
        self,
        cursor: duckdb.DuckDBPyConnection,
        query: CatalogQuery,
        may_read: MayRead,
        execution: Execution,
    ) -> Result:
        types: dict[str, dict[str, exp.DataType]] = {}
        for number, (table, view) in enumerate(query.sources):
            copy = f"system_table_{number}"
            types[copy] = {c.name: exp.DataType.build(c.type, "hive") for c in view.columns}
            with self._store.read() as tx:
                _load(cursor, copy, view, view.rows(tx, narrowing(table, view), may_read))
            _point_at(table, copy)
        for column in query.tree.find_all(exp.Column):
            if column.db.lower() in DATABASES:
                column.set("db", None)

        def columns_of(table: exp.Table) -> dict[str, exp.DataType] | None:
            return types.get(table.name)

        names = hiveql.output_columns(query.tree, Dialect.HIVE, columns_of)
        cursor.execute(hiveql.to_duckdb(query.tree, Dialect.HIVE, columns_of))
        kinds = [hiveql.hive_type(column[1]) for column in cursor.description]
        columns = [Column(name, kind) for name, kind in zip(names, kinds, strict=True)]
        return collect(columns, iter(cursor.fetchone, None), execution)

    def close(self) -> None:
        if self._database:
            self._database.close()


def _point_at(table: exp.Table, copy: str) -> None:
    if not table.alias:
        table.set("alias", exp.TableAlias(this=exp.to_identifier(table.name)))
    table.set("db", None)
    table.set("this", exp.to_identifier(copy))


def _load(cursor: duckdb.DuckDBPyConnection, name: str, view: View, rows: Iterable[Row]) -> None:
    """As JSON, which DuckDB reads a hundred times faster than it binds Python's values."""
    definitions = ", ".join(f'"{column.name}" {column.type}' for column in view.columns)
    cursor.execute(f"CREATE TEMP TABLE {name} ({definitions})")
    cells = ", ".join(f"cells[{place}]" for place in range(1, len(view.columns) + 1))
    source = """SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS cells"""
    rows = iter(rows)
    while some := list(islice(rows, _ROWS_AT_A_TIME)):
        cursor.execute(f"INSERT INTO {name} SELECT {cells} FROM ({source})", [json.dumps(some)])
