"""DROP TABLE, DROP VIEW and DROP MATERIALIZED VIEW. An external table's files stay."""

from dataclasses import dataclass

from querybeat.model.result import Result
from querybeat.warehouse import partitions
from querybeat.warehouse.catalog import Kind, Name, Privilege, Table
from querybeat.warehouse.statements.base import DONE, OnTable, require_kind, require_unused
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.views import rebuilding
from querybeat.warehouse.work import Work

_KINDS = {
    "TABLE": (Kind.MANAGED, Kind.EXTERNAL),
    "VIEW": (Kind.VIEW,),
    "MATERIALIZED VIEW": (Kind.MATERIALIZED_VIEW,),
}


@dataclass(frozen=True)
class Drop(OnTable):
    what: str
    name: Name
    if_exists: bool

    @classmethod
    def read(cls, reader: Reader) -> "Drop":
        what = reader.expect(*_KINDS)
        if_exists = bool(reader.accept("IF EXISTS"))
        name = reader.table_name()
        reader.accept("PURGE")
        return cls(what, name, if_exists)

    def run(self, work: Work) -> Result:
        if self.if_exists and not work.catalog.find(work.name(self.name)):
            return DONE
        table = work.table(self.name)
        work.rights.require(Privilege.DROP, table)
        require_kind(table, f"DROP {self.what}", *_KINDS[self.what])
        require_unused(work.catalog, table)
        drop(work, table)
        return DONE


def drop(work: Work, table: Table) -> None:
    if table.is_stored:
        work.change(f"DROP TABLE {table.sql}")
    if table.partition_columns:
        partitions.drop(work, table)
    if table.kind is Kind.MATERIALIZED_VIEW:
        rebuilding.forget(work, table)
    work.remove(table)
