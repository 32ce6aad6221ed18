"""Splits a SELECT that groups in two: running totals for each group, and the rows made from them.

The totals of new rows can be merged into the stored ones. All that follows the grouping (AVG's
division, other expressions, HAVING) is done afresh, by the query's own expressions.
"""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from querybeat.warehouse.views import syntax
from querybeat.warehouse.views.syntax import TOO_INTRICATE, NeedsFullRebuild, Node

ColumnNames = Callable[[Node], Sequence[str]]  # Those of a query, in lower case.

# How two totals make one. Either may be NULL, where its rows had no value.
_MERGES = {
    "count_star": "{0} + {1}",
    "count": "{0} + {1}",
    "sum": "coalesce({0} + {1}, {0}, {1})",
    "min": "least({0}, {1})",
    "max": "greatest({0}, {1})",
    "bool_and": "least({0}, {1})",
    "bool_or": "greatest({0}, {1})",
}
_AVERAGES = ("avg", "mean")
_LATER_CLAUSES = ("having", "qualify", "modifiers")


class Totals(NamedTuple):
    """The columns of the stored totals."""

    keys: Sequence[str]
    merges: Mapping[str, str]  # Each total, and its template in `_MERGES`.


class Split(NamedTuple):
    totals: Totals
    totalling: Node  # Reads the sources.
    finishing: Node  # Reads the totals.


def has_aggregates(select: Node) -> bool:
    """It looks into subqueries too, since an aggregate there may belong to this SELECT."""
    clauses = [select[clause] for clause in ("select_list", *_LATER_CLAUSES)]
    is_grouped = select["group_sets"] or select["aggregate_handling"] != "STANDARD_HANDLING"
    return bool(
        is_grouped or select["having"] or any(map(syntax.is_aggregate, syntax.walk(clauses)))
    )


def has_windows(select: Node) -> bool:
    nodes = syntax.walk([select["select_list"], select["modifiers"]])
    return bool(select["qualify"]) or any(node.get("class") == "WINDOW" for node in nodes)


def groups(select: Node) -> bool:
    """SELECT DISTINCT groups by all of its columns."""
    is_distinct = any(map(_is_distinct, select["modifiers"])) and not has_windows(select)
    return is_distinct or has_aggregates(select)


def split(select: Node, stored_as: str, column_names: ColumnNames) -> Split:
    return _Splitter(select, column_names).split(stored_as)


def _is_distinct(modifier: Node) -> bool:
    return modifier["type"] == "DISTINCT_MODIFIER" and not modifier["distinct_on_targets"]


def _signature(expression: Node) -> str:
    return json.dumps({**expression, "alias": ""}, sort_keys=True)


def _names_in(part: object) -> set[str]:
    """The bare names outside of aggregates."""
    nodes = syntax.walk([part], skip=syntax.is_aggregate)
    return {name for name in map(syntax.bare_name, nodes) if name}


