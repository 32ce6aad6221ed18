"""Reads an INSERT, with what may stand before it: WITH, and the FROM of a multi-insert."""

from dataclasses import replace

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse import hiveql
from querybeat.warehouse.duck import unique_name
from querybeat.warehouse.queries import trees
from querybeat.warehouse.queries.hive import HiveQuery
from querybeat.warehouse.statements.columns import optional_spec
from querybeat.warehouse.statements.directories import read_directory
from querybeat.warehouse.statements.inserting import (
    Branch,
    Insert,
    SharedSource,
    ToDirectory,
    ToTable,
)
from querybeat.warehouse.statements.reader import Reader

INSERTS = ("INSERT INTO", "INSERT OVERWRITE")
_SOURCE_PARTS = ("from_", "joins", "laterals")


def read_insert(reader: Reader) -> Insert:
    opening = reader.up_to("FROM", *INSERTS) if reader.sees("WITH") else ""
    source = reader.up_to(*INSERTS) if reader.sees("FROM") else ""
    branches = []
    while not reader.at_end:
        destination = _read_destination(reader)
        text = reader.up_to(*INSERTS) if source else reader.rest()
        branches.append(Branch(destination, HiveQuery.read(text, reader.dialect)))
    if not (opening or source):
        return Insert(branches)
    common = hiveql.parse(f"{opening}\nSELECT * {source.lstrip()}", reader.dialect)
    if any(
        part
        for key, part in common.args.items()
        if key not in ("with_", "expressions", *_SOURCE_PARTS)
    ):
        raise StatementFailed("Only tables and joins may stand between FROM and the first INSERT.")
    shared = _share(common, reader) if len(branches) > 1 else None
    return Insert([_joined(branch, common) for branch in branches], shared)


def _read_destination(reader: Reader) -> ToTable | ToDirectory:
    reader.expect("INSERT")
    overwrite = reader.expect("INTO", "OVERWRITE") == "OVERWRITE"
    if overwrite and reader.accept("DIRECTORY", "LOCAL DIRECTORY"):
        return read_directory(reader)
    reader.accept("TABLE")
    name = reader.table_name()
    spec = optional_spec(reader)
    if_not_exists = bool(overwrite and spec and reader.accept("IF NOT EXISTS"))
    columns = []
    if reader.sees("(") and not reader.sees("( SELECT", "( WITH", "( VALUES", "( ("):
        columns = reader.bracketed(lambda: reader.word("a column"))
    reader.refuse("BY NAME", "REPLACE WHERE", "TABLE", "MAP", "REDUCE", within="INSERT")
    if reader.at_end:
        raise reader.unexpected("SELECT", "VALUES")
    return ToTable(name, overwrite, spec, if_not_exists, columns)


def _share(common: exp.Expr, reader: Reader) -> SharedSource | None:
    """Take a subquery out of the FROM, so that it is run once."""
    first = common.args["from_"].this
    is_named_query = isinstance(first, exp.Table) and trees.definition_of(first)
    if not (is_named_query or (isinstance(first, exp.Subquery) and first.alias)):
        return None
    query = exp.select("*").from_(first.copy())
    if opening := common.args.get("with_"):
        query.set("with_", opening.copy())
    placeholder = unique_name()
    first.replace(exp.table_(placeholder, alias=first.alias_or_name))
    return SharedSource(placeholder, HiveQuery(query, reader.dialect))


def _joined(branch: Branch, common: exp.Expr) -> Branch:
    tree, common = branch.query.tree, common.copy()
    if opening := common.args.get("with_"):
        if own := tree.args.get("with_"):
            opening.set("expressions", opening.expressions + own.expressions)
        tree.set("with_", opening)
    if common.args.get("from_"):
        if not isinstance(tree, exp.Select) or tree.args.get("from_"):
            raise StatementFailed(
                "After FROM ... INSERT comes one SELECT, with no FROM of its own."
            )
        own_views = tree.args.get("laterals") or []
        for view in own_views:
            view.meta["position"] += 1 << 30  # After all that the FROM has.
        for part in _SOURCE_PARTS:
            tree.set(part, common.args.get(part))
        tree.set("laterals", (common.args.get("laterals") or []) + own_views or None)
    return replace(branch, query=HiveQuery(tree, branch.query.dialect))
