"""Translates one SELECT."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.hiveql import grouping, ordering, placement, select_list, sources
from querybeat.warehouse.hiveql.expressions import condition, translate
from querybeat.warehouse.hiveql.refusals import allow_only
from querybeat.warehouse.hiveql.scope import Field, Relation, Scope
from querybeat.warehouse.hiveql.types import quoted

_CLAUSES = ("expressions", "from_", "joins", "laterals", "where", "group", "having", "qualify")


def select(node: exp.Select, outer: Scope) -> Relation:
    # Hints steer a cluster's planner, and cannot change a result.
    allow_only(node, *_CLAUSES, *ordering.ENDING, "with_", "distinct", "windows", "hint")
    rows_from, scope = _from(node, outer)
    node = select_list.with_stars_spelled_out(node, scope)
    groups = grouping.Grouping()
    if group := node.args.get("group"):
        groups = grouping.group_by(group, node, scope)
        scope = replace(scope, group_keys=groups.keys)
    is_grouped = _is_grouped(node, scope)
    columns = select_list.columns_of(node, is_grouped, scope)

    having = [groups.having, _filter(node, "having", columns, scope)]
    qualify = _filter(node, "qualify", columns, scope)
    if qualify and not any(map(placement.windows_in, (node.args["qualify"], *node.selects))):
        qualify += " AND row_number() OVER () > 0"  # DuckDB insists on a window, and Hive does not.
    clauses = [
        f"{_opening(node)} {projection(columns)}",
        rows_from,
        _where(node, scope),
        groups.clause,
        f"HAVING {' AND '.join(filter(None, having))}" if any(having) else "",
        f"QUALIFY {qualify}" if qualify else "",
        ordering.ending(node, columns, scope),
    ]
    _check_placement(node, columns, is_grouped, scope)
    return relation(" ".join(filter(None, clauses)), columns)


def relation(sql: str, columns: Sequence[Field]) -> Relation:
    names, types = [column.name for column in columns], [column.value.type for column in columns]
    return Relation(sql, names, types, [column.shown_as for column in columns])


def projection(columns: Sequence[Field]) -> str:
    return ", ".join(f"{column.value.sql} AS {quoted(column.name)}" for column in columns)


def _opening(node: exp.Select) -> str:
    if distinct := node.args.get("distinct"):
        allow_only(distinct)
        return "SELECT DISTINCT"
    return "SELECT"


def _from(node: exp.Select, outer: Scope) -> tuple[str, Scope]:
    clause, fields = "", []
    if from_ := node.args.get("from_"):
        source = sources.from_clause(from_.this, node, outer)
        clause, fields = f"FROM {source.sql}", source.fields
    elif node.args.get("laterals") or node.args.get("joins"):
        raise StatementFailed("A join or a LATERAL VIEW needs a FROM clause before it.")
    named = {window.name.lower(): window for window in node.args.get("windows") or ()}
    return clause, replace(outer.inner(fields), windows=named)


def _where(node: exp.Select, scope: Scope) -> str:
    where = node.args.get("where")
    if not where:
        return ""
    placement.require_row_by_row(where, "WHERE", scope)
    return f"WHERE {condition(where.this, scope).sql}"


def _late_parts(node: exp.Select) -> list[exp.Expr]:
    """The expressions that are worked out after rows are grouped."""
    filters = [node.args[clause].this for clause in ("having", "qualify") if node.args.get(clause)]
    return [*node.expressions, *filters, *ordering.keys(node), *_windows_in_use(node)]


def _windows_in_use(node: exp.Select) -> list[exp.Expr]:
    named = node.args.get("windows") or ()
    used = {window.alias.lower() for window in node.find_all(exp.Window)} if named else ()
    return [window for window in named if window.name.lower() in used]


def _is_grouped(node: exp.Select, scope: Scope) -> bool:
    if node.args.get("group") or node.args.get("having"):
        return True
    return any(placement.aggregates_in(part, scope) for part in _late_parts(node))


def _after(columns: Sequence[Field], scope: Scope) -> Scope:
    """For HAVING and QUALIFY, where a name is a key of the group, or else a selected column."""
    keys = {field.name for field in scope.fields if field.value in scope.group_keys}
    return replace(
        scope, outputs={each.name: each.value for each in columns if each.name not in keys}
    )


def _filter(node: exp.Select, keyword: str, columns: Sequence[Field], scope: Scope) -> str:
    clause = node.args.get(keyword)
    if not clause:
        return ""
    after = _after(columns, scope)
    group = node.args.get("group")
    if not group or not any(map(scope.has, after.outputs)):
        return condition(clause.this, after).sql

    # With `SELECT a + 1 AS a ... GROUP BY a + 1`, the `a + 1` in HAVING is the key.
    keys = [
        key for key in grouping.written_keys(group) if not isinstance(key, exp.Column | exp.Literal)
    ]
    outputs = dict(after.outputs)

    def protected(part: exp.Expr) -> exp.Expr:
        if part.parent_select or part not in keys:
            return part
        name = scope.context.new_name("key#")
        outputs[name] = translate(part, scope)
        return exp.column(name)

    tested = clause.this.transform(protected)
    return condition(tested, replace(after, outputs=outputs)).sql


def _check_placement(
    node: exp.Select, columns: Sequence[Field], is_grouped: bool, scope: Scope
) -> None:
    """DuckDB would refuse these too, but in terms of the translation."""
    late = _late_parts(node)
    for part in late:
        placement.refuse_nesting(part, scope)
    if having := node.args.get("having"):
        names = {column.name.lower() for column in having.find_all(exp.Column) if not column.table}
        names &= _after(columns, scope).outputs.keys()
        for part in (having, *(item for item in node.selects if item.alias.lower() in names)):
            placement.refuse_windows(part, "HAVING")
    if not is_grouped:
        return
    after = ordering.with_outputs(columns, scope)
    for place, part in enumerate(late):
        if select_list.is_star(part):
            for field in select_list.star(part, scope):
                placement.require_grouped_value(field.value, scope)
        else:
            placement.require_grouped(part, scope if place < len(node.selects) else after)
