"""OVER (...), and the ORDER BY that it shares with queries."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import sorting
from querybeat.warehouse.hiveql.frames import frame_of
from querybeat.warehouse.hiveql.functions.arrays import sort_key
from querybeat.warehouse.hiveql.functions.library import Call
from querybeat.warehouse.hiveql.refusals import allow_only
from querybeat.warehouse.hiveql.scope import Scope, Translate
from querybeat.warehouse.hiveql.types import VOID
from querybeat.warehouse.hiveql.values import Value, fill, listed

_BY_POSITION = ("row_number", "rank", "percent_rank", "cume_dist", "ntile", "lag", "lead")
_QUOTED_OR_CALL = re.compile(r"""'[^']*'|"[^"]*"|\b(?P<name>\w+)\(""")


def order_by(keys: list[exp.Expr], sql_of: Callable[[exp.Expr], str]) -> str:
    return sorting.clause(sorting.sort_keys(keys, lambda key: Value(sql_of(key), VOID)))


@dataclass(frozen=True, slots=True)
class Window:
    """Its clauses, each of which may be empty."""

    partition: str
    order: str
    frame: str = ""
    sorting: str = ""  # The same for windows that one sort of the rows can serve.

    @property
    def sql(self) -> str:
        return " ".join(filter(None, (self.partition, self.order, self.frame)))


def translate(node: exp.Expr, scope: Scope, translate_part: Translate) -> Window:
    def value_of(part: exp.Expr) -> Value:
        return translate_part(part, scope)

    parts = _with_inherited(node, scope)
    shared = listed(*map(value_of, parts.get("partition_by", ())))
    keys = sorting.sort_keys(parts["order"].expressions if "order" in parts else [], value_of)
    frame = frame_of(parts["spec"], keys, value_of, scope.dialect) if "spec" in parts else None
    sorted_by = [_sortable(key, scope.dialect) for key in (frame.keys if frame else keys)]
    return Window(
        partition=f"PARTITION BY {shared}" if shared else "",
        order=sorting.clause(sorted_by) if keys else "",
        frame=frame.sql if frame else "",
        sorting=f"{shared} {sorting.clause(keys)}",
    )


def applied(call: Call, window: Window) -> Call:
    """DuckDB allows nothing volatile in a window's keys, but does in a call's own ORDER BY."""
    if _is_random(window.order) and call.name in _BY_POSITION:
        call, window = replace(call, order=f" {window.order}"), Window(window.partition, "")
    if _is_random(window.sql):
        raise StatementFailed(
            f"The window of {call.name}() cannot have a random key. "
            "Select the key in a subquery, and use its alias."
        )
    return replace(call, suffix=f"{call.suffix} OVER ({_steady(window.sql)})")


def _steady(sql: str) -> str:
    """DuckDB's `error` is volatile too."""
    return _QUOTED_OR_CALL.sub(
        lambda found: "steady_error(" if found["name"] == "error" else found[0], sql
    )


def _is_random(sql: str) -> bool:
    return any(found["name"] in ("random", "uuid") for found in _QUOTED_OR_CALL.finditer(sql))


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
