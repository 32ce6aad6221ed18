"""What Hive calls a column in a result.

A heading may differ from the column's name, under which tables and views store it. Hive's planner
makes some headings up, and they change with the plan, so nothing stored depends on them.
"""

from collections.abc import Sequence

from sqlglot import exp

from querybeat.warehouse.hiveql import placement, windows
from querybeat.warehouse.hiveql.expressions import translate
from querybeat.warehouse.hiveql.scope import Scope
from querybeat.warehouse.hiveql.values import Value

_CASTING_CALLS = (
    *("boolean", "tinyint", "smallint", "int", "bigint", "float", "double", "decimal"),
    *("string", "binary", "date", "timestamp"),
)


def of_result(headings: Sequence[str]) -> list[str]:
    """`id`, `id_1`, `id_2`."""
    unique: dict[str, None] = {}
    for heading in headings:
        free, suffix = heading, 0
        while free in unique:
            suffix += 1
            free = f"{heading}_{suffix}"
        unique[free] = None
    return list(unique)


def of_subquery(headings: Sequence[str]) -> list[str]:
    """`id`, `_col1`, `_col2`."""
    return [
        f"_col{position}" if heading in headings[:position] else heading
        for position, heading in enumerate(headings)
    ]


def of_column_in(node: exp.Expr, value: Value, scope: Scope) -> str | None:
    """An expression that is a column, or one cast of a column, goes by that column."""
    is_call = isinstance(node, exp.Anonymous) and node.name.lower() in _CASTING_CALLS
    if isinstance(node, exp.Cast) or (is_call and node.expressions):
        value = translate(node.expressions[0] if is_call else node.this, scope)
    found = (field.shown_as for field in scope.fields if field.value.sql == value.sql)
    return next((heading for heading in found if not heading.startswith("_c")), None)


def of_windows(items: Sequence[exp.Expr], scope: Scope) -> dict[str, str]:
    """Such as `rank_window_0`, by the call's SQL.

    Hive sorts once for each different window, and only the calls of the last sort keep a name.
    """
    calls = {translate(call, scope).sql: call for item in items for call in _in_order(item)}
    sorts = {sql: _sort_of(call, scope) for sql, call in calls.items()}
    last = list(dict.fromkeys(sorts.values()))[-1:]
    return {
        sql: f"{function.name.lower()}_window_{number}"
        for number, (sql, call) in enumerate(calls.items())
        if sorts[sql] in last and (function := call.this.find(exp.Anonymous, bfs=False))
    }


def _in_order(item: exp.Expr) -> list[exp.Window]:
    own = set(map(id, placement.windows_in(item)))
    return [call for call in item.find_all(exp.Window, bfs=False) if id(call) in own] if own else []


def _sort_of(call: exp.Window, scope: Scope) -> str:
    return windows.translate(call, scope, translate).sorting
