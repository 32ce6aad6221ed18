"""OVER (...), and the ORDER BY that it shares with queries."""

from collections.abc import Callable
from typing import Any

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.hiveql.refusals import allow_only
from querybeat.warehouse.hiveql.scope import Scope, Translate


def order_by(keys: list[exp.Expr], sql_of: Callable[[exp.Expr], str]) -> str:
    """The parser has put each dialect's default place for NULLs into the keys."""
    terms = []
    for key in keys:
        if not isinstance(key, exp.Ordered):
            key = exp.Ordered(this=key.copy(), nulls_first=True)
        allow_only(key, "this", "desc", "nulls_first")
        direction = "DESC" if key.args.get("desc") else "ASC"
        nulls = "FIRST" if key.args.get("nulls_first") else "LAST"
        terms.append(f"{sql_of(key.this)} {direction} NULLS {nulls}")
    return f"ORDER BY {', '.join(terms)}"


def definition(window: exp.Expr, scope: Scope, translate: Translate) -> str:
    def sql_of(node: exp.Expr) -> str:
        return translate(node, scope).sql

    parts, clauses = _with_inherited(window, scope), []
    if keys := parts.get("partition_by"):
        clauses.append(f"PARTITION BY {', '.join(map(sql_of, keys))}")
    if order := parts.get("order"):
        clauses.append(order_by(order.expressions, sql_of))
    if frame := parts.get("spec"):
        allow_only(frame, "kind", "start", "start_side", "end", "end_side")
        start, end = _bound(frame, "start", sql_of), _bound(frame, "end", sql_of)
        clauses.append(f"{frame.text('kind').upper()} BETWEEN {start} AND {end}")
    return " ".join(clauses)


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


def _bound(frame: exp.Expr, edge: str, sql_of: Callable[[exp.Expr], str]) -> str:
    distance = frame.args.get(edge) or "CURRENT ROW"
    written = distance if isinstance(distance, str) else sql_of(distance)
    return f"{written} {frame.text(f'{edge}_side').upper()}"
