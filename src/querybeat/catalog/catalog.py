"""Runs a query over copies of the rows that it needs, in a DuckDB that holds nothing else."""

import json
import threading
from collections.abc import Iterable, Iterator
from itertools import islice

import duckdb
from sqlglot import exp

from querybeat.catalog.reading import CatalogQuery
from querybeat.catalog.views import DATABASES, HIVE_STATES, MayRead, View
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Cancelled, StatementFailed
from querybeat.engines.results import collect
from querybeat.limits import MAX_ID, storable
from querybeat.metastore import Metastore
from querybeat.metastore.catalog import Narrowing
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
_MOST_VALUES = 1000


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


def narrowing(table: exp.Table, view: View) -> Narrowing:
    """An equality in WHERE rejects NULL, so it is safe on either side of an outer join."""
    wanted = Narrowing()
    select = table.parent_select
    is_direct = isinstance(table.parent, exp.From | exp.Join) and table.parent.parent is select
    if select is None or not is_direct or table.alias_column_names:
        return wanted
    own = {column.name for column in view.columns}
    for column, literals in _equalities(select.args.get("where")):
        name = column.name.lower()
        if name in own and column.table.lower() in ("", table.alias_or_name.lower()):
            _narrow(wanted, name, literals)
    return wanted


def _narrow(wanted: Narrowing, column: str, literals: list[exp.Expr]) -> None:
    if all(literal.is_string for literal in literals):
        texts = {storable(literal.name) for literal in literals}
        if column == "schedule_name":
            wanted.names = texts
        elif column == "state":
            texts |= {"STARTED"} if "INITED" in texts else set()
            wanted.states = [state for state, word in HIVE_STATES.items() if word in texts]
    elif all(literal.is_int and len(literal.name) < len(str(MAX_ID)) for literal in literals):
        ids = [int(literal.name) for literal in literals]
        if column == "scheduled_query_id":
            wanted.schedule_ids = ids
        elif column == "scheduled_execution_id":
            wanted.run_ids = ids


def _equalities(where: exp.Where | None) -> Iterator[tuple[exp.Column, list[exp.Expr]]]:
    """Each `column = literal` and `column IN (literals)` that the whole condition demands."""
    pending = [where.this] if where else []
    while pending:
        condition = pending.pop().unnest()
        if isinstance(condition, exp.And):
            pending += [condition.left, condition.right]
            continue
        if isinstance(condition, exp.EQ):
            sides = [(condition.left, [condition.right]), (condition.right, [condition.left])]
        elif isinstance(condition, exp.In):
            sides = [(condition.this, condition.expressions)]
        else:
            continue
        for column, values in sides:
            are_literals = all(isinstance(value, exp.Literal) for value in values)
            if isinstance(column, exp.Column) and are_literals and 0 < len(values) <= _MOST_VALUES:
                yield column, values
