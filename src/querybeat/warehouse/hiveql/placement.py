"""Where aggregates and windows may stand, and which columns a grouped query may name."""

from collections.abc import Iterable, Iterator

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.hiveql import functions
from querybeat.warehouse.hiveql.expressions import translate
from querybeat.warehouse.hiveql.functions.library import Role
from querybeat.warehouse.hiveql.scope import Field, Scope
from querybeat.warehouse.hiveql.values import Value

_AROUND_A_CALL = (exp.Filter, exp.IgnoreNulls, exp.RespectNulls, exp.WithinGroup)
_GROUPING = ("grouping", "grouping_id")


def parts(node: exp.Expr) -> Iterator[exp.Expr]:
    """The expression and its parts, but not what is inside its subqueries."""
    return node.walk(prune=lambda part: isinstance(part, exp.Query))


def windows_in(node: exp.Expr) -> list[exp.Window]:
    return [part for part in parts(node) if isinstance(part, exp.Window)]


def aggregates_in(node: exp.Expr, scope: Scope) -> list[exp.Expr]:
    found = (part for part in parts(node) if _is_aggregate(part, scope))
    return [part for part in found if not _belongs_further_out(part, scope)]


def _is_aggregate(node: exp.Expr, scope: Scope) -> bool:
    """True of the outermost node of the call, so that its FILTER counts as part of it."""
    if isinstance(node, exp.Column):
        name = node.name.lower()
        return name == "grouping__id" and not (node.table or scope.has(name))
    if node.arg_key == "this" and isinstance(node.parent, (exp.Window, *_AROUND_A_CALL)):
        return False
    while isinstance(node, _AROUND_A_CALL):
        if isinstance(node, exp.WithinGroup):
            return True
        node = node.this
    if not isinstance(node, exp.Anonymous):
        return False
    name = node.name.lower()
    overloads = functions.LIBRARIES[scope.dialect].functions.get(name, ())
    return name in _GROUPING or any(each.role is Role.AGGREGATE for each in overloads)


def _belongs_further_out(aggregate: exp.Expr, scope: Scope) -> bool:
    """In a subquery, an aggregate of nothing but an outer query's columns is that query's."""
    outer = scope.outer_fields()
    if not outer:
        return False
    sql = translate(aggregate, scope).sql
    return bool(_mentioned(outer, sql)) and not _mentioned(scope.fields, sql)


def _mentioned(fields: Iterable[Field], sql: str) -> list[Field]:
    """Each table has an alias of its own, so a column's SQL means the same everywhere."""
    return [field for field in fields if field.value.sql in sql]


def _shown(node: exp.Expr) -> str:
    if node.find(exp.Query):  # Its tables go by placeholders here.
        return f"{node.name or 'the call'}(...)"
    return node.sql("hive", normalize_functions=False)[:80]


def refuse_windows(node: exp.Expr, clause: str) -> None:
    for window in windows_in(node):
        raise StatementFailed(
            f"The window function {_shown(window.this)} cannot stand in {clause}. "
            "Select it in a subquery, and use its alias."
        )


def require_row_by_row(node: exp.Expr, clause: str, scope: Scope) -> None:
    """For the clauses that are worked out before rows are grouped."""
    refuse_windows(node, clause)
    for aggregate in aggregates_in(node, scope):
        advice = "Use HAVING" if clause == "WHERE" else "Select it in a subquery, and use its alias"
        raise StatementFailed(
            f"The aggregate {_shown(aggregate)} cannot stand in {clause}. {advice}."
        )


def refuse_nesting(node: exp.Expr, scope: Scope) -> None:
    for aggregate in aggregates_in(node, scope):
        for argument in aggregate.iter_expressions():
            require_row_by_row(argument, _shown(aggregate), scope)
        if isinstance(aggregate, exp.Anonymous) and aggregate.name.lower() in _GROUPING:
            _require_keys(aggregate, scope)
    for window in windows_in(node):
        for argument in window.iter_expressions():
            refuse_windows(argument, "another window function")


def _require_keys(call: exp.Anonymous, scope: Scope) -> None:
    keys = {key.sql for key in scope.group_keys}
    for argument in call.expressions:
        if translate(argument, scope).sql not in keys:
            raise StatementFailed(f"{call.name}() takes keys of GROUP BY, not {_shown(argument)}.")


def require_grouped(node: exp.Expr, scope: Scope) -> None:
    """Every column is inside an aggregate, or inside a key of the group."""
    if _is_aggregate(node, scope) or not node.find(exp.Column):
        return
    if isinstance(node, exp.Column):
        # Neither an alias, whose own expression is checked, nor a lambda's parameter.
        if node.name.lower() not in scope.outputs or node.table:
            require_grouped_value(_attempt(node, scope), scope)
    elif isinstance(node, exp.Query):
        _require_grouped_in_subquery(node, scope)
    elif not _is_made_of_keys(node, scope):
        for part in node.iter_expressions():
            require_grouped(part, scope)


def require_grouped_value(value: Value | None, scope: Scope) -> None:
    for field in _ungrouped(value.sql, scope) if value else ():
        raise _not_grouped(field)


def _require_grouped_in_subquery(node: exp.Query, scope: Scope) -> None:
    aggregates = [part for part in node.walk() if _is_aggregate(part, scope)]
    aggregated = {
        name.name.lower() for each in aggregates for name in each.find_all(exp.Identifier)
    }
    sql = scope.query(node).sql
    for selected in scope.outputs.values():
        sql = sql.replace(selected.sql, "")
    for field in _ungrouped(sql, scope):
        if field.name not in aggregated:
            raise _not_grouped(field)


def _is_made_of_keys(node: exp.Expr, scope: Scope) -> bool:
    if any(_is_aggregate(part, scope) or isinstance(part, exp.Window) for part in parts(node)):
        return False
    value = _attempt(node, scope)
    return value is not None and not _ungrouped(value.sql, scope)


def _attempt(node: exp.Expr, scope: Scope) -> Value | None:
    """None for a part that has no value of its own, such as a window's frame."""
    try:
        return translate(node, scope)
    except StatementFailed:
        return None


def _ungrouped(sql: str, scope: Scope) -> list[Field]:
    for key in sorted(scope.group_keys, key=lambda key: -len(key.sql)):
        sql = sql.replace(key.sql, "")
    return _mentioned(scope.fields, sql)


def _not_grouped(field: Field) -> StatementFailed:
    name = f"{field.qualifier}.{field.name}".lstrip(".")
    return StatementFailed(
        f"The column {name} is neither a key of GROUP BY nor inside an aggregate. "
        f"Add it to GROUP BY, or write the likes of max({name})."
    )
