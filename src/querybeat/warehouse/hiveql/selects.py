"""Translates one SELECT."""

from dataclasses import replace

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import sources, windows
from querybeat.warehouse.hiveql.expressions import condition, translate
from querybeat.warehouse.hiveql.generators import Columns
from querybeat.warehouse.hiveql.refusals import allow_only, unsupported
from querybeat.warehouse.hiveql.scope import Relation, Scope
from querybeat.warehouse.hiveql.types import Kind, quoted
from querybeat.warehouse.hiveql.values import Value, typed

ENDING = ("order", "sort", "cluster", "distribute", "limit", "offset")
_CLAUSES = ("expressions", "from_", "joins", "laterals", "where", "group", "having", "qualify")


def select(node: exp.Select, outer: Scope) -> Relation:
    # Hints steer a cluster's planner, and cannot change a result.
    allow_only(node, *_CLAUSES, *ENDING, "with_", "distinct", "windows", "hint")
    source = None
    if from_ := node.args.get("from_"):
        source = sources.from_clause(from_.this, node, outer)
    elif node.args.get("laterals") or node.args.get("joins"):
        raise StatementFailed("A join or a LATERAL VIEW needs a FROM clause before it.")
    named = {window.name.lower(): window for window in node.args.get("windows") or ()}
    scope = replace(outer.inner(source.fields if source else ()), windows=named)

    grouping = ""
    if group := node.args.get("group"):
        grouping, scope = _group_by(group, node, scope)
    columns = select_list(node.expressions, scope)

    clauses = [_opening(node), projection(columns)]
    if source:
        clauses.append(f"FROM {source.sql}")
    if where := node.args.get("where"):
        clauses.append(f"WHERE {condition(where.this, scope).sql}")
    clauses.append(grouping)
    for keyword in ("having", "qualify"):
        if clause := node.args.get(keyword):
            clauses.append(
                f"{keyword.upper()} {condition(clause.this, _after(columns, scope)).sql}"
            )
    clauses.append(ending(node, columns, scope))
    return relation(" ".join(filter(None, clauses)), columns)


def relation(sql: str, columns: Columns) -> Relation:
    return Relation(sql, [name for name, _ in columns], [value.type for _, value in columns])


def projection(columns: Columns) -> str:
    return ", ".join(f"{value.sql} AS {quoted(name)}" for name, value in columns)


def _opening(node: exp.Select) -> str:
    if distinct := node.args.get("distinct"):
        allow_only(distinct)
        return "SELECT DISTINCT"
    return "SELECT"


def select_list(items: list[exp.Expr], scope: Scope) -> Columns:
    if sum(sources.is_generator(_unaliased(item)) for item in items) > 1:
        raise StatementFailed("A SELECT takes one function that makes rows. Use LATERAL VIEW.")
    columns: Columns = []
    for position, item in enumerate(items):
        node = _unaliased(item)
        aliases = item.aliases if isinstance(item, exp.Aliases) else [item.args.get("alias")]
        names = [alias.name.lower() for alias in aliases if alias and node is not item]
        if isinstance(node, exp.Star | exp.Column) and node.is_star:
            columns += _star(node, scope)
        elif sources.is_generator(node) or len(names) > 1:
            columns += sources.generate(node, names, False, scope)
        else:
            name = names[0] if names else _name(node, position, scope.dialect)
            columns.append((name, translate(node, scope)))
    if not columns:
        raise StatementFailed("SELECT needs at least one column, and * needs a FROM clause.")
    return columns


def _unaliased(item: exp.Expr) -> exp.Expr:
    inside: exp.Expr = item.this if isinstance(item, exp.Alias | exp.Aliases) else item
    return inside


def _name(node: exp.Expr, position: int, dialect: Dialect) -> str:
    while isinstance(node, exp.Paren) or (isinstance(node, exp.Cast) and dialect != Dialect.PRESTO):
        node = node.this
    if isinstance(node, exp.Column | exp.Dot):
        return node.name.lower()
    return f"_col{position}" if dialect is Dialect.PRESTO else f"_c{position}"


def _star(node: exp.Expr, scope: Scope) -> Columns:
    star = node.this if isinstance(node, exp.Column) else node
    allow_only(star, "except_")
    qualifier = node.text("table").lower()
    columns = [
        (field.name, field.value)
        for field in scope.fields
        if (field.qualifier == qualifier if qualifier else not field.merged)
    ]
    if qualifier and not columns:
        if not scope.has(qualifier) or scope.resolve([qualifier]).type.kind is not Kind.STRUCT:
            raise StatementFailed(f"There is no table {qualifier} in the FROM clause.")
        names = scope.resolve([qualifier]).type.names
        columns = [(name, scope.resolve([qualifier, name])) for name in names]
    unwanted = [translate(column, scope) for column in star.args.get("except_") or ()]
    return [(name, value) for name, value in columns if value not in unwanted]


