"""Converts a query's rows to a table's column types, as Hive does on INSERT."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import Field, Table, data_type
from querybeat.warehouse.duck import unique_name
from querybeat.warehouse.queries import running
from querybeat.warehouse.queries.binding import Binder, remembered
from querybeat.warehouse.queries.hive import HiveQuery
from querybeat.warehouse.queries.plan import Plan
from querybeat.warehouse.work import Work

_CONSTANT = (exp.Literal, exp.Null, exp.Boolean, exp.Neg, exp.Cast, exp.DataType, exp.DataTypeParam)


def plan_for(
    work: Work, query: HiveQuery, table: Table, listed: tuple[Field, ...]
) -> tuple[Plan, list[Field]]:
    """A plan for the listed columns and for those with a default, and these columns."""
    columns = [*listed, *(c for c in table.columns if c.default and c not in listed)]
    values = _values_of(query.tree)
    if values and len(listed) == len(columns) and _is_row_of_constants(values, len(listed)):
        return _from_constants(values.expressions[0], query.dialect, columns), columns

    def make() -> Plan:
        if values:
            plan = _from_values(work, values, query.dialect, table, len(listed), columns)
        else:
            plan = _from_query(work, query, table, len(listed), columns)
        names = ", ".join(column.sql for column in columns)
        return replace(plan, sql=f"FROM ({plan.sql}) AS assigned({names})")

    session = work.session
    key = (query, table, listed, session.database, session.identity.user, work.scope.nulls_last)
    with running.discreetly(work, query):
        return remembered(work.scope, key, make), columns


def assigned(value: exp.Expr | None, column: Field) -> exp.Expr:
    """No value, like the word DEFAULT, stands for the column's default."""
    if _is_default(value):
        value = hiveql.parse(f"SELECT {column.default or 'NULL'}", Dialect.HIVE).expressions[0]
    assert value is not None
    return hiveql.assign(value, data_type(column.type))


def _is_default(value: exp.Expr | None) -> bool:
    if value is None:
        return True
    is_word = isinstance(value, exp.Var) or (
        isinstance(value, exp.Column) and not value.table and not value.this.args.get("quoted")
    )
    return is_word and value.name.upper() == "DEFAULT"


def _values_of(tree: exp.Expr) -> exp.Values | None:
    """The rows of a bare VALUES. One with a clause, such as LIMIT, is a query like any other."""
    if _parts(tree) != {"expressions", "from_"} or list(map(type, tree.expressions)) != [exp.Star]:
        return None
    source = tree.args["from_"].this
    is_bare = isinstance(source, exp.Values) and _parts(source) <= {"expressions", "alias"}
    return source if is_bare else None


def _parts(node: exp.Expr) -> set[str]:
    return {key for key, part in node.args.items() if part}


def _is_row_of_constants(values: exp.Values, width: int) -> bool:
    if [len(row.expressions) for row in values.expressions] != [width]:
        return False
    cells = values.expressions[0].expressions
    return all(isinstance(part, _CONSTANT) for cell in cells for part in cell.walk())


def _from_constants(row: exp.Tuple, dialect: Dialect, columns: Sequence[Field]) -> Plan:
    """It has no names to resolve or to check. Nor is it worth keeping: a macro changes it."""
    cells = (
        f"{hiveql.stored_constant(cell, column.hive_type, dialect)} AS {column.sql}"
        for cell, column in zip(row.expressions, columns, strict=True)
    )
    return Plan(sql=f"SELECT {', '.join(cells)}")


def _from_values(
    work: Work,
    values: exp.Values,
    dialect: Dialect,
    table: Table,
    width: int,
    columns: Sequence[Field],
) -> Plan:
    rows = []
    for row in values.expressions:
        _require_width(table, columns[:width], len(row.expressions))
        rows.append([*row.expressions, *[None] * (len(columns) - width)])
    if len(rows) == 1:
        single = exp.Select(expressions=list(map(assigned, rows[0], columns)))
        return Binder(work.scope).plan(HiveQuery(single, dialect))
    if dialect is Dialect.HIVE:
        # Hive gives the cells of a column one type first, so 1 above 2.5 is stored as '1.0'.
        # A time is left out, for only a constant can say that it lost digits.
        together = [
            not column.hive_type.is_time and not any(map(_is_default, cells))
            for column, cells in zip(columns, zip(*rows, strict=True), strict=True)
        ]
        with suppress(StatementFailed):  # If they have none, each may still fit the column.
            return Binder(work.scope).plan(HiveQuery(_rows(rows, columns, together), dialect))
    apart = _rows(rows, columns, [False] * len(columns))
    return Binder(work.scope).plan(HiveQuery(apart, dialect))


def _rows(
    rows: Sequence[Sequence[exp.Expr | None]], columns: Sequence[Field], together: Sequence[bool]
) -> exp.Select:
    """`together` marks the columns that are converted as a whole, and not cell by cell."""
    tuples = []
    for row in rows:
        cells = [
            cell.copy() if cell and is_whole else assigned(cell, column)
            for cell, column, is_whole in zip(row, columns, together, strict=True)
        ]
        tuples.append(exp.Tuple(expressions=cells))
    names = [f"c{position}" for position in range(len(columns))]
    alias = exp.TableAlias(
        this=exp.to_identifier("given"), columns=list(map(exp.to_identifier, names))
    )
    outputs = [
        assigned(exp.column(name), column) if is_whole else exp.column(name)
        for name, column, is_whole in zip(names, columns, together, strict=True)
    ]
    return exp.Select(expressions=outputs).from_(
        exp.Values(expressions=tuples, alias=alias), copy=False
    )


def _from_query(
    work: Work, query: HiveQuery, table: Table, width: int, columns: Sequence[Field]
) -> Plan:
    plan = running.permitted_plan(work, query)
    given = running.output_fields(work, plan)
    _require_width(table, columns[:width], len(given))
    if [each.type for each in given] == [each.type for each in columns]:
        return plan
    placeholder = unique_name()
    given = [replace(column, name=f"c{position}") for position, column in enumerate(given)]
    values = [exp.Null() if each.type == "void" else exp.column(each.name) for each in given]
    cells = [*values, *[None] * (len(columns) - width)]
    tree = exp.Select(expressions=list(map(assigned, cells, columns)))
    tree = tree.from_(exp.table_(placeholder, alias="given"), copy=False)
    outer = Binder(work.scope).plan(HiveQuery(tree, query.dialect, {placeholder: given}))
    rows = f"(FROM ({plan.sql}) AS query({', '.join(column.name for column in given)}))"
    return replace(
        plan,
        sql=outer.sql.replace(placeholder, rows),
        types=outer.types,
        reads=plan.reads + outer.reads,
        scans=plan.scans + outer.scans,
    )


def _require_width(table: Table, listed: Sequence[Field], width: int) -> None:
    if width != len(listed):
        raise StatementFailed(
            f"The INSERT gives {width} value(s) a row, and {table.name} needs {len(listed)}: "
            f"{', '.join(column.name for column in listed)}."
        )
