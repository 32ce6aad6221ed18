"""UPDATE, DELETE, MERGE and TRUNCATE, on managed tables."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.errors import suggest
from querybeat.model.result import Result
from querybeat.warehouse import hiveql, partitions
from querybeat.warehouse.catalog import Catalog, Field, Kind, Name, Privilege, Table
from querybeat.warehouse.hiveql.changes import NULL_PARTITION
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.partitions import Spec
from querybeat.warehouse.queries import default_partition, running, trees
from querybeat.warehouse.queries.assigning import assigned
from querybeat.warehouse.queries.hive import HiveQuery
from querybeat.warehouse.statements.base import DONE, Statement, on_table, require_kind
from querybeat.warehouse.statements.columns import optional_spec, require_distinct
from querybeat.warehouse.statements.constraints import enforce_checks
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.work import Work


@dataclass(frozen=True, eq=False)
class ChangeRows(Statement):
    name: Name
    query: HiveQuery

    @classmethod
    def read(cls, reader: Reader) -> "ChangeRows":
        reader.move_to(0)
        tree = hiveql.parse(reader.rest(), reader.dialect)
        is_change = isinstance(tree, exp.Update | exp.Delete | exp.Merge)
        if not is_change or not isinstance(tree.this, exp.Table) or tree.args.get("returning"):
            raise StatementFailed("Write UPDATE table SET, DELETE FROM table or MERGE INTO table.")
        return cls(trees.name_of(tree.this), HiveQuery(tree, reader.dialect))

    def claims(self, catalog: Catalog, database: str) -> Iterable[Claim]:
        return on_table(self.name.within(database))

    def run(self, work: Work) -> Result:
        table, privileges = work.table(self.name), self._privileges()
        work.rights.require_to_write(table, privileges)
        require_kind(table, self.query.tree.key.upper(), Kind.MANAGED)
        query = work.catalog.remember((self, table), lambda: self._typed(table))
        count = work.change(running.runnable(work, running.permitted_plan(work, query)))
        if any(privilege is not Privilege.DELETE for privilege in privileges):
            enforce_checks(work, table)
        inserts = [privilege is Privilege.INSERT for privilege in privileges]
        after_change(work, table, count, adds_partitions=any(inserts), appends=all(inserts))
        return DONE

    def _privileges(self) -> list[Privilege]:
        tree = self.query.tree
        actions = [when.args["then"] for when in tree.find_all(exp.When)] or [tree]
        by_kind = {exp.Insert: Privilege.INSERT, exp.Update: Privilege.UPDATE}
        return [by_kind.get(type(action), Privilege.DELETE) for action in actions]

    def _typed(self, table: Table) -> HiveQuery:
        tree = self.query.tree.copy()
        for update in tree.find_all(exp.Update):
            for setting in update.expressions:
                if not isinstance(setting, exp.EQ):
                    raise StatementFailed("Name each column, as in SET column = value.")
                column = _column(table, setting.this.name)
                if column in table.partition_columns:
                    raise StatementFailed(f"The partition column {column.name} cannot be updated.")
                setting.set("expression", assigned(setting.expression, column))
        for insert in tree.find_all(exp.Insert):
            _fill_insert(insert, table)
        tree.meta[NULL_PARTITION] = default_partition.of_target(tree, table, self.query.dialect)
        return replace(self.query, tree=tree)


@dataclass(frozen=True)
class Truncate(Statement):
    name: Name
    spec: Spec

    @classmethod
    def read(cls, reader: Reader) -> "Truncate":
        reader.accept("TABLE")
        name, spec = reader.table_name(), optional_spec(reader)
        reader.refuse("COLUMNS", "FORCE", within="TRUNCATE")
        return cls(name, spec)

    def claims(self, catalog: Catalog, database: str) -> Iterable[Claim]:
        return on_table(self.name.within(database))

    def run(self, work: Work) -> Result:
        table = work.table(self.name)
        work.rights.require(Privilege.DELETE, table)
        require_kind(table, "TRUNCATE", Kind.MANAGED)
        chosen = partitions.condition(table, self.spec)
        after_change(work, table, work.change(f"DELETE FROM {table.sql} WHERE {chosen}"))
        return DONE


def after_change(
    work: Work, table: Table, count: int, *, adds_partitions: bool = False, appends: bool = False
) -> None:
    """`appends` says that the statement did nothing but add rows."""
    work.execution.log(f"Changed {count:,} row(s) of {table.name}.")
    work.count_rows(count)
    if not count:
        return
    if appends:
        work.appended(table, count)
    else:
        work.wrote(table)
    if adds_partitions and table.partition_columns:
        partitions.add_those_of(work, table, table.sql)


def _column(table: Table, name: str) -> Field:
    if column := table.fields.get(name.lower()):
        return column
    raise StatementFailed(f"{table.name} has no column '{name}'. {suggest(name, table.fields)}")


def _fill_insert(insert: exp.Insert, table: Table) -> None:
    names = [each.name for each in insert.this.expressions] if insert.this else list(table.fields)
    values = insert.expression.expressions if insert.expression else []
    if not values or len(values) != len(names):
        raise StatementFailed(
            f"The INSERT of this MERGE needs VALUES for: {', '.join(table.fields)}."
        )
    require_distinct([_column(table, name) for name in names])
    given = {_column(table, name).name: value for name, value in zip(names, values, strict=True)}
    cells = [assigned(given.get(name), column) for name, column in table.fields.items()]
    for place, column in enumerate(table.partition_columns, len(table.columns)):
        for spelling in partitions.NULL_SPELLINGS if column.hive_type.is_text else ():
            operands = [cells[place], exp.Literal.string(spelling)]
            cells[place] = exp.Anonymous(this="nullif", expressions=operands)
    insert.set("this", exp.Tuple(expressions=[exp.column(n, quoted=True) for n in table.fields]))
    insert.set("expression", exp.Tuple(expressions=cells))
