"""Answers a query from a materialized view, where that is provably the same.

The view must only filter and inner-join tables. The query must join those tables too, with
conditions that imply the view's. Then its rows are among the view's, and whatever else it does
with them (more filters and joins, grouping, sorting) is done to the view's rows instead.
"""

from dataclasses import dataclass

from sqlglot import exp

from querybeat.warehouse.hiveql import ColumnsOf, functions
from querybeat.warehouse.hiveql.types import STRING, Type, type_of
from querybeat.warehouse.implication import Facts, text_of

_SOURCE_CLAUSES = ("from_", "joins", "where")
_ORDERINGS = ("order", "sort", "cluster", "distribute")
_LATER_CLAUSES = ("distinct", "group", "having", *_ORDERINGS, "limit", "offset")
_CLOCKS = (exp.CurrentDate, exp.CurrentTimestamp, exp.Localtimestamp)
_VIEW = "$view"


class _Unproven(Exception):
    """The query may or may not be answerable from the view."""


def answer_from_view(
    query: exp.Query, view_query: exp.Query, view_table: exp.Table, columns_of: ColumnsOf
) -> exp.Query | None:
    """A query on `view_table` with the same answer, or None. Both must be in one dialect."""
    try:
        view = _Block.read(view_query, (), columns_of)
        asked = _Block.read(query, _LATER_CLAUSES, columns_of)
        _require(all(map(_depends_on_its_row_alone, view_query.walk())))
        _require(not any(map(_is_random, query.walk())))
        _require(view.tables.keys() <= asked.tables.keys())
        given = Facts(asked.conditions, asked.types)
        _require(all(map(given.imply, view.conditions)))
        return _Substitution(asked, view, view_table, columns_of).answer()
    except (_Unproven, RecursionError):
        return None


def _require(truth: object) -> None:
    if not truth:
        raise _Unproven


def _depends_on_its_row_alone(node: exp.Expr) -> bool:
    if isinstance(node, exp.Anonymous):
        return functions.is_steady_scalar(node.name.lower(), len(node.expressions))
    return not isinstance(node, (exp.Window, *_CLOCKS))


def _is_random(node: exp.Expr) -> bool:
    return isinstance(node, exp.Anonymous) and node.name.lower() in functions.RANDOM


@dataclass(frozen=True, slots=True)
class _Origin:
    table: str  # With its database.
    qualifier: str
    column: str
    type: Type


@dataclass(frozen=True, slots=True)
class _Block:
    """A SELECT over inner joins. Columns go by keys that mean the same in every block."""

    select: exp.Select
    tables: dict[str, exp.Table]
    origins: dict[str, _Origin]

    @classmethod
    def read(cls, query: exp.Query, later: tuple[str, ...], columns_of: ColumnsOf) -> "_Block":
        if not isinstance(query, exp.Select) or not query.args.get("from_"):
            raise _Unproven
        _require_only(query, "expressions", "hint", *_SOURCE_CLAUSES, *later)
        _require(all(node is query for node in query.find_all(exp.Query, exp.Lambda)))
        joins = query.args.get("joins") or []
        for join in joins:
            _require_only(join, "this", "on", "kind")
            _require(join.kind in ("", "INNER", "CROSS"))
        block = cls(query, {}, {})
        for table in (query.args["from_"].this, *(join.this for join in joins)):
            block._add(table, columns_of)
        return block

    def _add(self, table: exp.Expr, columns_of: ColumnsOf) -> None:
        if not isinstance(table, exp.Table):
            raise _Unproven
        _require_only(table, "this", "db", "alias")
        name, columns = repr((table.db.lower(), table.name.lower())), columns_of(table) or {}
        _require(columns and name not in self.tables and not table.alias_column_names)
        self.tables[name] = table
        for column, declared in columns.items():
            origin = _Origin(
                name, table.alias_or_name.lower(), column.lower(), type_of(declared).unbounded()
            )
            self.origins[f"{name}.{origin.column}"] = origin

    @property
    def types(self) -> dict[str, Type]:
        return {key: origin.type for key, origin in self.origins.items()}

    @property
    def conditions(self) -> list[exp.Expr]:
        """With inner joins, ON is the same as WHERE."""
        where = self.select.args.get("where")
        clauses = [join.args.get("on") for join in self.select.args.get("joins") or ()]
        waiting = [self.keyed(clause) for clause in (*clauses, where and where.this) if clause]
        terms = []
        while waiting:
            term = waiting.pop(0).unnest()
            if isinstance(term, exp.And):
                waiting[:0] = term.flatten()
            else:
                terms.append(term.copy())
        return terms

    @property
    def outputs(self) -> list[tuple[str, exp.Expr]]:
        """The selected columns, with their names if they have any."""
        outputs: list[tuple[str, exp.Expr]] = []
        for item in self.select.expressions:
            _require(not isinstance(item, exp.Aliases))
            if isinstance(item, exp.Star | exp.Column) and item.is_star:
                _require_only(item.this or item)
                keys = self._keys(item.text("table"), None)
                _require(keys)
                outputs += [(self.origins[key].column, exp.column(key)) for key in keys]
            else:
                outputs.append((item.output_name.lower(), self.keyed(item.unalias())))
        return outputs

    def _keys(self, qualifier: str, column: str | None) -> list[str]:
        return [
            key
            for key, origin in self.origins.items()
            if qualifier.lower() in ("", origin.qualifier) and column in (None, origin.column)
        ]

    def keyed(self, expression: exp.Expr) -> exp.Expr:
        def by_key(node: exp.Expr) -> exp.Expr:
            if not isinstance(node, exp.Column):
                return node
            keys = self._keys(node.table, node.name.lower())
            _require(len(keys) == 1 and not node.db)
            return exp.column(keys[0])

        return expression.transform(by_key)


