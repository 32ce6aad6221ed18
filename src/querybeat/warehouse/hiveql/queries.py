"""Translates a query: WITH, set operations and VALUES."""

from dataclasses import replace

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import selects, sources
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.coercion import common_type, unify
from querybeat.warehouse.hiveql.expressions import translate
from querybeat.warehouse.hiveql.refusals import allow_only, unsupported_node
from querybeat.warehouse.hiveql.scope import Relation, Scope, aliased
from querybeat.warehouse.hiveql.selects import ENDING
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
        known = Relation(f'"{name}"', sources.renamed(body.names, named), body.types)
        scope = replace(scope, named_queries={**scope.named_queries, named.alias.lower(): known})
    return f"WITH {', '.join(definitions)} ", scope


def converted(body: Relation, types: list[Type], scope: Scope) -> Relation:
    """The same rows, with their columns converted to these types."""
    if body.types == types:
        return body
    source, fields = aliased(f"({body.sql})", "", body, scope)
    columns = [
        (field.name, convert(field.value, to, scope.dialect))
        for field, to in zip(fields, types, strict=True)
    ]
    return selects.relation(f"SELECT {selects.projection(columns)} FROM {source}", columns)


def _ended(body: Relation, node: exp.Expr, scope: Scope) -> Relation:
    if not any(node.args.get(clause) for clause in ENDING):
        return body
    source, fields = aliased(f"({body.sql})", "", body, scope)
    columns = [(field.name, field.value) for field in fields]
    ending = selects.ending(node, columns, scope.inner(fields))
    return replace(body, sql=f"SELECT {selects.projection(columns)} FROM {source} {ending}")


def _set_operation(node: exp.SetOperation, scope: Scope) -> Relation:
    """A chain is read in a loop, since generated statements join hundreds of SELECTs."""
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
    types = [common_type(column) for column in zip(*(each.types for each in branches), strict=True)]

    first, *others = (converted(branch, types, scope) for branch in branches)
    operands, operators = [f"({first.sql})"], []
    for link, branch in zip(links, others, strict=True):
        operator = link.key.upper() + ("" if link.args.get("distinct") else " ALL")
        # Hive goes from left to right. Spark and Presto take INTERSECT first.
        if isinstance(link, exp.Intersect) and scope.dialect is not Dialect.HIVE:
            operands[-1] = f"({operands[-1]} {operator} ({branch.sql}))"
        else:
            operators.append(operator)
            operands.append(f"({branch.sql})")
    sql = operands[0]
    for operator, operand in zip(operators, operands[1:], strict=True):
        sql = f"({sql}) " if operator.startswith("INTERSECT") else f"{sql} "
        sql += f"{operator} {operand}"
    return replace(first, sql=sql)


def _values(node: exp.Values, scope: Scope) -> Relation:
    rows = [_cells(row, scope) for row in node.expressions]
    _check_widths([len(row) for row in rows], "row of VALUES")
    columns = [unify(column, scope.dialect) for column in zip(*rows, strict=True)]
    if scope.dialect is Dialect.PRESTO:
        names = [f"_col{position}" for position in range(len(columns))]
    else:
        names = [f"col{position + 1}" for position in range(len(columns))]
    tuples = ", ".join(f"({listed(*row)})" for row in zip(*columns, strict=True))
    body = Relation("", names, [column[0].type for column in columns])
    source, _ = aliased(f"(VALUES {tuples})", "", body, scope)
    return replace(body, sql=f"SELECT * FROM {source}")


def _cells(row: exp.Expr, scope: Scope) -> list[Value]:
    cells = row.expressions if isinstance(row, exp.Tuple) else [row]
    return [translate(cell.unalias(), scope) for cell in cells]


def _check_widths(widths: list[int], part: str) -> None:
    if len(set(widths)) > 1 or not all(widths):
        found = " and ".join(map(str, sorted(set(widths))))
        raise StatementFailed(f"Each {part} needs the same number of columns, not {found}.")