def _position(node: exp.Expr, count: int) -> int | None:
    """A whole number in GROUP BY or ORDER BY counts the selected columns, from 1."""
    if not (isinstance(node, exp.Literal) and node.is_int):
        return None
    if not 1 <= int(node.name) <= count:
        raise StatementFailed(f"There is no column at position {node.name} of the SELECT list.")
    return int(node.name)


def _key(value: Value) -> Value:
    """A constant is wrapped, or DuckDB would take it for a position."""
    return typed(value, value.type) if value.literal is not None or value.sql == "NULL" else value


def _group_by(group: exp.Group, node: exp.Select, scope: Scope) -> tuple[str, Scope]:
    """The clause, and the scope with its keys."""
    allow_only(group, "expressions", "rollup", "cube", "grouping_sets")
    aliases = {
        item.alias.lower(): item.this for item in node.selects if isinstance(item, exp.Alias)
    }
    keys: list[Value] = []

    def element(part: exp.Expr) -> str:
        if isinstance(part, exp.Tuple | exp.Rollup | exp.Cube | exp.GroupingSets):
            keyword = {"tuple": "", "groupingsets": "GROUPING SETS"}.get(part.key, part.key.upper())
            # WITH ROLLUP and WITH CUBE come without a list, and apply to the keys before them.
            parts = part.expressions or (group.expressions if keyword else [])
            return f"{keyword} ({', '.join(map(element, parts))})"
        if position := _position(part, len(node.selects)):
            part = _unaliased(node.selects[position - 1])
        elif isinstance(part, exp.Column) and not part.table and not scope.has(part.name.lower()):
            part = aliases.get(part.name.lower(), part)
        key = _key(translate(part, scope))
        if key not in keys:
            keys.append(key)
        return key.sql

    plain = [element(part) for part in group.expressions]
    suffixes = [
        part for key in ("rollup", "cube", "grouping_sets") for part in group.args.get(key) or ()
    ]
    sets = [element(part) for part in suffixes]
    # In Hive's `GROUP BY a, b GROUPING SETS (...)` the list only names the keys.
    return f"GROUP BY {', '.join(sets or plain)}", replace(scope, group_keys=keys)


def _after(columns: Columns, scope: Scope) -> Scope:
    """For HAVING, where a name is a key of the group, or else a selected column."""
    keys = {field.name for field in scope.fields if field.value in scope.group_keys}
    return replace(scope, outputs={name: value for name, value in columns if name not in keys})


def ending(node: exp.Expr, columns: Columns, scope: Scope) -> str:
    """ORDER BY and LIMIT. With one reducer, SORT BY and CLUSTER BY order all of the rows."""
    names = [name for name, _ in columns]
    scope = replace(scope, outputs=dict(reversed(columns)))

    def sql_of(key: exp.Expr) -> str:
        if position := _position(key, len(columns)):
            return str(position)
        if isinstance(key, exp.Column) and not key.table and key.name.lower() in names:
            if len({value for name, value in columns if name == key.name.lower()}) > 1:
                raise StatementFailed(f"The column {key.name} in ORDER BY is ambiguous.")
            return str(names.index(key.name.lower()) + 1)
        return _key(translate(key, scope)).sql

    if distribute := node.args.get("distribute"):
        windows.order_by(distribute.expressions, sql_of)  # Only checked: all rows go to one place.
    clauses = []
    if order := node.args.get("order") or node.args.get("sort") or node.args.get("cluster"):
        clauses.append(windows.order_by(order.expressions, sql_of))
    for keyword in ("limit", "offset"):
        if clause := node.args.get(keyword):
            clauses.append(f"{keyword.upper()} {_row_count(clause, scope)}")
    return " ".join(clauses)


def _row_count(clause: exp.Expr, scope: Scope) -> str:
    allow_only(clause, "expression", "count", "direction", "limit_options")
    if options := clause.args.get("limit_options"):
        allow_only(options, "rows")
    count = clause.args.get("expression") or clause.args.get("count") or exp.Literal.number(1)
    if isinstance(count, exp.Column) and count.name.upper() == "ALL":
        return "ALL"
    value = translate(count, Scope(scope.context))
    if not value.type.is_integer:
        raise unsupported(f"a {clause.key.upper()} that is not a whole number")
    return value.sql
