"""Translates INSERT, UPDATE, DELETE and MERGE. A value is converted to its column's type."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.hiveql import queries, sources
from querybeat.warehouse.hiveql.casts import cast
from querybeat.warehouse.hiveql.expressions import condition, translate
from querybeat.warehouse.hiveql.placement import require_row_by_row
from querybeat.warehouse.hiveql.refusals import allow_only, unsupported_node
from querybeat.warehouse.hiveql.scope import Scope
from querybeat.warehouse.hiveql.sources import Source
from querybeat.warehouse.hiveql.types import Type, quoted, type_of
from querybeat.warehouse.hiveql.values import NULL, Value, fill, listed, text, typed

NULL_PARTITION = "null_partition"  # The key in the `meta` of a change, for a NullPartition.
_CARDINALITY = (
    "Cardinality violation: several rows of the MERGE's source would change one row of its target. "
    "Remove the duplicates from the source, or narrow the ON condition."
)


@dataclass(frozen=True)
class NullPartition:
    """How a change sees the rows whose partition values are NULL."""

    stand_ins: Mapping[str, Value]
    choosing: exp.Expr | None  # What a row must meet before it has the stand-ins.


@dataclass(frozen=True, slots=True)
class _Target:
    name: str
    source: Source
    types: dict[str, Type]
    chosen: str = ""  # A further condition on its rows, with AND before it.

    def type_of(self, column: str) -> Type:
        if column not in self.types:
            raise StatementFailed(f"The table {self.name} has no column {column}.")
        return self.types[column]

    def columns(self, named: list[exp.Expr], values: int) -> list[str]:
        """The columns that an INSERT fills."""
        columns = [column.name.lower() for column in named] or list(self.types)
        if len(columns) != values:
            raise StatementFailed(
                f"The insert into {self.name} has {values} value(s) for {len(columns)} column(s)."
            )
        return columns


def change(node: exp.Expr, scope: Scope) -> str:
    table = node.this.this if isinstance(node.this, exp.Schema) else node.this
    if not isinstance(table, exp.Table) or table.args.get("joins"):
        raise unsupported_node(node)
    source = sources.table(table, scope)
    declared = scope.context.columns_of(table) or {}
    target = _Target(
        table.name, source, {name.lower(): type_of(of) for name, of in declared.items()}
    )
    prefix, scope = queries.with_clause(node, scope)
    if isinstance(node, exp.Insert):
        return f"{prefix}INSERT INTO {sources.table_name(table)} {_inserted(node, target, scope)}"
    if null_partition := node.meta.get(NULL_PARTITION):
        target = _with_stand_ins(target, null_partition, scope)
    if isinstance(node, exp.Merge):
        return prefix + _merge(node, target, scope)

    scope = scope.inner(target.source.fields)
    if isinstance(node, exp.Update):
        allow_only(node, "this", "expressions", "where", "with_")
        sql = f"UPDATE {source.sql} SET {_assignments(node.expressions, target, scope)}"
    else:
        allow_only(node, "this", "where", "with_")
        sql = f"DELETE FROM {source.sql}"
    if where := node.args.get("where"):
        sql += f" WHERE {_test(where.this, 'WHERE', scope)}{target.chosen}"
    return prefix + sql


def _with_stand_ins(target: _Target, null_partition: NullPartition, scope: Scope) -> _Target:
    fields = []
    for field in target.source.fields:
        value = field.value
        if stand_in := null_partition.stand_ins.get(field.name):
            value = fill("coalesce($1, $2)", value.type, value, stand_in)
        fields.append(replace(field, value=value))
    chosen = ""
    if null_partition.choosing:
        test = condition(null_partition.choosing, scope.inner(target.source.fields))
        chosen = f" AND {test.sql}"
    return replace(target, source=replace(target.source, fields=fields), chosen=chosen)


def _test(node: exp.Expr, clause: str, scope: Scope) -> str:
    require_row_by_row(node, clause, scope)
    return condition(node, scope).sql


def _inserted(node: exp.Insert, target: _Target, scope: Scope) -> str:
    allow_only(node, "this", "expression", "with_")
    named = node.this.expressions if isinstance(node.this, exp.Schema) else []
    if isinstance(node.expression, exp.Values):
        rows = [_row(named, row.expressions, target, scope) for row in node.expression.expressions]
        return f"({rows[0][0]}) VALUES {', '.join(f'({cells})' for _, cells in rows)}"
    rows_from = scope.query(node.expression)
    columns = target.columns(named, len(rows_from.types))
    stored = queries.converted(rows_from, [target.type_of(name) for name in columns], scope)
    return f"({', '.join(map(quoted, columns))}) {stored.sql}"


def _row(
    named: list[exp.Expr], cells: list[exp.Expr], target: _Target, scope: Scope
) -> tuple[str, str]:
    """The column list and the values of one inserted row."""
    columns = target.columns(named, len(cells))
    stored = [_stored(cell, name, target, scope) for name, cell in zip(columns, cells, strict=True)]
    return ", ".join(map(quoted, columns)), listed(*stored)


def _stored(node: exp.Expr, column: str, target: _Target, scope: Scope) -> Value:
    require_row_by_row(node, "a column's new value", scope)
    return cast(translate(node, scope), target.type_of(column), scope.dialect)


def _assignments(items: list[exp.Expr], target: _Target, scope: Scope) -> str:
    assignments: dict[str, str] = {}
    for item in items:
        if not isinstance(item, exp.EQ) or not isinstance(item.left, exp.Column):
            raise StatementFailed(f"SET takes `column = value`, not {item.sql('hive')[:80]}.")
        column = item.left.name.lower()
        if item.left.table.lower() not in ("", target.source.fields[0].qualifier):
            raise StatementFailed(f"{item.left.sql('hive')} is not a column of {target.name}.")
        if column in assignments:
            raise StatementFailed(f"SET gives the column {column} two values. Remove one.")
        assignments[column] = _stored(item.right, column, target, scope).sql
    return ", ".join(f"{quoted(column)} = {value}" for column, value in assignments.items())


def _merge(node: exp.Merge, target: _Target, scope: Scope) -> str:
    allow_only(node, "this", "using", "on", "whens", "with_")
    source = sources.item(node.args["using"], scope)
    both = scope.inner([*target.source.fields, *source.fields])
    on = _test(node.args["on"], "ON", both) + target.chosen
    whens: list[exp.Expr] = node.args["whens"].expressions
    clauses = [f"MERGE INTO {target.source.sql} USING {source.sql} ON {on}"]
    matched = [when for when in whens if when.args.get("matched")]
    if any(isinstance(when.args["then"], exp.Update) for when in matched):
        clauses.append(_cardinality_check(matched, f"{source.sql} WHERE {on}", both))
    absent = [
        replace(f, value=typed(NULL, f.value.type), merged=True) for f in target.source.fields
    ]
    exhausted = set()
    for when in whens:
        if when.args.get("matched"):
            case, seen = "MATCHED", both
        elif when.args.get("source"):
            case, seen = "NOT MATCHED BY SOURCE", scope.inner(target.source.fields)
        else:
            case, seen = "NOT MATCHED", scope.inner([*absent, *source.fields])
        if case in exhausted:
            raise StatementFailed(f"Only the last WHEN {case} may lack a condition. Add AND.")
        if further := when.args.get("condition"):
            case += f" AND {_test(further, 'WHEN', seen)}"
        else:
            exhausted.add(case)
        action = _action(when.args["then"], target, seen, scope.inner(source.fields))
        clauses.append(f"WHEN {case} THEN {action}")
    return " ".join(clauses)


def _cardinality_check(matched: list[exp.Expr], matches: str, scope: Scope) -> str:
    """DuckDB would take any one of the source's rows."""
    tests = [condition(when.args.get("condition") or exp.true(), scope).sql for when in matched]
    acting = f"(SELECT count(*) FROM {matches} AND ({' OR '.join(tests)}))"
    violated = f"CASE WHEN {acting} > 1 THEN error({text(_CARDINALITY).sql}) END"
    return f"WHEN MATCHED AND {violated} THEN DO NOTHING"


def _action(action: exp.Expr, target: _Target, scope: Scope, source_only: Scope) -> str:
    namesakes: list[exp.Expr] = [exp.column(name) for name in target.types]  # What * stands for.
    if isinstance(action, exp.Update):
        allow_only(action, "expressions")
        if not isinstance(action.expressions[0], exp.Star):
            return f"UPDATE SET {_assignments(action.expressions, target, scope)}"
        copies = [exp.EQ(this=column, expression=column.copy()) for column in namesakes]
        return f"UPDATE SET {_assignments(list(copies), target, source_only)}"
    if isinstance(action, exp.Insert):
        allow_only(action, "this", "expression")
        named = action.this.expressions if action.this else []
        cells = namesakes if isinstance(action.this, exp.Star) else action.expression.expressions
        return "INSERT ({}) VALUES ({})".format(*_row(named, cells, target, scope))
    if action.name.upper() != "DELETE":
        raise unsupported_node(action)
    return "DELETE"
