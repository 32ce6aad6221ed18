"""Syntax tree to DuckDB's SQL."""

from collections.abc import Callable, Mapping

import duckdb
from sqlglot import exp

from querybeat.model.command import Dialect

ColumnsOf = Callable[[exp.Table], Mapping[str, exp.DataType] | None]


def to_duckdb(tree: exp.Expr, dialect: Dialect, columns_of: ColumnsOf) -> str:
    return tree.sql("duckdb")


def output_columns(query: exp.Expr, dialect: Dialect, columns_of: ColumnsOf) -> list[str]:
    from sqlglot.optimizer.qualify import qualify

    schema: dict = {}
    query = query.copy()
    for table in query.find_all(exp.Table):
        if columns := columns_of(table):
            table.set("db", None)
            table.set("catalog", None)
            schema[table.name] = dict(columns)
    query = qualify(query, dialect=dialect.value, schema=schema, validate_qualify_columns=False)
    return [name.lower().replace("_col_", "_c") for name in query.named_selects]


def assign(expression: exp.Expr, to: exp.DataType) -> exp.Expr:
    return exp.TryCast(this=expression.copy(), to=to.copy())


def install(connection: duckdb.DuckDBPyConnection) -> None:
    connection.execute("SET GLOBAL TimeZone = 'UTC'")
