"""Answers a query from a materialized view, where that is provably the same."""

from sqlglot import exp

from querybeat.engines.embedded.hiveql import ColumnsOf


def answer_from_view(
    query: exp.Query, view_query: exp.Query, view_table: exp.Table, columns_of: ColumnsOf
) -> exp.Query | None:
    return None