class _Splitter:
    def __init__(self, select: Node, column_names: ColumnNames) -> None:
        self._select = select
        self._items: list[Node] = select["select_list"]
        self._names = column_names(select)
        if len(self._names) != len(self._items) or _has(self._items, "STAR"):
            raise NeedsFullRebuild("its query groups and selects *")
        everything = {**syntax.parse("SELECT *"), "from_table": select["from_table"]}
        self._inputs = set(column_names(everything))
        self._aliased = {item["alias"].lower(): item for item in self._items if item["alias"]}
        self._keys = {_signature(key): key for key in self._group_keys()}
        self._calls: dict[str, Node] = {}

    def split(self, stored_as: str) -> Split:
        finishing = self._finishing(stored_as)
        keys = [{**key, "alias": f"$key{n}"} for n, key in enumerate(self._keys.values())]
        calls = [{**call, "alias": f"$total{n}"} for n, call in enumerate(self._calls.values())]
        positions = ", ".join(str(n + 1) for n in range(len(keys)))
        totalling = {
            **syntax.parse(f"SELECT 1 GROUP BY {positions or '()'}"),
            "select_list": keys + calls,
            "from_table": self._select["from_table"],
            "where_clause": self._select["where_clause"],
        }
        totals = Totals(
            [key["alias"] for key in keys],
            {call["alias"]: _MERGES[call["function_name"]] for call in calls},
        )
        return Split(totals, totalling, finishing)

    def _group_keys(self) -> list[Node]:
        select = self._select
        if len(select["group_sets"]) > 1:
            raise NeedsFullRebuild("its query has ROLLUP, CUBE or GROUPING SETS")
        if not has_aggregates(select):
            return self._items
        if select["aggregate_handling"] == "FORCE_AGGREGATES":  # GROUP BY ALL.
            plain = [i for i in self._items if not any(map(syntax.is_aggregate, syntax.walk([i])))]
            return [item for item in plain if _has([item], "COLUMN_REF")]
        return [self._meaning(key) for key in select["group_expressions"]]

    def _meaning(self, key: Node) -> Node:
        """A key may be the position or the alias of a selected column."""
        if key.get("literal", {}).get("kind") == "INTEGER":
            return self._items[int(key["literal"]["text"]) - 1]
        name = syntax.bare_name(key)
        return self._aliased.get(name, key) if name and name not in self._inputs else key

    def _finishing(self, stored_as: str) -> Node:
        select = self._select
        items = [
            {**self._over_totals(item), "alias": item["alias"] or name}
            for item, name in zip(self._items, self._names, strict=True)
        ]
        modifiers = select["modifiers"]
        if not has_aggregates(select):  # The totals have one row for each distinct one.
            modifiers = [each for each in modifiers if not _is_distinct(each)]
        return {
            **syntax.parse(f"FROM {stored_as}"),
            "select_list": items,
            "where_clause": self._later(select["having"]),
            "qualify": self._later(select["qualify"]),
            "modifiers": [self._modifier(each) for each in modifiers],
        }

    def _modifier(self, modifier: Node) -> Node | None:
        if modifier["type"] != "ORDER_MODIFIER":
            return self._later(modifier)
        orders = [
            order if syntax.bare_name(order["expression"]) in self._aliased else self._later(order)
            for order in modifier["orders"]
        ]
        return {**modifier, "orders": orders}

    def _later(self, clause: Node | None) -> Node | None:
        """After the grouping, a name may mean a selected column as well as a table's."""
        for name in _names_in(clause) & self._inputs & self._aliased.keys():
            if syntax.bare_name(self._aliased[name]) != name:
                raise NeedsFullRebuild(f"'{name}' is both a column and an alias in its query")
        return clause and self._over_totals(clause)

    def _over_totals(self, part: Node, parameters: frozenset[str] = frozenset()) -> Node:
        """`parameters` are those of the lambdas around it."""

        def replacement(node: Node) -> Node | None:
            if "class" not in node:
                return None
            signature = _signature(node)
            if signature in self._keys and not _names_in(node) & parameters:
                key = syntax.column(f"$key{list(self._keys).index(signature)}")
                return {**key, "alias": node["alias"]}
            if syntax.is_aggregate(node):
                return {**self._total_for(node), "alias": node["alias"]}
            if node["class"] == "SUBQUERY":
                raise NeedsFullRebuild("its query has a subquery beside an aggregate")
            if node.get("syntax_type") == "LAMBDA_KEYWORD":
                inner = parameters | _names_in(node["lhs"])
                return {**node, "expr": self._over_totals(node["expr"], inner)}
            if syntax.bare_name(node) in self._inputs - parameters:
                raise NeedsFullRebuild(TOO_INTRICATE)  # It could be taken for an alias.
            return None

        moved: Node = syntax.transform(part, replacement)
        return moved

    def _total_for(self, call: Node) -> Node:
        name = call["function_name"].lower()
        is_plain = not (call["schema"] or call["order_bys"]["orders"] or call["export_state"])
        if call["distinct"]:
            raise NeedsFullRebuild("its query has an aggregate of DISTINCT values")
        if name not in (*_MERGES, *_AVERAGES) or len(call["arguments"]) > 1 or not is_plain:
            raise NeedsFullRebuild(
                "its query has an aggregate besides COUNT, SUM, MIN, MAX and AVG"
            )
        if name in _AVERAGES:
            total, count = self._total(call, "sum"), self._total(call, "count")
            average = syntax.parse(f'SELECT CAST("{total}" AS DOUBLE) / nullif("{count}", 0)')
            return dict(average["select_list"][0])
        return syntax.column(self._total(call, name))

    def _total(self, call: Node, function: str) -> str:
        call = {**call, "function_name": function, "qualified_name": {"path": [function]}}
        self._calls.setdefault(_signature(call), call)
        return f"$total{list(self._calls).index(_signature(call))}"


def _has(part: object, kind: str) -> bool:
    """Whether it has such an expression outside of aggregates."""
    return any(node.get("class") == kind for node in syntax.walk(part, skip=syntax.is_aggregate))
