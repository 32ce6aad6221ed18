"""Finds the tables and columns that a SQLGlot tree names."""

import re
from collections.abc import Iterator, Sequence

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Name, Table
from querybeat.warehouse.hiveql.grammar.clauses import NULLS_UNSAID
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.queries.plan import is_unsteady

_STATEMENTS = (exp.DML, exp.DDL, exp.Command, exp.Into, exp.Describe, exp.Summarize)


def table_references(tree: exp.Expr) -> Iterator[exp.Table]:
    for node in tree.find_all(exp.Table):
        is_named = isinstance(node.this, exp.Identifier)
        if is_named and not node.find_ancestor(exp.Hint) and not definition_of(node):
            yield node


def name_of(node: exp.Table) -> Name:
    if node.catalog.lower() not in ("", "hive", "spark_catalog"):
        raise StatementFailed(f"There is no catalog '{node.catalog}'. Write database.table.")
    return Name(node.db.lower(), node.name.lower())


def definition_of(node: exp.Table) -> exp.CTE | None:
    """The WITH query that the name means. Each sees only those before it, unless RECURSIVE."""
    if node.db or (node.arg_key == "this" and isinstance(node.parent, exp.DML)):
        return None
    child: exp.Expr = node
    while parent := child.parent:
        visible: Sequence[exp.CTE] = ()
        if isinstance(parent, exp.With):
            visible = parent.expressions[: None if parent.recursive else child.index]
        elif (clause := parent.args.get("with_")) and clause is not child:
            visible = clause.expressions
        for cte in visible:
            if cte.alias.lower() == node.name.lower():
                return cte
        child = parent
    return None


def refuse_hidden_statements(tree: exp.Expr) -> None:
    """SQLGlot reads a DELETE inside WITH, which would pass as a query."""
    for node in tree.find_all(*_STATEMENTS, exp.CTE):
        if isinstance(node, exp.CTE):
            if not re.fullmatch(r"\w+", node.alias):
                raise StatementFailed(f"'{node.alias}' is no name for a WITH query. Use a word.")
        elif node is not tree and not isinstance(node.parent, exp.When):
            raise StatementFailed(f"{node.key.upper()} cannot stand inside a query.")


def rename(node: exp.Table, name: str) -> None:
    """Columns still find the table by its old name."""
    if not node.alias:
        node.set("alias", exp.TableAlias(this=node.this.copy()))
    node.set("this", exp.to_identifier(name))
    node.set("db", None)
    node.set("catalog", None)


def shorten_columns(tree: exp.Expr, tables: Sequence[Name]) -> None:
    """Turn `database.table.column` into `table.column`."""
    for column in tree.find_all(exp.Column):
        if (column.db.lower(), column.table.lower()) in tables:
            column.set("db", None)


def sort_nulls_last(tree: exp.Expr) -> None:
    """As with `hive.default.nulls.last=true`, where NULL is the highest value."""
    for key in tree.find_all(exp.Ordered):
        if key.meta.get(NULLS_UNSAID):
            key.set("nulls_first", bool(key.args.get("desc")))


def settle_sample(node: exp.Table, table: Table) -> None:
    """The part of TABLESAMPLE that depends on how the table is laid out."""
    sample = node.args.get("sample")
    if not sample:
        return
    if sample.args.get("bucket_numerator") and not sample.expressions:
        sample.set("expressions", [exp.column(name, quoted=True) for name in table.bucket_columns])
    elif sample.args.get("size"):
        # Hive would leave out partitions first, and then take its rows.
        clauses = [*node.root().find_all(exp.Where, exp.Join)]
        tested = {each.name.lower() for part in clauses for each in part.find_all(exp.Column)}
        if tested & {column.name for column in table.partition_columns}:
            raise unsupported("TABLESAMPLE (n ROWS) with a condition on a partition column")


def columns_read(node: exp.Table, columns: Sequence[str]) -> list[str]:
    """Errs towards more: a name counts wherever in the statement it stands."""
    root, alias = node.root(), node.alias_or_name.lower()
    if node.alias_column_names or any(join.method for join in root.find_all(exp.Join)):
        return list(columns)
    for star in root.find_all(exp.Star):
        owner = star.parent
        if isinstance(owner, exp.Column):
            if owner.table.lower() == alias:
                return list(columns)
        elif star.parent_select is node.parent_select and function_name(owner) != "count":
            return list(columns)
    named = set()
    for identifier in root.find_all(exp.Identifier):
        name = identifier.name.lower()
        if (
            isinstance(identifier.parent, exp.Table | exp.TableAlias)
            or identifier.arg_key == "alias"
        ):
            continue
        if name == alias and identifier.arg_key == "this" and name not in columns:
            return list(columns)  # The whole row, as a struct.
        named.add(name)
    return [column for column in columns if column in named]


def function_name(node: exp.Expr | None) -> str:
    if isinstance(node, exp.Anonymous):
        return node.name.lower()
    return node.key if isinstance(node, exp.Func) else ""


def has_unsteady_call(tree: exp.Expr) -> bool:
    for node in tree.find_all(exp.Func, exp.TableSample):
        name = function_name(node)
        reads_a_given_time = name == "unix_timestamp" and node.expressions
        if isinstance(node, exp.TableSample) or (is_unsteady(name) and not reads_a_given_time):
            return True
    return False
