"""Converts a query's rows to a table's column types, as Hive does on INSERT."""

from collections.abc import Sequence
from dataclasses import replace

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import Field, Table, data_type
from querybeat.warehouse.duck import unique_name
from querybeat.warehouse.queries import running
from querybeat.warehouse.queries.binding import Binder
from querybeat.warehouse.queries.hive import HiveQuery
from querybeat.warehouse.queries.plan import Plan
from querybeat.warehouse.work import Work


def plan_for(
    work: Work, query: HiveQuery, table: Table, listed: tuple[Field, ...]
) -> tuple[Plan, list[Field]]:
    """A plan for the listed columns and for those with a default, and these columns."""

    def make() -> tuple[Plan, list[Field]]:
        columns = [*listed, *(c for c in table.columns if c.default and c not in listed)]
        values = _values_of(query.tree)
        if values:
            plan = _from_values(work, values, query.dialect, table, len(listed), columns)
        else:
            plan = _from_query(work, query, table, len(listed), columns)
        names = ", ".join(column.sql for column in columns)
        return replace(plan, sql=f"FROM ({plan.sql}) AS assigned({names})"), columns

    session = work.session
    key = (query, table, listed, session.database, session.identity.user)
    return work.catalog.remember(key, make)


def assigned(value: exp.Expr | None, column: Field) -> exp.Expr:
    """No value, like the word DEFAULT, stands for the column's default."""
    is_word = isinstance(value, exp.Var) or (
        isinstance(value, exp.Column) and not value.table and not value.this.args.get("quoted")
    )
    if value is None or (is_word and value.name.upper() == "DEFAULT"):
        value = hiveql.parse(f"SELECT {column.default or 'NULL'}", Dialect.HIVE).expressions[0]
    assert value is not None
    return hiveql.assign(value.copy(), data_type(column.type).copy())


def _values_of(tree: exp.Expr) -> exp.Values | None:
    """The rows of a bare VALUES. Each cell is converted alone, so a column may mix types."""
    parts = {key for key, part in tree.args.items() if part}
    if parts != {"expressions", "from_"} or [type(each) for each in tree.expressions] != [exp.Star]:
        return None
    source = tree.args["from_"].this
    return source if isinstance(source, exp.Values) else None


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
        cells = [*row.expressions, *[None] * (len(columns) - width)]
        rows.append([assigned(cell, column) for cell, column in zip(cells, columns, strict=True)])
    if len(rows) == 1:
        tree = exp.Select(expressions=rows[0])
    else:
        alias = exp.TableAlias(this=exp.to_identifier("given"))
        source = exp.Values(expressions=[exp.Tuple(expressions=row) for row in rows], alias=alias)
        tree = exp.select("*").from_(source, copy=False)
    return Binder(work.scope).plan(HiveQuery(tree, dialect))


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
