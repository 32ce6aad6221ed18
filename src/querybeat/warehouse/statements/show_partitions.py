"""SHOW PARTITIONS."""

from dataclasses import dataclass

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.engines.results import collect
from querybeat.model.command import Dialect
from querybeat.model.result import Column, Result
from querybeat.warehouse import hiveql, partitions
from querybeat.warehouse.catalog import Field, Name, Privilege, Table
from querybeat.warehouse.duck import unique_name
from querybeat.warehouse.files.locations import partition_name
from querybeat.warehouse.partitions import Key, Spec
from querybeat.warehouse.queries import default_partition
from querybeat.warehouse.queries.binding import Binder
from querybeat.warehouse.queries.hive import HiveQuery
from querybeat.warehouse.statements.base import Statement
from querybeat.warehouse.statements.columns import optional_spec
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.work import Work

_LISTING = unique_name()
_KEY = Field("$key", "array<string>")


@dataclass(frozen=True, eq=False)
class ShowPartitions(Statement):
    name: Name
    spec: Spec
    choice: exp.Expr | None  # A query with its WHERE and ORDER BY.
    limit: int | None

    @classmethod
    def read(cls, reader: Reader) -> "ShowPartitions":
        name, spec, choice = reader.table_name(), optional_spec(reader), None
        if reader.sees("WHERE", "ORDER BY"):
            start = f"SELECT `{_KEY.name}` FROM {_LISTING}"
            choice = hiveql.parse(f"{start} {reader.up_to('LIMIT')}", Dialect.HIVE)
            if not isinstance(choice, exp.Select) or len(list(choice.find_all(exp.Select))) > 1:
                raise StatementFailed("SHOW PARTITIONS cannot hold a query.")
        return cls(name, spec, choice, reader.number() if reader.accept("LIMIT") else None)

    def run(self, work: Work) -> Result:
        table = work.table(self.name)
        work.rights.require(Privilege.SELECT, table, [c.name for c in table.partition_columns])
        found = partitions.matching(work, table, self.spec)
        by_key = {partition.key: partition_name(table, partition.key) for partition in found}
        keys = _chosen(work, table, self.choice) if self.choice else by_key
        names = list(dict.fromkeys(by_key[key] for key in keys if key in by_key))
        if not (self.choice and self.choice.args.get("order")):
            names.sort()
        return collect([Column("partition")], ([n] for n in names[: self.limit]), work.execution)


def _chosen(work: Work, table: Table, choice: exp.Expr) -> list[Key]:
    listing = partitions.typed(table)
    ordering = choice.copy()
    ordering.set("where", None)
    for key in ordering.find_all(exp.Ordered):  # The default partition counts as the greatest.
        key.set("nulls_first", bool(key.args.get("desc")))
    ordered = _keys(work, table, ordering, listing)
    where = choice.args.get("where")
    if where and default_partition.is_plain(where):
        listing = default_partition.named(f"({listing})", table, Dialect.HIVE)
    wanted = set(_keys(work, table, choice, listing))
    return [key for key in ordered if key in wanted]


def _keys(work: Work, table: Table, tree: exp.Expr, listing: str) -> list[Key]:
    query = HiveQuery(tree, Dialect.HIVE, {_LISTING: [*table.partition_columns, _KEY]})
    sql = Binder(work.scope).plan(query).sql.replace(_LISTING, f"({listing})")
    return [tuple(key) for (key,) in work.ask(sql)]
