"""Statements that take many rows in one parameter, written once for both databases."""

import json
from collections.abc import Iterable, Sequence
from datetime import datetime
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    BigInteger,
    BindParameter,
    ColumnElement,
    Connection,
    Table,
    bindparam,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from querybeat.metastore.db.columns import micros
from querybeat.metastore.db.prepared import Prepared, Row

_SQL_TYPES = {int: "bigint", datetime: "bigint", str: "text", bool: "boolean"}
# Without MATERIALIZED, SQLite writes a row's JSON out again for each of its columns.
_ITEMS_IN_SQLITE = "WITH items AS MATERIALIZED (SELECT value FROM json_each(:batch))"
_micros = lru_cache(maxsize=256)(micros)  # The rows of a burst have most instants in common.
# Letters stay as they are, since a SQL_ASCII database cannot read a \u escape.
_encode = json.JSONEncoder(
    default=_micros, separators=(",", ":"), check_circular=False, ensure_ascii=False
).encode


class Batch:
    """SQL in which `{batch}` is a table named `batch`, with the columns given by keyword."""

    def __init__(self, sql: str, /, **columns: type) -> None:
        in_postgres = ", ".join(
            f"CAST(item ->> {place} AS {_SQL_TYPES[kind]}) AS {name}"
            for place, (name, kind) in enumerate(columns.items())
        )
        in_sqlite = ", ".join(
            f"json_extract(value, '$[{place}]') AS {name}" for place, name in enumerate(columns)
        )
        sources = {
            "postgresql": f"SELECT {in_postgres} FROM jsonb_array_elements(:batch ::jsonb) item",
            "sqlite": f"{_ITEMS_IN_SQLITE} SELECT {in_sqlite} FROM items",
        }
        self._statements = {
            dialect: Prepared(text(sql.replace("{batch}", f"({source}) AS batch")))
            for dialect, source in sources.items()
        }

    def execute(
        self, tx: Connection, rows: Sequence[Sequence[object]], **parameters: object
    ) -> list[Row]:
        """Instants go in as they are, and come out as microseconds."""
        values = {
            name: micros(value) if isinstance(value, datetime) else value
            for name, value in parameters.items()
        }
        return self._statements[tx.dialect.name].rows(tx, batch=_encode(rows), **values)


class _Numbers(FunctionElement[int]):
    inherit_cache = True
    type = BigInteger()


@compiles(_Numbers, "sqlite")
def _numbers_in_sqlite(element: _Numbers, compiler: SQLCompiler, **options: Any) -> str:
    return f"(SELECT value FROM json_each({compiler.process(element.clauses, **options)}))"


@compiles(_Numbers, "postgresql")
def _numbers_in_postgres(element: _Numbers, compiler: SQLCompiler, **options: Any) -> str:
    array = f"CAST({compiler.process(element.clauses, **options)} AS jsonb)"
    return f"(SELECT CAST(item AS bigint) FROM jsonb_array_elements({array}) item)"


def id_list(ids: Iterable[int]) -> str:
    return _encode(list(ids))


def among(column: ColumnElement[Any], ids: Iterable[int] | None = None) -> ColumnElement[bool]:
    """`column IN ids`, for any number of them. Without `ids`, pass `id_list` as parameter `ids`."""
    value: BindParameter[str] = bindparam("ids") if ids is None else bindparam(None, id_list(ids))
    return column.bool_op("IN")(_Numbers(value))


def upsert(tx: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes `on_conflict_do_update` or `on_conflict_do_nothing`."""
    return postgresql.insert(table) if tx.dialect.name == "postgresql" else sqlite.insert(table)
