"""Works out from a view's query how rows that are added to its sources change it.

Filters, projections and inner joins treat each row of a table apart from the others, so running
them on the new rows alone gives just what the view lacks. So does the kept side of an outer join.
The rest of the query may be anything, as long as the tables that it reads have not changed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from weakref import WeakKeyDictionary

import duckdb

from querybeat.warehouse.catalog import Definition, Name, Table
from querybeat.warehouse.duck import WAREHOUSE, Cursor, unique_name
from querybeat.warehouse.queries.plan import Plan
from querybeat.warehouse.views import changes, syntax, totals
from querybeat.warehouse.views.freshness import digest
from querybeat.warehouse.views.syntax import TOO_INTRICATE, NeedsFullRebuild, Node
from querybeat.warehouse.views.totals import Totals

_TOTALS = unique_name()
_SIDES_TAKEN_ROW_BY_ROW = {
    "INNER": ("left", "right"),
    "LEFT": ("left",),
    "SEMI": ("left",),
    "ANTI": ("left",),
    "RIGHT": ("right",),
}


class Reading(NamedTuple):
    """One place where the query names a table."""

    placeholder: str
    table: Table
    obstacle: str | None  # Where it stands, if new rows cannot be taken alone there.


@dataclass(frozen=True)
class Grouping:
    totals: Totals
    finishing: str
    # The view's column for each key, if it shows them all and makes each row from one group.
    shown_keys: Mapping[str, str] | None


@dataclass(frozen=True)
class Recipe:
    readings: Sequence[Reading]
    rows: str  # The view's rows, or with a grouping its totals.
    grouping: Grouping | None

    @cached_property
    def fingerprint(self) -> str:
        """Another release may take the query apart otherwise, and must not add to our totals."""
        return digest(self.all_rows() + (self.finished("totals") if self.grouping else ""))

    def all_rows(self) -> str:
        return self._filled(self.rows, {})

    def new_rows(self, tails: Mapping[Name, changes.Tail]) -> list[str]:
        """One query for each reading of a grown table: its new rows, with the old ones of those
        after it. So each combination of rows that has a new one comes exactly once."""
        grown = [each for each in self.readings if each.table.name in tails]
        terms = []
        for position, (placeholder, table, _) in enumerate(grown):
            parts = {placeholder: changes.rows_of_tail(table, tails[table.name])}
            for later in grown[position + 1 :]:
                parts[later.placeholder] = changes.rows_before(
                    later.table, tails[later.table.name].start
                )
            terms.append(self._filled(self.rows, parts))
        return terms

    def finished(self, some_totals: str) -> str:
        """The view's rows for the totals that a query gives."""
        assert self.grouping is not None
        return self._filled(self.grouping.finishing, {_TOTALS: some_totals})

    def _filled(self, sql: str, queries: Mapping[str, str]) -> str:
        for placeholder, query in queries.items():
            sql = sql.replace(placeholder, f"({query})")
        for reading in self.readings:
            sql = sql.replace(reading.placeholder, reading.table.sql)
        return sql


# Working one out takes longer than a rebuild, so it outlives changes to other tables.
_KNOWN: WeakKeyDictionary[Definition, tuple[object, Recipe]] = WeakKeyDictionary()


def recipe_for(view: Table, plan: Plan, cursor: Cursor) -> Recipe:
    """Raises NeedsFullRebuild if there is none."""
    assert view.definition is not None
    sources = [read.table for read in plan.reads if read.table.is_stored]
    tables = [cursor.sql(f"FROM {each.sql}") for each in (view, *sources)]
    grounds = (plan.sql, [(table.columns, table.types) for table in tables])
    known = _KNOWN.get(view.definition)
    if known is None or known[0] != grounds:
        known = _KNOWN[view.definition] = grounds, _work_out(view, plan, cursor)
    return known[1]


def _work_out(view: Table, plan: Plan, cursor: Cursor) -> Recipe:
    try:
        recipe = _take_apart(view, plan, cursor)
        # DuckDB must accept the parts, and find in them the types of the whole.
        tails = {each.table.name: changes.Tail(start=0, rows=1) for each in recipe.readings}
        parts = recipe.new_rows(tails) or [recipe.rows]
        whole = " UNION ALL ".join(f"({part})" for part in parts)
        if recipe.grouping:
            whole = recipe.finished(whole)
        if cursor.sql(whole).types == cursor.sql(plan.sql).types:
            return recipe
    except (duckdb.ProgrammingError, RecursionError):
        pass
    raise NeedsFullRebuild(TOO_INTRICATE)


def _take_apart(view: Table, plan: Plan, cursor: Cursor) -> Recipe:
    def column_names(select: Node) -> list[str]:
        return [name.lower() for name in cursor.sql(f"FROM ({syntax.sql_of(select)})").columns]

    query = _read(plan.sql)
    nest = list(_nested_selects(query))
    grouped = next((select for select in reversed(nest) if totals.groups(select)), None)
    if grouped is None:
        readings = _put_placeholders(plan, [query], _obstacles(query))
        return Recipe(readings, syntax.sql_of(query), None)
    split = totals.split(grouped, _TOTALS, column_names)
    grouped.update(split.finishing)
    # A key that was converted to be stored, as from nanoseconds, would not find its row again.
    is_stored_as_is = cursor.sql(f"FROM {view.sql}").types == cursor.sql(plan.sql).types
    shown_keys = _shown_keys(query, split.totals.keys) if is_stored_as_is else None
    obstacles = _obstacles_in(split.totalling["from_table"])
    readings = _put_placeholders(plan, [split.totalling, query], obstacles)
    grouping = Grouping(split.totals, syntax.sql_of(query), shown_keys)
    return Recipe(readings, syntax.sql_of(split.totalling), grouping)


