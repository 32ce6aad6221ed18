"""Translates a FROM clause: tables, joins and lateral views."""

from dataclasses import dataclass, replace

from sqlglot import exp

from querybeat.engines.protocol import MissingTable, StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import expressions, laterals, placement, predicates, sampling
from querybeat.warehouse.hiveql.coercion import unify
from querybeat.warehouse.hiveql.refusals import allow_only, unsupported, unsupported_node
from querybeat.warehouse.hiveql.scope import Field, Relation, Scope, aliased
from querybeat.warehouse.hiveql.types import quoted, type_of
from querybeat.warehouse.hiveql.values import Value, fill, listed


@dataclass(frozen=True, slots=True)
class Source:
    sql: str
    fields: list[Field]


NO_TABLE = Source("(SELECT 1)", [])


def from_clause(first: exp.Expr, holder: exp.Expr, scope: Scope) -> Source:
    """`first`, with the joins and lateral views that `holder` lists after it."""
    source = item(first, scope) if first is not holder else _single(first, scope)
    steps = [*holder.args.get("joins", ()), *holder.args.get("laterals", ())]
    for step in sorted(steps, key=lambda step: step.meta.get("position", 0)):
        if isinstance(step, exp.Join):
            source = _join(source, step, scope)
        else:
            source = _expand(source, step, bool(step.args.get("outer")), scope)
    return source


def item(node: exp.Expr, scope: Scope) -> Source:
    if not node.args.get("joins") and not node.args.get("laterals"):
        return _single(node, scope)
    source = from_clause(node, node, scope)
    return replace(source, sql=f"({source.sql})") if node.args.get("joins") else source


def _single(node: exp.Expr, scope: Scope) -> Source:
    if _generates(node):
        return _expand(NO_TABLE, node, False, scope)
    if isinstance(node, exp.Table) and isinstance(node.this, exp.Values):
        allow_only(node, "this", "alias", "joins", "laterals")
        rows = scope.query(node.this)
        return _named(f"({rows.sql})", node, rows, scope)
    if isinstance(node, exp.Table):
        return table(node, scope)
    if isinstance(node, exp.Subquery) and _is_parenthesized_join(node):
        allow_only(node, "this", "joins", "laterals")
        return item(node.this, scope)
    if isinstance(node, exp.Subquery | exp.Lateral):
        allow_only(node, "this", "alias", "joins", "laterals")
        query = scope.query(node.this)
    elif isinstance(node, exp.Values):
        query = scope.query(node)
    else:
        raise unsupported_node(node)
    lateral = "LATERAL " if isinstance(node, exp.Lateral) else ""
    return _named(f"{lateral}({query.sql})", node, query, scope)


def _is_parenthesized_join(node: exp.Subquery) -> bool:
    inside = node.this
    return isinstance(inside, exp.Table) or (
        isinstance(inside, exp.Subquery) and bool(inside.alias)
    )


def table(node: exp.Table, scope: Scope) -> Source:
    allow_only(node, "this", "db", "catalog", "alias", "joins", "laterals", "sample")
    source = _whole_table(node, scope)
    if sample := node.args.get("sample"):
        kept = sampling.clause(sample, scope.inner(source.fields))
        return _projected(source.fields, f"{source.sql} {kept}", scope)
    return source


def _whole_table(node: exp.Table, scope: Scope) -> Source:
    if not node.db and (query := scope.named_queries.get(node.name.lower())):
        return _named(query.sql, node, query, scope)
    columns = scope.context.columns_of(node)
    if not columns:
        raise MissingTable(f"Table not found: {'.'.join(part.name for part in node.parts)}.")
    alias, qualifier = scope.context.new_name(), node.alias_or_name.lower()
    names = renamed([name.lower() for name in columns], node)
    types = [type_of(of).seen_in(scope.dialect) for of in columns.values()]
    fields = [
        Field(qualifier, name, Value(f"{alias}.{quoted(column)}", of))
        for name, column, of in zip(names, columns, types, strict=True)
    ]
    return Source(f"{table_name(node)} AS {alias}", fields)


def table_name(node: exp.Table) -> str:
    return ".".join(quoted(part.name) for part in node.parts)


def renamed(names: list[str], node: exp.Expr) -> list[str]:
    """The names in `AS t(a, b)`, if the node has them."""
    given = [name.lower() for name in node.alias_column_names]
    if given and len(given) != len(names):
        raise StatementFailed(f"{node.alias} has {len(names)} column(s), but {len(given)} name(s).")
    return given or names


