"""Syntax tree to DuckDB's SQL.

Names are resolved and types worked out here, since most of Hive's rules depend on them. The SQL
is written afresh from what is understood, so nothing passes through unread.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import count

import duckdb
from sqlglot import exp

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import cast_syntax, changes, expressions, queries, replanning
from querybeat.warehouse.hiveql.refusals import too_deep
from querybeat.warehouse.hiveql.scope import ColumnsOf, Context, Relation, Scope
from querybeat.warehouse.hiveql.types import Kind, Type


def translate(
    tree: exp.Expr, dialect: Dialect, columns_of: ColumnsOf, *, keeps_intervals: bool = False
) -> Relation:
    """A query, a plain INSERT, an UPDATE, DELETE or MERGE, or an expression without columns.

    Only a query has names and types. Its names are in lower case, and `_c0` where it gives none.
    """
    return replanning.in_passes(lambda: _translate(tree, dialect, columns_of, keeps_intervals))


def _translate(
    tree: exp.Expr, dialect: Dialect, columns_of: ColumnsOf, keeps_intervals: bool
) -> Relation:
    with _statement(dialect, columns_of) as scope:
        if isinstance(tree, exp.Insert | exp.Update | exp.Delete | exp.Merge):
            return Relation(changes.change(tree, scope), [], [])
        if not isinstance(tree, exp.Query | exp.Values):
            return Relation(expressions.translate(tree, scope).sql, [], [])
        rows = scope.query(tree)
        if keeps_intervals:
            return rows
        # No column can hold an interval, so it leaves as Hive prints it.
        shown = [each.with_string_for(Kind.YEAR_MONTH, Kind.DAY_TIME) for each in rows.types]
        return replace(rows, sql=queries.converted(rows, shown, scope).sql)


def to_duckdb(tree: exp.Expr, dialect: Dialect, columns_of: ColumnsOf) -> str:
    return translate(tree, dialect, columns_of).sql


def output_columns(query: exp.Expr, dialect: Dialect, columns_of: ColumnsOf) -> list[str]:
    """The names of a query's columns: in lower case, and `_c0` where it gives none."""
    with _statement(dialect, columns_of) as scope:
        return scope.query(query).names


def assign(expression: exp.Expr, to: exp.DataType) -> exp.Expr:
    """The expression as Hive stores it in a column of this type, whatever the dialect."""
    cast = exp.TryCast(this=expression.copy(), to=to.copy())
    cast.meta[cast_syntax.STORED] = True
    return cast


def stored_constant(constant: exp.Expr, to: Type, dialect: Dialect) -> str:
    """The SQL that `assign` would lead to, without the copies and passes of a whole statement."""
    with _statement(dialect, lambda _: None) as scope:
        return cast_syntax.stored(expressions.translate(constant, scope), to).sql


def install(connection: duckdb.DuckDBPyConnection) -> None:
    """Set what the translation relies on, before the configuration is locked."""
    connection.execute("SET GLOBAL TimeZone = 'UTC'")


@contextmanager
def _statement(dialect: Dialect, columns_of: ColumnsOf) -> Iterator[Scope]:
    try:
        yield Scope(Context(dialect, columns_of, queries.query, count(1)))
    except RecursionError:
        raise too_deep() from None