def _read(sql: str) -> Node:
    query = syntax.parse(sql)
    if syntax.parse(syntax.sql_of(query)) != query:
        raise NeedsFullRebuild(TOO_INTRICATE)  # DuckDB would not write back what it read.
    for node in syntax.walk(query):
        if syntax.is_macro_of_users(node):
            raise NeedsFullRebuild(f"its query calls the macro {syntax.function_name(node)}()")
        if "rowid" in map(str.lower, node.get("column_names", ())):
            raise NeedsFullRebuild("its query reads rowid")
    return syntax.without_with(query)


def _nested_selects(query: Node) -> Iterator[Node]:
    """The query, the subquery that is all of its FROM, and so on."""
    while query["type"] == "SELECT_NODE":
        yield query
        if query["from_table"]["type"] != "SUBQUERY":
            return
        query = query["from_table"]["subquery"]["node"]


def _shown_keys(query: Node, keys: Sequence[str]) -> dict[str, str] | None:
    """Follows the keys outwards from the totals, through the columns that pass them on as such."""
    shown: list[tuple[str, str | None]] = [(key, key) for key in keys]  # Names, with their keys.
    for select in reversed(list(_nested_selects(query))):
        if _obstacle(select) or select["modifiers"]:  # A sorted view is written whole, in order.
            return None
        source = select["from_table"]
        renamed = source["column_name_alias"]
        names = renamed + [name for name, _ in shown[len(renamed) :]]
        inputs = [(name.lower(), key) for name, (_, key) in zip(names, shown, strict=False)]
        shown = []
        for item in select["select_list"]:
            if item == syntax.star():
                shown += inputs
            elif any(map(_may_be_several_columns, syntax.walk([item]))):
                return None
            else:
                *qualifier, name = (part.lower() for part in item.get("column_names", [""]))
                is_input = name and qualifier in ([], [source["alias"].lower()])
                held = [key for known, key in inputs if is_input and known == name]
                shown.append((item["alias"] or name, held[0] if len(held) == 1 else None))
    columns = {key: name for name, key in shown if key}
    return columns if columns.keys() == set(keys) else None


def _may_be_several_columns(node: Node) -> bool:
    return node.get("class") == "STAR" or syntax.function_name(node) in ("unnest", "unlist")


def _obstacle(query: Node) -> str | None:
    """What keeps a query from treating each row that it reads apart from the others."""
    if query["type"] != "SELECT_NODE":
        return "in a UNION, INTERSECT or EXCEPT"
    if totals.has_windows(query):
        return "under a window function"
    if totals.has_aggregates(query):
        return "in a subquery that aggregates"
    if any(modifier["type"] != "ORDER_MODIFIER" for modifier in query["modifiers"]):
        return "under a LIMIT or DISTINCT"
    return None


def _obstacles(query: Node) -> Iterator[tuple[Node, str | None]]:
    """The tables in its FROM, each with its obstacle if it has one."""
    if obstacle := _obstacle(query):
        return ((table, obstacle) for table in _tables(query))
    return _obstacles_in(query["from_table"])


def _obstacles_in(source: Node) -> Iterator[tuple[Node, str | None]]:
    if source["type"] == "BASE_TABLE":
        yield source, None
    elif source["type"] == "SUBQUERY":
        yield from _obstacles(source["subquery"]["node"])
    elif source["type"] == "JOIN" and source["ref_type"] in ("REGULAR", "CROSS", "NATURAL"):
        for side in ("left", "right"):
            if side in _SIDES_TAKEN_ROW_BY_ROW.get(source["join_type"], ()):
                yield from _obstacles_in(source[side])
            else:
                obstacle = "on the optional side of an outer, semi or anti join"
                yield from ((table, obstacle) for table in _tables(source[side]))
    else:
        yield from ((table, "in a special kind of join or source") for table in _tables(source))


def _tables(part: object) -> list[Node]:
    return [node for node in syntax.walk([part]) if node.get("type") == "BASE_TABLE"]


def _put_placeholders(
    plan: Plan, queries: list[Node], obstacles: Iterator[tuple[Node, str | None]]
) -> list[Reading]:
    obstacle_of = {id(node): obstacle for node, obstacle in obstacles}
    sources = {(WAREHOUSE, *read.table.name): read.table for read in plan.reads}
    readings = []
    for node in _tables(queries):
        if node["table_name"] == _TOTALS:
            continue
        table = sources.get(tuple(part.lower() for part in node["qualified_name"]["path"]))
        if table is None:
            raise NeedsFullRebuild(TOO_INTRICATE)
        if "rowid" in table.fields:
            raise NeedsFullRebuild(f"{table.name} has a column named rowid")
        placeholder = unique_name()
        readings.append(Reading(placeholder, table, obstacle_of.get(id(node), "in a subquery")))
        alias = node["alias"] or node["table_name"]
        node.update(
            syntax.table(placeholder), alias=alias, column_name_alias=node["column_name_alias"]
        )
    return readings
