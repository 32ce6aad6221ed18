"""How the hive dialect reads the rows whose partition value is NULL.

They are stored with NULL, as Spark and Presto show them. Hive has only the partition's name,
`__HIVE_DEFAULT_PARTITION__`, and converts that to the column's type. But where it must work out
a condition to choose partitions, it takes the name for NULL after all. So `WHERE d <> 'a'` keeps
these rows, and `WHERE d IS NOT NULL` and a join on `d` drop them. Hive's `WHERE d IS NULL` finds
none. Ours does, since a column that is asked so stays NULL.
"""

from collections.abc import Collection, Iterator, Sequence

from sqlglot import exp

from querybeat.model.command import Dialect
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import Kind, Table
from querybeat.warehouse.duck import quoted, unique_name
from querybeat.warehouse.files.locations import NULL_PARTITION
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.changes import NullPartition
from querybeat.warehouse.hiveql.types import BOOLEAN
from querybeat.warehouse.hiveql.values import Value, boolean, text
from querybeat.warehouse.queries import trees

_COMPARISONS = (exp.EQ, exp.NEQ, exp.LT, exp.LTE, exp.GT, exp.GTE, exp.In, exp.Between)


def stand_ins(
    table: Table, dialect: Dialect, conditions: Sequence[exp.Expr] = ()
) -> dict[str, Value]:
    """What NULL is read as, for each partition column whose type can take the name."""
    if dialect is not Dialect.HIVE or table.kind not in (Kind.MANAGED, Kind.EXTERNAL):
        return {}
    found = {}
    sought = _sought_as_null(conditions)
    for column in table.partition_columns:
        if column.name in sought:
            continue
        if column.hive_type.is_text:
            found[column.name] = convert(text(NULL_PARTITION), column.hive_type, dialect)
        elif column.hive_type == BOOLEAN:
            found[column.name] = boolean(True)
    return found


def _sought_as_null(conditions: Sequence[exp.Expr]) -> set[str]:
    names = set()
    for test in (test for condition in conditions for test in condition.find_all(exp.Is)):
        is_negated = isinstance(test.parent, exp.Not) or test.args.get("negate")
        if isinstance(test.expression, exp.Null) and not is_negated:
            names.add(test.this.name.lower())
    return names


def named(rows: str, table: Table, dialect: Dialect, conditions: Sequence[exp.Expr] = ()) -> str:
    """A query with the stand-ins. `rows` can stand after FROM, and has the partition columns."""
    values = stand_ins(table, dialect, conditions).items()
    shown = [f"coalesce({quoted(name)}, {value.sql}) AS {quoted(name)}" for name, value in values]
    return f"SELECT * REPLACE ({', '.join(shown)}) FROM {rows}" if shown else f"FROM {rows}"


def as_hive_reads(source: str, table: Table, conditions: Sequence[exp.Expr]) -> str:
    """What stands for the table after FROM. Its rows must meet the conditions to matter."""
    if chosen := _choosing(table, conditions):
        placeholder = unique_name()
        query = exp.select("*").from_(exp.table_(placeholder, alias="p")).where(chosen)
        sql = hiveql.to_duckdb(query, Dialect.HIVE, lambda _: table.types)
        source = f"({sql.replace(quoted(placeholder), source)})"
    return f"({named(source, table, Dialect.HIVE, conditions)})"


def of_target(change: exp.Expr, table: Table, dialect: Dialect) -> NullPartition | None:
    """The same for an UPDATE, a DELETE or a MERGE, whose table cannot be a subquery."""
    clause = change.args.get("where") or change.args.get("on")
    conditions = [clause, *_not_null_keys(clause)] if clause else []
    if not (values := stand_ins(table, dialect, conditions)):
        return None
    return NullPartition(values, _choosing(table, conditions, change.this.alias_or_name.lower()))


def with_keys_required(node: exp.Table) -> exp.Table:
    """The node in a copy of its statement that says, as Hive does, that no join key is NULL."""
    root = node.root()
    if not root.find(exp.Join, exp.Subquery):
        return node
    copy = root.copy()
    pairs = zip(root.find_all(exp.Table), copy.find_all(exp.Table), strict=True)
    twin = next(twin for table, twin in pairs if table is node)
    for clause in list(copy.find_all(exp.Join, exp.Where)):
        part = "on" if isinstance(clause, exp.Join) else "this"
        if (condition := clause.args.get(part)) and (keys := list(_not_null_keys(condition))):
            clause.set(part, exp.and_(condition, *keys, copy=False))
    return twin


def is_plain(term: exp.Expr) -> bool:
    """Whether Hive's metastore can test it on the names of partitions, as they stand."""
    if isinstance(term, exp.And | exp.Or):
        return is_plain(term.this) and is_plain(term.expression)
    if isinstance(term, exp.Paren | exp.Where):
        return is_plain(term.this)
    if isinstance(term, exp.Not):
        return not term.find(exp.Like) and is_plain(term.this)
    is_like = isinstance(term, exp.Like) and not term.args.get("negate")
    if not (is_like or isinstance(term, _COMPARISONS)):
        return False
    # Hive's planner turns a comparison of coalesce(d, 'x') into one of d.
    operands = [column.parent for column in term.find_all(exp.Column)]
    return all(
        each is term or trees.function_name(each) in ("coalesce", "nvl") for each in operands
    )


def _terms(condition: exp.Expr) -> Iterator[exp.Expr]:
    if isinstance(condition, exp.And | exp.Paren | exp.Where):
        for part in condition.iter_expressions():
            yield from _terms(part)
    else:
        yield condition


def _not_null_keys(condition: exp.Expr) -> Iterator[exp.Expr]:
    for term in _terms(condition):
        sides = [term.this, term.expression or term.args.get("query")]
        is_key = isinstance(term, exp.EQ | exp.In) and all(
            side and side.find(exp.Column, exp.Query) for side in sides
        )
        for side in sides if is_key else ():
            if isinstance(side, exp.Column):
                yield exp.Not(this=exp.Is(this=side.copy(), expression=exp.Null()))


def _choosing(table: Table, conditions: Sequence[exp.Expr], alias: str = "") -> exp.Expr | None:
    """What must be true while the values are still NULL."""
    keys, named_keys = {c.name for c in table.partition_columns}, stand_ins(table, Dialect.HIVE)
    parts = []
    for term in (term for condition in conditions for term in _terms(condition)):
        part = _on_keys(term, keys, alias)
        used = {column.name.lower() for column in part.find_all(exp.Column)} if part else set()
        # The metastore compares no booleans.
        types = {named_keys[name].type for name in used & named_keys.keys()}
        if part and types and (BOOLEAN in types or not is_plain(part)):
            parts.append(part)
    return exp.and_(*parts) if parts else None


def _on_keys(term: exp.Expr, keys: Collection[str], alias: str) -> exp.Expr | None:
    """As much of a condition as needs only the partition columns."""
    if isinstance(term, exp.Paren | exp.Where):
        return _on_keys(term.this, keys, alias)
    if isinstance(term, exp.And | exp.Or):
        sides = (_on_keys(side, keys, alias) for side in (term.this, term.expression))
        known = [side for side in sides if side]
        if isinstance(term, exp.And):
            return exp.and_(*known) if known else None
        return exp.or_(*known) if len(known) == 2 else None
    used = term.find_all(exp.Column)
    if any(c.name.lower() not in keys or c.table.lower() not in ("", alias) for c in used):
        return None
    return None if term.find(exp.Query) or trees.has_unsteady_call(term) else term