def _require_only(node: exp.Expr, *parts: str) -> None:
    _require(all(key in parts for key, part in node.args.items() if part))


class _Substitution:
    """Writes the query over the view, given that its rows are among the view's."""

    def __init__(
        self, asked: _Block, view: _Block, view_table: exp.Table, columns_of: ColumnsOf
    ) -> None:
        self._asked, self._view, self._view_table = asked, view, view_table
        self._facts = Facts(view.conditions, asked.types)
        stored, outputs = columns_of(view_table) or {}, view.outputs
        _require(len(stored) == len(outputs))
        self._stored: dict[str, str] = {}  # The view's columns, by the text of what they hold.
        for (name, declared), (_, held) in zip(stored.items(), outputs, strict=True):
            if isinstance(held, exp.Column):
                if type_of(declared).unbounded() == asked.types[held.name]:
                    for key in self._facts.equal_to(held.name):
                        self._stored.setdefault(text_of(exp.column(key)), name)
            elif self._can_stand_for(held, type_of(declared)):
                self._stored[text_of(held)] = name

    def _can_stand_for(self, computed: exp.Expr, stored_as: Type) -> bool:
        # An interval is stored as text. And a key of a group has to stay recognisable in the rest.
        may_be_interval = stored_as == STRING and computed.find(exp.Sub, exp.Interval, exp.Null)
        grouped = self._asked.select.args.get("group") or self._asked.select.args.get("distinct")
        return bool(computed.find(exp.Column) and not may_be_interval and not grouped)

    def answer(self) -> exp.Select:
        outputs = self._asked.outputs
        answer = exp.Select().from_(exp.alias_(self._view_table, _VIEW, table=True, quoted=True))
        for name, output in outputs:
            moved = self._moved(output)
            answer.append("expressions", exp.alias_(moved, name, quoted=True) if name else moved)
        for name, table in self._asked.tables.items():
            if name not in self._view.tables:
                answer.append("joins", exp.Join(this=table.copy(), kind="CROSS"))
        remaining = [term for term in self._asked.conditions if not self._facts.imply(term)]
        answer.where(*map(self._moved, remaining), copy=False)
        for key in _LATER_CLAUSES:
            if clause := self._asked.select.args.get(key):
                answer.set(key, clause.transform(lambda node: self._later(node, outputs)))
        return answer

    def _moved(self, expression: exp.Expr) -> exp.Expr:
        def onto_view(node: exp.Expr) -> exp.Expr:
            if isinstance(node, exp.Condition) and (name := self._stored.get(text_of(node))):
                return exp.column(name, _VIEW, quoted=True)
            if not isinstance(node, exp.Column):
                return node
            origin = self._asked.origins[node.name]
            _require(origin.table not in self._view.tables)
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
                return node  # A whole key of ORDER BY, where the alias comes first.
            if all(origin.column != name for origin in self._asked.origins.values()):
                _require(not isinstance(selected[0], exp.Literal))
                return exp.paren(self._moved(selected[0]))
        column = self._asked.keyed(node)
        _require(all(output == column for output in selected))
        return self._moved(column)
