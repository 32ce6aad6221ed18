"""HiveQL's queries and expressions, translated so that DuckDB gives Hive's values and types."""

from querybeat.warehouse.hiveql.parsing import parse
from querybeat.warehouse.hiveql.scope import ColumnsOf, Relation
from querybeat.warehouse.hiveql.translation import (
    assign,
    install,
    output_columns,
    stored_constant,
    to_duckdb,
    translate,
)
from querybeat.warehouse.hiveql.types import duckdb_type, hive_type

__all__ = [
    "ColumnsOf",
    "Relation",
    "assign",
    "duckdb_type",
    "hive_type",
    "install",
    "output_columns",
    "parse",
    "stored_constant",
    "to_duckdb",
    "translate",
]
