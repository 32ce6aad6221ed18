"""Answers a query from a materialized view, where that is provably the same.

The view must only filter, inner-join and perhaps group tables. The query must join those tables
too, with conditions that imply the view's. Then its rows are among the view's, and whatever else
it does with them (more filters and joins, grouping, sorting) is done to the view's rows instead.
If the view groups, each of its rows stands for many, and `rolling_up` has the rules for that.
"""

from sqlglot import exp

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import ColumnsOf, functions
from querybeat.warehouse.hiveql.types import STRING, Type, type_of
from querybeat.warehouse.views.blocks import Block, Unproven, comparable, require
from querybeat.warehouse.views.implication import Facts, text_of
from querybeat.warehouse.views.rolling_up import RollUp, aggregates_in, is_aggregate, is_grouped

_ORDERINGS = ("order", "sort", "cluster", "distribute")
_LATER_CLAUSES = ("distinct", "group", "having", *_ORDERINGS, "limit", "offset")
_CLOCKS = (exp.CurrentDate, exp.CurrentTimestamp, exp.Localtimestamp)
_VIEW = "$view"
_ALIAS = "alias"  # Marks a name in ORDER BY that means a selected column.


def answer_from_view(
    query: exp.Query,
    view_query: exp.Query,
    view_table: exp.Table,
    dialect: Dialect,
    columns_of: ColumnsOf,
) -> exp.Query | None:
    """A query on `view_table` with the same answer, or None."""
    try:
        view = Block.read(view_query, dialect, ("group",), columns_of)
        asked = Block.read(query, dialect, _LATER_CLAUSES, columns_of)
        require(all(map(_depends_on_its_rows_alone, view_query.walk())))
        require(not any(map(_is_random, query.walk())))
        require(view.tables.keys() <= asked.tables.keys())
        given = Facts(asked.conditions, asked.types)
        require(all(map(given.imply, view.conditions)))
        return _Substitution(asked, view, view_table, columns_of).answer()
    except (Unproven, RecursionError):
        return None


def _depends_on_its_rows_alone(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous) and not is_aggregate(node):
        return functions.is_steady_scalar(node.name.lower(), len(node.expressions))
    return not isinstance(node, (exp.Window, *_CLOCKS))


def _is_random(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() in functions.RANDOM


class _Substitution:
    """Writes the query over the view, given that its rows are among the view's."""

    def __init__(
        self, asked: Block, view: Block, view_table: exp.Table, columns_of: ColumnsOf
    ) -> None:
        self._asked, self._view, self._view_table = asked, view, view_table
        self._facts = Facts(view.conditions, asked.types)
        self._remaining = [term for term in asked.conditions if not self._facts.imply(term)]
        self._roll_up = RollUp(asked, view, self._remaining) if is_grouped(view.select) else None
        stored, outputs = columns_of(view_table) or {}, view.outputs
        require(len(stored) == len(outputs))
        self._stored: dict[str, str] = {}  # The view's columns, by the text of what they hold.
        for (name, declared), (_, held) in zip(stored.items(), outputs, strict=True):
            if isinstance(held, exp.Column):
                if comparable(type_of(declared)) == asked.types[held.name]:
                    for key in self._stand_ins(held.name):
                        self._stored.setdefault(text_of(exp.column(key)), name)
            elif _may_be_interval(held, type_of(declared)):
                continue
            elif self._roll_up and aggregates_in(held):
                self._roll_up.add(held, exp.column(name, _VIEW, quoted=True), declared)
            elif held.find(exp.Column) and self._may_use_computed_columns():
                self._stored[text_of(held)] = name

    def _stand_ins(self, column: str) -> frozenset[str]:
        """A grouping set may blank one of two equal columns and keep the other."""
        return (
            frozenset([column]) if self._asked.has_grouping_sets else self._facts.equal_to(column)
        )

    def _may_use_computed_columns(self) -> bool:
        """A key of a group has to stay recognisable in the rest of the query."""
        if self._roll_up:  # It has little else to offer, and `answering` checks the result.
            return not self._asked.has_grouping_sets
        return not (self._asked.select.args.get("group") or self._asked.select.args.get("distinct"))

    def answer(self) -> exp.Select:
        outputs = self._asked.outputs
        answer = exp.Select().from_(exp.alias_(self._view_table, _VIEW, table=True, quoted=True))
        for name, output in outputs:
            moved = self._moved(output)
            answer.append("expressions", exp.alias_(moved, name, quoted=True) if name else moved)
        for name, table in self._asked.tables.items():
            if name not in self._view.tables:
                answer.append("joins", exp.Join(this=table.copy(), kind="CROSS"))
        answer.where(*map(self._moved, self._remaining), copy=False)
        for key in _LATER_CLAUSES:
            if clause := self._asked.select.args.get(key):
                keyed = clause.transform(lambda node: self._later(node, outputs))
                answer.set(key, self._moved(keyed))
        return answer

    def _moved(self, expression: exp.Expr) -> exp.Expr:
        def onto_view(node: exp.Expr) -> exp.Expr:
            if isinstance(node, exp.Condition) and (name := self._stored.get(text_of(node))):
                return exp.column(name, _VIEW, quoted=True)
            if self._roll_up and (total := self._roll_up.total_for(node)):
                return total
            if not isinstance(node, exp.Column) or node.meta.get(_ALIAS):
                return node
            origin = self._asked.origins[node.name]
            require(origin.table not in self._view.tables)
            return exp.column(origin.column, origin.qualifier, quoted=True)

        return expression.transform(onto_view)

    def _later(self, node: exp.Expr, outputs: list[tuple[str, exp.Expr]]) -> exp.Expr:
        """A node after WHERE, where a name may mean a selected column as well as a table's."""
        if not isinstance(node, exp.Column):
            return node
        name = node.name.lower()
        selected = [output for known, output in outputs if known == name and not node.table]
        is_alias = any(item.alias.lower() == name for item in self._asked.select.expressions)
        if is_alias and len(selected) == 1:
            if isinstance(node.parent, exp.Ordered) and node.depth == 2:
                node.meta[_ALIAS] = True  # A whole key of ORDER BY, where the alias comes first.
                return node
            if all(origin.column != name for origin in self._asked.origins.values()):
                require(not isinstance(selected[0], exp.Literal))
                return exp.paren(selected[0])
        column = self._asked.keyed(node)
        require(all(output == column for output in selected))
        return column


def _may_be_interval(computed: exp.Expr, stored_as: Type) -> bool:
    """An interval is stored as text."""
    return stored_as == STRING and bool(computed.find(exp.Sub, exp.Interval, exp.Null))
