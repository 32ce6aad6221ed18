"""Whether a query wants only the first rows of a table of runs, in an order that we can follow."""

from typing import NamedTuple

from sqlglot import exp

from querybeat.catalog.narrowing import own_name, whole_number
from querybeat.catalog.view import View
from querybeat.metastore.catalog import Key
from querybeat.warehouse.hiveql.generators import GENERATORS
from querybeat.warehouse.queries.trees import function_name

# With any other clause, such as GROUP BY, a row of the answer may depend on later rows.
_ROW_BY_ROW = {"with_", "expressions", "from_", "joins", "where", "order", "limit", "offset"}
_NEVER_NULL = (Key.ID, Key.NOMINAL, Key.STARTED_OR_FINISHED)


class Leading(NamedTuple):
    """If the table's first rows in this order give `limit` rows, no later row can change those."""

    key: Key
    descending: bool
    limit: int
    offset: int


def leading(query: exp.Expr, table: exp.Table, view: View) -> Leading | None:
    if not (view.history and isinstance(query, exp.Select) and _goes_row_by_row(query, table)):
        return None
    limit, offset = _count(query.args.get("limit")), _count(query.args.get("offset"))
    if not limit or offset is None:
        return None
    if not query.args.get("order"):
        is_plain = all(isinstance(each.unalias(), exp.Column | exp.Star) for each in query.selects)
        return Leading(Key.ID, False, limit, offset) if is_plain else None
    first = query.args["order"].expressions[0]
    key = view.history.keys.get(_sorted_column(query, first.this, table, view) or "")
    if key is None or (first.args.get("nulls_first") and key not in _NEVER_NULL):
        return None
    return Leading(key, bool(first.args.get("desc")), limit, offset)


def _goes_row_by_row(query: exp.Select, table: exp.Table) -> bool:
    """Each row of the answer comes from one row of the table, whatever other rows that has."""
    if not _clauses(query) <= _ROW_BY_ROW or query.find(exp.Window):
        return False
    if not _clauses(table) <= {"this", "db", "alias"} or table.alias_column_names:
        return False
    if any(join.side in ("RIGHT", "FULL") for join in query.args.get("joins") or ()):
        return False
    place = table.parent
    if isinstance(place, exp.Join):
        return place.parent is query and not place.side and place.kind in ("", "INNER", "CROSS")
    return isinstance(place, exp.From) and place.parent is query


def _clauses(node: exp.Expr) -> set[str]:
    return {name for name, value in node.args.items() if value}


def _count(clause: exp.Expr | None) -> int | None:
    """Of a LIMIT or an OFFSET. None unless it is a plain number."""
    if clause is None:
        return 0
    return whole_number(clause.expression) if _clauses(clause) == {"expression"} else None


def _sorted_column(query: exp.Select, key: exp.Expr, table: exp.Table, view: View) -> str | None:
    """The table's column that ORDER BY means, by its name, its alias or its position."""
    outputs = query.selects
    if any(
        function_name(each.unalias()) in GENERATORS or isinstance(each, exp.Aliases)
        for each in outputs
    ):
        return None  # One item may be several columns.
    if any(_clauses(star) for star in query.find_all(exp.Star)):
        return None  # As with REPLACE, a name may stand for something else.
    if position := whole_number(key):
        if outputs[0].is_star and not query.args.get("joins"):
            return view.columns[position - 1].name if position <= len(view.columns) else None
        if position > len(outputs) or any(each.is_star for each in outputs[:position]):
            return None
        key = outputs[position - 1].unalias()
    elif isinstance(key, exp.Column) and not key.table:
        named = [each for each in outputs if each.alias_or_name.lower() == key.name.lower()]
        if len(named) > 1:
            return None
        key = named[0].unalias() if named else key
    return own_name(key, table, view)
