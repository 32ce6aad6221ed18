"""Hive's types and DuckDB's."""

from sqlglot import exp


def duckdb_type(data_type: exp.DataType) -> str:
    return data_type.sql("duckdb")


def hive_type(duckdb_type: object) -> str:
    return exp.DataType.build(str(duckdb_type), "duckdb").sql("hive").lower().replace(", ", ",")