def with_names_of(node: exp.Expr, query: Relation, dialect: Dialect) -> Relation:
    given = [name.lower() for name in node.alias_column_names]
    if not given:
        return query
    if isinstance(node, exp.CTE) and dialect is Dialect.HIVE and len(given) < len(query.names):
        return replace(query, names=given + query.names[len(given) :], headings=())
    return replace(query, names=renamed(query.names, node), headings=())


def _named(sql: str, node: exp.Expr, query: Relation, scope: Scope) -> Source:
    qualifier = node.alias_or_name if isinstance(node, exp.Table) else node.alias
    query = with_names_of(node, query, scope.dialect)
    return Source(*aliased(sql, qualifier.lower(), query, scope))


def _join(left: Source, join: exp.Join, scope: Scope) -> Source:
    allow_only(join, "this", "on", "side", "kind", "using", "method")
    on = join.args.get("on")
    if _generates(join.this):
        if join.args.get("using") or join.side not in ("", "LEFT") or on not in (None, exp.true()):
            raise unsupported("a join with generated rows, other than CROSS or LEFT ... ON TRUE")
        return _expand(left, join.this, join.side == "LEFT", scope)
    right = item(
        join.this, scope.inner(left.fields) if isinstance(join.this, exp.Lateral) else scope
    )

    fields, tests = [*left.fields, *right.fields], []
    if on:
        tests.append(expressions.condition(on, scope.inner(fields)))
        placement.require_row_by_row(on, "ON", scope.inner(fields))
    if shared := _shared_names(left, right, join):
        fields, tests = _merge(left, right, shared, join.side, scope)
    method = join.side or "INNER"
    if join.kind in ("SEMI", "ANTI") and join.side in ("", "LEFT"):
        method, fields = join.kind, left.fields
    elif join.kind not in ("", "INNER", "OUTER", "CROSS") or join.method not in ("", "NATURAL"):
        raise unsupported(f"{join.method or join.side} {join.kind} JOIN")
    condition = predicates.joined("AND", tests).sql if tests else "TRUE"
    return Source(f"{left.sql} {method} JOIN {right.sql} ON {condition}", fields)


def _shared_names(left: Source, right: Source, join: exp.Join) -> list[str]:
    if join.method == "NATURAL":
        theirs = {field.name for field in right.fields}
        return [field.name for field in left.fields if field.name in theirs and not field.merged]
    return [name.name.lower() for name in join.args.get("using") or ()]


def _merge(
    left: Source, right: Source, shared: list[str], side: str, scope: Scope
) -> tuple[list[Field], list[Value]]:
    """The fields and the conditions of a join with USING."""
    merged, tests = [], []
    for name in shared:
        ours, theirs = (Scope(scope.context, s.fields).resolve([name]) for s in (left, right))
        tests.append(predicates.compare("=", ours, theirs, scope.dialect))
        value = theirs if side == "RIGHT" else ours
        if side == "FULL":
            both = unify([ours, theirs], scope.dialect)
            value = fill("coalesce($1, $2)", both[0].type, *both)
        merged.append(Field("", name, value))
    rest = [
        replace(field, merged=True) if field.name in shared else field
        for field in (*left.fields, *right.fields)
    ]
    return merged + rest, tests


def _generates(node: exp.Expr) -> bool:
    if isinstance(node, exp.Lateral | exp.Table):
        return isinstance(node.this, exp.Anonymous | exp.Unnest)
    return isinstance(node, exp.Unnest)


def _expand(source: Source, node: exp.Expr, outer: bool, scope: Scope) -> Source:
    """Each row of the source, once for each row generated from it.

    A lateral join would do the same, but more slowly, and would lose the order of the elements.
    """
    allow_only(node, "this", "expressions", "alias", "view", "outer", "offset", "joins", "laterals")
    names, inside = [name.lower() for name in node.alias_column_names], scope.inner(source.fields)
    call = node if isinstance(node, exp.Unnest) else node.this
    if isinstance(call, exp.Unnest):
        columns = laterals.unnest(call, names, outer, inside)
    else:
        columns = laterals.generate(call, names, outer, inside)
    placement.require_row_by_row(call, "a LATERAL VIEW", inside)
    fields = [*source.fields, *(Field(node.alias.lower(), *column) for column in columns)]
    return _projected(fields, source.sql, scope)


def _projected(fields: list[Field], rows_from: str, scope: Scope) -> Source:
    """The same fields, as the columns of a subquery."""
    values = [field.value for field in fields]
    rows = Relation("", [field.name for field in fields], [value.type for value in values])
    sql, moved = aliased(f"(SELECT {listed(*values)} FROM {rows_from})", "", rows, scope)
    return Source(
        sql, [replace(old, value=new.value) for old, new in zip(fields, moved, strict=True)]
    )
