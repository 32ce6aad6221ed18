"""DuckDB's own syntax tree of a query. Every dialect ends as its SQL, so one reading serves."""

import json
import re
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import duckdb

from querybeat.warehouse import hiveql

Node = dict[str, Any]

_MOST_INLINED = 100  # WITH queries that each read the last one twice would double at every step.
TOO_INTRICATE = "its query is too intricate to take apart"


class NeedsFullRebuild(Exception):
    """The message says why, as the words after "because"."""


class _Functions(NamedTuple):
    known: frozenset[str]
    aggregates: frozenset[str]


def parse(sql: str) -> Node:
    answer = json.loads(_call("json_serialize_sql", sql), object_hook=_without_place)
    if answer["error"]:
        raise NeedsFullRebuild(TOO_INTRICATE)
    query: Node = answer["statements"][0]["node"]
    return query


def sql_of(query: Node) -> str:
    statements = [{"node": query, "named_param_map": []}]
    return _call("json_deserialize_sql", json.dumps({"error": False, "statements": statements}))


def column(name: str) -> Node:
    return {"class": "COLUMN_REF", "type": "COLUMN_REF", "alias": "", "column_names": [name]}


@cache
def star() -> Node:
    item: Node = parse("SELECT *")["select_list"][0]
    return item


def table(name: str) -> Node:
    source: Node = parse(f"FROM {name}")["from_table"]
    return source


def children(part: object) -> Iterator[Node]:
    """The nearest nodes in a node's values, or in a list."""
    for item in part.values() if isinstance(part, dict) else part if isinstance(part, list) else ():
        if isinstance(item, dict):
            yield item
        else:
            yield from children(item)


def walk(part: object, skip: Callable[[Node], bool] = lambda node: False) -> Iterator[Node]:
    """Every node below, except those that `skip` picks and all that is in them."""
    for child in children(part):
        if not skip(child):
            yield child
            yield from walk(child, skip)


def transform(part: Any, replacement: Callable[[Node], Node | None]) -> Any:
    """A copy, with the outermost nodes that have a replacement replaced."""
    if isinstance(part, list):
        return [transform(item, replacement) for item in part]
    if not isinstance(part, dict):
        return part
    return replacement(part) or {key: transform(item, replacement) for key, item in part.items()}


def bare_name(node: Node) -> str | None:
    """The name of a column that is written without its table."""
    names = node.get("column_names", ())
    return names[0].lower() if len(names) == 1 else None


def function_name(node: Node) -> str | None:
    return node["function_name"].lower() if node.get("class") == "FUNCTION" else None


def is_aggregate(node: Node) -> bool:
    return function_name(node) in _functions().aggregates


def is_macro_of_users(node: Node) -> bool:
    name = function_name(node)
    return name is not None and name not in _functions().known


def without_with(query: Node) -> Node:
    """Each WITH query is written out where it is read."""
    inlined = count()

    def expand(part: Node, named: Mapping[str, Node]) -> Node:
        def replacement(node: Node) -> Node | None:
            if node.get("type") == "RECURSIVE_CTE_NODE":
                raise NeedsFullRebuild("its query is recursive")
            if entries := node.get("cte_map", {}).get("map"):
                inner = dict(named)
                for entry in entries:
                    inner[entry["key"].lower()] = expand(entry["value"], inner)
                return expand({**node, "cte_map": {"map": []}}, inner)
            path = node["qualified_name"]["path"] if node.get("type") == "BASE_TABLE" else []
            if len(path) != 1 or path[0].lower() not in named:
                return None
            definition = named[path[0].lower()]
            for each in walk(definition):
                if each.get("type") == "SELECT_NODE" and next(inlined) > _MOST_INLINED:
                    raise NeedsFullRebuild(TOO_INTRICATE)
            return _subquery(transform(definition, lambda _: None), node)

        expanded: Node = transform(part, replacement)
        return expanded

    return expand(query, {})


def _subquery(definition: Node, reference: Node) -> Node:
    renamed = reference["column_name_alias"]
    return {
        "type": "SUBQUERY",
        "alias": reference["alias"] or reference["table_name"],
        "sample": reference["sample"],
        "subquery": {"node": definition["query_node"], "named_param_map": []},
        "column_name_alias": renamed + definition["aliases"][len(renamed) :],
    }


def _without_place(node: Node) -> Node:
    return {key: part for key, part in node.items() if not key.startswith("query_location")}


def _call(function: str, argument: str) -> str:
    with _empty_database().cursor() as cursor:
        try:
            return str(cursor.execute(f"SELECT {function}(?)", [argument]).fetchall()[0][0])
        except duckdb.Error:
            raise NeedsFullRebuild(TOO_INTRICATE) from None


@cache
def _empty_database() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"enable_external_access": False, "threads": 1})
    hiveql.install(connection)
    return connection


@cache
def _functions() -> _Functions:
    with _empty_database().cursor() as cursor:
        listing = "SELECT function_name, function_type, macro_definition FROM duckdb_functions()"
        rows = cursor.execute(listing).fetchall()
    aggregates = {name for name, kind, _ in rows if kind == "aggregate"}
    calls = [(name, set(re.findall(r'(\w+)"?\(', body))) for name, _, body in rows if body]
    while hiding := {name for name, called in calls if called & aggregates} - aggregates:
        aggregates |= hiding  # Macros such as geomean().
    return _Functions(frozenset(name for name, *_ in rows), frozenset(aggregates))
