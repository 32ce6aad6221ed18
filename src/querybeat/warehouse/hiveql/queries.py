"""Translates a query: WITH, set operations and VALUES."""

from dataclasses import replace

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import headings, ordering, placement, selects, set_types, sources
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.coercion import unify
from querybeat.warehouse.hiveql.expressions import translate
from querybeat.warehouse.hiveql.ordering import ENDING
from querybeat.warehouse.hiveql.refusals import allow_only, unsupported_node
from querybeat.warehouse.hiveql.scope import Relation, Scope, aliased
from querybeat.warehouse.hiveql.types import Type
from querybeat.warehouse.hiveql.values import Value, listed


def query(node: exp.Expr, scope: Scope) -> Relation:
    prefix, scope = with_clause(node, scope)
    if isinstance(node, exp.Select):
        body = selects.select(node, scope)
    elif isinstance(node, exp.SetOperation):
        body = _ended(_set_operation(node, scope), node, scope)
    elif isinstance(node, exp.Subquery):
        allow_only(node, "this", "alias", "with_", *ENDING)
        body = _ended(query(node.this, scope), node, scope)
    elif isinstance(node, exp.Values):
        allow_only(node, "expressions", "alias", "joins", "laterals", *ENDING)
        body = _ended(_values(node, scope), node, scope)
    else:
        raise unsupported_node(node)
    if node.parent is None and scope.dialect is Dialect.HIVE:
        body = replace(body, headings=headings.of_result(body.headings or body.names))
    if prefix and body.sql.startswith("WITH"):
        return replace(body, sql=f"{prefix}SELECT * FROM ({body.sql})")
    return replace(body, sql=prefix + body.sql)


def with_clause(node: exp.Expr, scope: Scope) -> tuple[str, Scope]:
    """The statement's WITH, and the scope that knows its names."""
    clause = node.args.get("with_")
    if not clause:
        return "", scope
    allow_only(clause, "expressions")
    definitions = []
    for named in clause.expressions:
        allow_only(named, "this", "alias")
        body, name = query(named.this, scope), scope.context.new_name("with#")
        definitions.append(f'"{name}" AS ({body.sql})')
        known = replace(sources.with_names_of(named, body, scope.dialect), sql=f'"{name}"')
        scope = replace(scope, named_queries={**scope.named_queries, named.alias.lower(): known})
    return f"WITH {', '.join(definitions)} ", scope


def converted(body: Relation, types: list[Type], scope: Scope) -> Relation:
    """The same rows, with their columns converted to these types."""
    if body.types == types:
        return body
    source, fields = aliased(f"({body.sql})", "", body, scope)
    columns = [
        replace(field, value=convert(field.value, to, scope.dialect))
        for field, to in zip(fields, types, strict=True)
    ]
    return selects.relation(f"SELECT {selects.projection(columns)} FROM {source}", columns)


def _ended(body: Relation, node: exp.Expr, scope: Scope) -> Relation:
    if not any(node.args.get(clause) for clause in ENDING):
        return body
    source, fields = aliased(f"({body.sql})", "", body, scope)
    for key in ordering.keys(node):
        placement.require_row_by_row(key, "this ORDER BY", scope.inner(fields))
    ending = ordering.ending(node, fields, scope.inner(fields))
    return replace(body, sql=f"SELECT {selects.projection(fields)} FROM {source} {ending}")


def _set_operation(node: exp.SetOperation, scope: Scope) -> Relation:
    """From left to right: the parser has put parentheses where INTERSECT would go otherwise.

    A chain is read in a loop, since generated statements join hundreds of SELECTs.
    """
    allow_only(node, "this", "expression", "distinct", "with_", *ENDING)
    links = [node]
    while isinstance(links[-1].this, exp.SetOperation):
        links.append(links[-1].this)
        allow_only(links[-1], "this", "expression", "distinct")
    links.reverse()
    branches = [
        query(part, scope) for part in (links[0].this, *(link.expression for link in links))
    ]
    _check_widths([len(branch.types) for branch in branches], f"side of {node.key.upper()}")
    columns = zip(*(branch.types for branch in branches), strict=True)
    steps = zip(*(set_types.step_by_step(column, scope.dialect) for column in columns), strict=True)

    rows = replace(branches[0], sql=f"({branches[0].sql})")
    for link, branch, types in zip(links, branches[1:], map(list, steps), strict=True):
        left = rows.sql if rows.types == types else f"({converted(rows, types, scope).sql})"
        operator = link.key.upper() + ("" if link.args.get("distinct") else " ALL")
        sql = f"{left} {operator} ({converted(branch, types, scope).sql})"
        rows = replace(rows, sql=sql, types=types)
    if scope.dialect is Dialect.HIVE:
        return replace(rows, headings=headings.of_subquery(rows.headings or rows.names))
    return rows


def _values(node: exp.Values, scope: Scope) -> Relation:
    rows = [_cells(row, scope) for row in node.expressions]
    _check_widths([len(row) for row in rows], "row of VALUES")
    columns = [unify(column, scope.dialect) for column in zip(*rows, strict=True)]
    if scope.dialect is Dialect.PRESTO:
        names = [f"_col{position}" for position in range(len(columns))]
    else:
        names = [f"col{position + 1}" for position in range(len(columns))]
    tuples = ", ".join(f"({listed(*row)})" for row in zip(*columns, strict=True))
    first_row = _cell_nodes(node.expressions[0])
    shown = [cell.alias.lower() or name for cell, name in zip(first_row, names, strict=True)]
    body = Relation("", names, [column[0].type for column in columns], shown)
    source, _ = aliased(f"(VALUES {tuples})", "", body, scope)
    return replace(body, sql=f"SELECT * FROM {source}")


def _cells(row: exp.Expr, scope: Scope) -> list[Value]:
    placement.require_row_by_row(row, "VALUES", scope)
    return [translate(cell.unalias(), scope) for cell in _cell_nodes(row)]


def _cell_nodes(row: exp.Expr) -> list[exp.Expr]:
    return row.expressions if isinstance(row, exp.Tuple) else [row]


def _check_widths(widths: list[int], part: str) -> None:
    if len(set(widths)) > 1 or not all(widths):
        found = " and ".join(map(str, sorted(set(widths))))
        raise StatementFailed(f"Each {part} needs the same number of columns, not {found}.")
