"""Gives a table its constraints, and enforces CHECK.

DuckDB enforces NOT NULL, and `assigning` fills in a DEFAULT. Keys are only kept, as in Hive.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.errors import suggest
from querybeat.model.command import Dialect
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import Constraint, ConstraintKind, Table
from querybeat.warehouse.duck import FIRST_UNCOMMITTED_ROW, unique_name
from querybeat.warehouse.queries.binding import Binder
from querybeat.warehouse.queries.hive import HiveQuery
from querybeat.warehouse.work import Work

ON_FIELDS = (ConstraintKind.NOT_NULL, ConstraintKind.DEFAULT)

_PREFIXES = {
    ConstraintKind.PRIMARY_KEY: "pk",
    ConstraintKind.UNIQUE: "uk",
    ConstraintKind.FOREIGN_KEY: "fk",
    ConstraintKind.CHECK: "ck",
    ConstraintKind.NOT_NULL: "nn",
    ConstraintKind.DEFAULT: "dc",
}


def declared(work: Work, table: Table, constraints: Iterable[Constraint]) -> Table:
    """The table with these too. Its fields have their NOT NULL and DEFAULT already."""
    for constraint in constraints:
        if constraint.kind in ON_FIELDS and constraint.enabled and not constraint.name:
            continue
        taken = {each.name for each in table.constraints}
        if constraint.name in taken:
            raise StatementFailed(f"{table.name} has a constraint {constraint.name} already.")
        names = (f"{_PREFIXES[constraint.kind]}_{number}" for number in count(1))
        name = constraint.name or next(name for name in names if name not in taken)
        table = replace(table, constraints=(*table.constraints, replace(constraint, name=name)))
        _require_sound(work, table, table.constraints[-1])
    return table


def all_of(table: Table) -> Iterator[Constraint]:
    """A NOT NULL or a DEFAULT that was given no name is named after its column."""
    yield from table.constraints
    named = {(each.kind, each.columns) for each in table.constraints}
    for column in table.fields.values():
        for kind, holds in zip(ON_FIELDS, (column.required, column.default), strict=True):
            if holds and (kind, (column.name,)) not in named:
                name = f"{_PREFIXES[kind]}_{column.name}"
                text = holds if isinstance(holds, str) else ""
                yield Constraint(name=name, kind=kind, columns=(column.name,), text=text)


def enforce_checks(work: Work, table: Table, *, only_added: bool = False) -> None:
    """After a write, which a failure rolls back. As in Hive, a row passes unless it gives false."""
    rows = table.sql
    if only_added and "rowid" not in table.fields:
        rows = f"(FROM {table.sql} WHERE rowid >= {FIRST_UNCOMMITTED_ROW})"
    for constraint in table.constraints:
        is_enforced = constraint.kind is ConstraintKind.CHECK and constraint.enabled
        if is_enforced and work.ask(_violations(work, table, constraint, rows)):
            raise StatementFailed(
                f"A row of {table.name} breaks the constraint {constraint.name}: "
                f"CHECK ({constraint.text}). Nothing was changed."
            )


def _require_sound(work: Work, table: Table, constraint: Constraint) -> None:
    for name in constraint.columns:
        if name not in table.fields:
            raise StatementFailed(
                f"The constraint {constraint.name} needs a column '{name}', which {table.name} "
                f"would not have. {suggest(name, table.fields)}"
            )
    if [each.kind for each in table.constraints].count(ConstraintKind.PRIMARY_KEY) > 1:
        raise StatementFailed(f"{table.name} has a primary key already.")
    if constraint.kind is ConstraintKind.CHECK and constraint.enabled:
        if not table.is_stored:
            raise StatementFailed("An external table cannot enforce a CHECK. Add DISABLE.")
        try:
            _violations(work, table, constraint, table.sql)
        except StatementFailed as error:
            raise StatementFailed(f"In the constraint {constraint.name}: {error}") from None


def _violations(work: Work, table: Table, check: Constraint, rows: str) -> str:
    placeholder = unique_name()

    def translated() -> str:
        select = hiveql.parse(f"SELECT ({check.text})", Dialect.HIVE)
        test = select.expressions[0]
        if test.find(exp.Query):
            raise StatementFailed("A CHECK cannot hold a subquery.")
        source = exp.table_(placeholder, alias=exp.to_identifier(table.name.table))
        tree = exp.select("1").from_(source).where(exp.Not(this=test)).limit(1)
        query = HiveQuery(tree, Dialect.HIVE, {placeholder: list(table.fields.values())})
        return Binder(work.scope).plan(query).sql.replace(placeholder, rows)

    key = (check, table, rows, work.session.database, work.session.identity.user)
    return work.catalog.remember(key, translated)
