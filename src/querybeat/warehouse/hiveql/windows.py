"""OVER (...), and the ORDER BY that it shares with queries."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import sorting
from querybeat.warehouse.hiveql.frames import frame_of
from querybeat.warehouse.hiveql.functions.arrays import sort_key
from querybeat.warehouse.hiveql.refusals import allow_only
from querybeat.warehouse.hiveql.scope import Scope, Translate
from querybeat.warehouse.hiveql.types import VOID
from querybeat.warehouse.hiveql.values import Value, fill, listed


def order_by(keys: list[exp.Expr], sql_of: Callable[[exp.Expr], str]) -> str:
    return sorting.clause(sorting.sort_keys(keys, lambda key: Value(sql_of(key), VOID)))


def definition(window: exp.Expr, scope: Scope, translate: Translate) -> str:
    def value_of(node: exp.Expr) -> Value:
        return translate(node, scope)

    parts, clauses = _with_inherited(window, scope), []
    if partition := parts.get("partition_by"):
        clauses.append(f"PARTITION BY {listed(*map(value_of, partition))}")
    order = parts["order"].expressions if "order" in parts else []
    keys = sorting.sort_keys(order, value_of)
    frame = frame_of(parts["spec"], keys, value_of, scope.dialect) if "spec" in parts else None
    if keys:
        sorted_by = frame.keys if frame else keys
        clauses.append(sorting.clause([_sortable(key, scope.dialect) for key in sorted_by]))
    if frame:
        clauses.append(frame.sql)
    return " ".join(clauses)


def _sortable(key: sorting.SortKey, dialect: Dialect) -> sorting.SortKey:
    if dialect is not Dialect.HIVE or not key.value.type.parts:
        return key
    template = "CASE WHEN $1 IS NOT NULL THEN $2 END"
    return replace(key, value=fill(template, key.value.type, key.value, sort_key(key.value)))


def _with_inherited(window: exp.Expr, scope: Scope) -> dict[str, Any]:
    """The window's clauses, and those of the named windows that it builds on."""
    parts: dict[str, Any] = {}
    named = dict(scope.windows)
    while True:
        allow_only(window, "this", "partition_by", "order", "spec", "alias", "over")
        parts = {key: part for key, part in window.args.items() if part} | parts
        base = window.alias.lower()
        if not base:
            return parts
        if base not in named:
            raise StatementFailed(
                f"There is no window {base}. Define it with WINDOW {base} AS (...)."
            )
        window = named.pop(base)
