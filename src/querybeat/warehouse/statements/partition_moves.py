"""Gives a partition another name, or to another table."""

from collections.abc import Iterable
from dataclasses import dataclass

from querybeat.engines.protocol import StatementFailed
from querybeat.model.result import Result
from querybeat.warehouse import partitions
from querybeat.warehouse.catalog import Catalog, Kind, Name, Privilege, Table
from querybeat.warehouse.files.locations import partition_name
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.partitions import Key, Partition, Spec
from querybeat.warehouse.statements.base import DONE, on_table, require_kind
from querybeat.warehouse.statements.constraints import enforce_checks
from querybeat.warehouse.statements.partitioning import OnPartitions
from querybeat.warehouse.work import Work


@dataclass(frozen=True)
class RenamePartition(OnPartitions):
    """As in Hive, the files of an external table stay where they are."""

    name: Name
    spec: Spec
    new_spec: Spec

    def run(self, work: Work) -> Result:
        table = self.table(work, Privilege.ALTER)
        partitions.whole_key(work, table, self.spec)
        key = partitions.whole_key(work, table, self.new_spec)
        work.end_rehearsal()
        found = partitions.matching(work, table, self.spec)
        if not found:
            raise partitions.missing(table)
        _require_absent(work, table, [key])
        if table.is_stored:
            pairs = zip(table.partition_columns, key, strict=True)
            values = ", ".join(f"{c.sql} = {partitions.constant(c, value)}" for c, value in pairs)
            chosen = partitions.condition(table, self.spec)
            if work.change(f"UPDATE {table.sql} SET {values} WHERE {chosen}"):
                work.wrote(table)
                enforce_checks(work, table)
        partitions.drop(work, table, self.spec)
        partitions.add(work, table, [Partition(key, found[0].location)])
        return DONE


@dataclass(frozen=True)
class ExchangePartitions(OnPartitions):
    """Despite its name, it only moves: from the second table to the first."""

    name: Name
    spec: Spec
    source: Name

    def claims(self, catalog: Catalog, database: str) -> Iterable[Claim]:
        return [*super().claims(catalog, database), *on_table(self.source.within(database))]

    def run(self, work: Work) -> Result:
        table, source = self.table(work, Privilege.INSERT), work.table(self.source)
        work.rights.require(Privilege.INSERT, table)
        work.rights.require_to_read(source)
        work.rights.require(Privilege.DELETE, source)
        for each in (table, source):
            require_kind(each, "EXCHANGE PARTITION", Kind.MANAGED)
        if _shape(table) != _shape(source):
            raise StatementFailed(
                f"{table.name} and {source.name} must have the same columns and partition columns."
            )
        if len(partitions.given_values(work, table, self.spec)) < len(self.spec):
            raise StatementFailed("Give each column in EXCHANGE PARTITION one value.")
        work.end_rehearsal()
        moved = partitions.matching(work, source, self.spec)
        if not moved:
            raise partitions.missing(source)
        _require_absent(work, table, [partition.key for partition in moved])
        rows = f"FROM {source.sql} WHERE {partitions.condition(source, self.spec)}"
        work.appended(table, work.change(f"INSERT INTO {table.sql} {rows}"))
        enforce_checks(work, table, only_added=True)
        if work.change(f"DELETE {rows}"):
            work.wrote(source)
        partitions.add(work, table, moved)
        partitions.drop(work, source, self.spec)
        return DONE


def _shape(table: Table) -> tuple[list[tuple[str, str]], int]:
    return [(c.name, c.type) for c in table.fields.values()], len(table.partition_columns)


def _require_absent(work: Work, table: Table, keys: Iterable[Key]) -> None:
    present = {partition.key for partition in partitions.matching(work, table)}
    for key in keys:
        if key in present:
            name = partition_name(table, key)
            raise StatementFailed(f"{table.name} has the partition {name} already. Drop it first.")
