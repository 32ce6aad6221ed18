"""Runs a query over copies of the rows that it needs, in a DuckDB that holds nothing else."""

import threading
from collections.abc import Sequence

import duckdb
from sqlglot import exp

from querybeat.catalog.copies import Copy
from querybeat.catalog.reading import CatalogQuery
from querybeat.catalog.views import DATABASES
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Cancelled, StatementFailed
from querybeat.engines.results import collect
from querybeat.metastore import Metastore
from querybeat.metastore.catalog import MayRead
from querybeat.model.command import Dialect
from querybeat.model.result import Column, Result
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import data_type

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "memory_limit": "2GB",
    "temp_directory": "",
    "threads": 1,
}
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
        copies = [
            Copy(f"system_table_{number}", query.tree, table, view)
            for number, (table, view) in enumerate(query.sources)
        ]
        for (table, _), copy in zip(query.sources, copies, strict=True):
            _point_at(table, copy.name)
        names, sql = _translated(query.tree, copies)
        # One table can be read in part, once the others are whole.
        last = next((copy for copy in copies if copy.leading), copies[-1])
        for copy in copies:
            if copy is not last:
                copy.fill(cursor, self._store, may_read)
        cursor.execute(last.fill_for(sql, cursor, self._store, may_read))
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


def _translated(tree: exp.Expr, copies: Sequence[Copy]) -> tuple[list[str], str]:
    """The names of its columns, and DuckDB's SQL."""
    for column in tree.find_all(exp.Column):
        if column.db.lower() in DATABASES:
            column.set("db", None)
    types = {
        copy.name: {column.name: data_type(column.type) for column in copy.view.columns}
        for copy in copies
    }

    def columns_of(table: exp.Table) -> dict[str, exp.DataType] | None:
        return types.get(table.name)

    names = hiveql.output_columns(tree, Dialect.HIVE, columns_of)
    return names, hiveql.to_duckdb(tree, Dialect.HIVE, columns_of)
