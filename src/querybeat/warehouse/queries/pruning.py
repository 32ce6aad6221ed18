"""Finds the conditions that rule out partitions, so that their folders are never listed.

The query keeps all of its own conditions. So leaving one out here only costs time.
"""

from collections.abc import Iterator, Mapping, Sequence

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import Table, data_type
from querybeat.warehouse.duck import unique_name
from querybeat.warehouse.queries import trees
from querybeat.warehouse.queries.plan import Filter

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.Like)
_BARRIERS = ("limit", "offset", "qualify", "windows", "sample")


def conditions_on(
    source: exp.Expr, columns: Sequence[str], outer: Sequence[exp.Expr]
) -> list[exp.Expr]:
    """What a row of a table after FROM or JOIN must meet to matter, on bare column names.

    `outer` is what the rows of the whole statement must meet.
    """
    clause = source.parent
    select = clause.parent if clause else None
    if not isinstance(clause, exp.From | exp.Join) or not isinstance(select, exp.Select):
        return []
    if source.alias_column_names or source.args.get("sample"):
        return []
    joins: list[exp.Join] = select.args.get("joins") or []
    later = joins[clause.index or 0 :] if isinstance(clause, exp.Join) else joins
    padded = any(join.side in ("RIGHT", "FULL") for join in joins)
    candidates = [*_terms(select.args.get("where")), *_inherited(select, outer)]
    for join in later:
        if not join.side and join.kind in ("", "INNER", "CROSS"):
            candidates += _terms(join.args.get("on"))
    own_terms: list[exp.Expr] = []
    if isinstance(clause, exp.Join) and (clause.side or clause.kind in ("SEMI", "ANTI")):
        padded = True
        if clause.side not in ("RIGHT", "FULL"):
            own_terms += _terms(clause.args.get("on"))
    if padded:
        # Dropping a row makes an outer join invent one of NULLs, which must fail the test too.
        candidates = [term for term in candidates if _fails_on_null(term)]
    # A bare name may be the merged column of USING, or belong to another table.
    merges = any(join.method or join.args.get("using") for join in joins) and padded
    owners = (source.alias_or_name.lower(),) if merges else (source.alias_or_name.lower(), "")
    names = {name: name for name in columns}
    found = (_over(term, names, owners) for term in candidates + own_terms)
    return [term for term in found if term]


def renamed(filters: Sequence[Filter], names: Mapping[str, str]) -> list[Filter]:
    found = ((_over(each.condition, names, ("",)), each.dialect) for each in filters)
    return [Filter(condition, dialect) for condition, dialect in found if condition]


def on_partitions(table: Table, listing: str, filters: Sequence[Filter]) -> str:
    """Narrow a query that lists partitions, with a column for each partition column."""
    types = {column.name: data_type(column.type) for column in table.partition_columns}
    types |= {"$key": data_type("array<string>"), "$location": data_type("string")}
    for condition, dialect in renamed(filters, {name: name for name in types}):
        placeholder = unique_name()
        query = exp.select("*").from_(exp.table_(placeholder, alias="p")).where(condition)
        try:
            sql = hiveql.to_duckdb(query, dialect, lambda _: types)
        except StatementFailed:
            continue  # The query itself will be refused, in better words.
        listing = sql.replace(f'"{placeholder}"', placeholder).replace(placeholder, f"({listing})")
    return listing


def _inherited(select: exp.Select, outer: Sequence[exp.Expr]) -> list[exp.Expr]:
    """The conditions on a subquery's rows, in terms of the columns that it passes through."""
    group = select.args.get("group")
    if any(map(select.args.get, _BARRIERS)) or select.find(exp.Window):
        return []
    if group and (group.find(exp.Rollup, exp.Cube, exp.GroupingSets) or not group.expressions):
        return []
    passed: dict[str, exp.Column] = {}
    computed = set()
    for item in select.expressions:
        column = item.unalias()
        if isinstance(column, exp.Column) and not column.is_star:
            passed[item.alias_or_name.lower()] = column
        else:
            computed.add(item.alias_or_name.lower())
    terms = _on_output(select, outer)
    if any(isinstance(item, exp.Star) for item in select.expressions):
        for term in terms:
            for column in term.find_all(exp.Column):
                if column.name not in computed:
                    passed.setdefault(column.name, column)
    return [
        term.transform(lambda node: passed[node.name].copy() if type(node) is exp.Column else node)
        for term in terms
        if all(column.name in passed for column in term.find_all(exp.Column))
    ]


def _on_output(select: exp.Select, outer: Sequence[exp.Expr]) -> list[exp.Expr]:
    holder = select.parent
    if holder is None:
        return list(outer)
    source: exp.Expr = holder
    if isinstance(holder, exp.CTE):
        uses = [t for t in holder.root().find_all(exp.Table) if trees.definition_of(t) is holder]
        if len(uses) != 1 or holder.alias_column_names or uses[0].find_ancestor(exp.CTE) is holder:
            return []
        source = uses[0]
    elif not isinstance(holder, exp.Subquery) or any(map(holder.args.get, _BARRIERS)):
        return []
    names = [name.lower() for name in select.named_selects]
    around = source.parent_select
    if select.is_star and around and not (around.args.get("joins") or around.args.get("laterals")):
        names += [column.name.lower() for column in around.root().find_all(exp.Column)]
        names += [column.name for term in outer for column in term.find_all(exp.Column)]
    return conditions_on(source, names, outer)


def _terms(condition: exp.Expr | None) -> Iterator[exp.Expr]:
    if isinstance(condition, exp.Where | exp.Paren):
        yield from _terms(condition.this)
    elif isinstance(condition, exp.And):
        yield from _terms(condition.this)
        yield from _terms(condition.expression)
    elif condition:
        yield condition


def _fails_on_null(term: exp.Expr) -> bool:
    if isinstance(term, _COMPARISONS):
        return isinstance(term.this, exp.Column) or isinstance(term.expression, exp.Column)
    return isinstance(term, exp.In | exp.Between) and isinstance(term.this, exp.Column)


def _over(term: exp.Expr, names: Mapping[str, str], owners: Sequence[str]) -> exp.Expr | None:
    """The term on bare, renamed columns. None if it needs anything but these."""
    columns = list(term.find_all(exp.Column))
    if not columns or term.find(exp.Query, exp.Lambda) or _is_random(term):
        return None
    if any(c.name.lower() not in names or c.table.lower() not in owners or c.db for c in columns):
        return None
    return term.transform(
        lambda node: (
            exp.column(names[node.name.lower()], quoted=True) if type(node) is exp.Column else node
        )
    )


def _is_random(term: exp.Expr) -> bool:
    """The clock is no obstacle: it stands still within a transaction."""
    calls = map(trees.function_name, term.find_all(exp.Func))
    return any(name in ("rand", "random", "uuid", "shuffle") for name in calls)
