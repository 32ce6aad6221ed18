"""Statements that tidy Hive's files or caches, of which there are none to tidy here."""

from dataclasses import dataclass

from querybeat.model.result import Result
from querybeat.warehouse import partitions
from querybeat.warehouse.catalog import Kind, Name, Privilege
from querybeat.warehouse.partitions import Spec
from querybeat.warehouse.statements.base import Statement, notice, require_kind
from querybeat.warehouse.statements.columns import optional_spec
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.work import Work

_COMPACTIONS = ("major", "minor", "rebalance")


@dataclass(frozen=True)
class Upkeep(Statement):
    """It checks its table and its partition, and says why there is nothing to do."""

    name: Name
    spec: Spec
    reason: str
    merges_files: bool = False

    @classmethod
    def read(cls, reader: Reader, name: Name, spec: Spec) -> "Upkeep | None":
        verb = reader.accept("TOUCH", "CONCATENATE", "COMPACT")
        if verb is None:
            return None
        if verb == "TOUCH":
            spec = optional_spec(reader)
            return cls(name, spec, "TOUCH has no effect here. There are no hooks to fire.")
        if verb == "COMPACT":
            _read_compaction(reader)
        reason = f"{verb} has no effect here. DuckDB keeps a managed table compact by itself."
        return cls(name, spec, reason, merges_files=True)

    def run(self, work: Work) -> Result:
        table = work.table(self.name)
        work.rights.require_to_maintain(table, Privilege.INSERT)
        if self.merges_files:
            require_kind(table, "merging files", Kind.MANAGED, Kind.MATERIALIZED_VIEW)
        if self.spec and not work.rehearsal and not partitions.matching(work, table, self.spec):
            raise partitions.missing(table)
        return notice(self.reason)


@dataclass(frozen=True)
class Refresh(Statement):
    """Spark's."""

    name: Name

    @classmethod
    def read(cls, reader: Reader) -> "Refresh":
        return cls(reader.table_name())

    def run(self, work: Work) -> Result:
        work.rights.require_sight(work.table(self.name))
        return notice("REFRESH has no effect here. Each query lists a table's files anew.")


def _read_compaction(reader: Reader) -> None:
    token = reader.token
    if reader.string("a kind of compaction").lower() not in _COMPACTIONS:
        raise reader.fault("A compaction is 'major', 'minor' or 'rebalance'.", token)
    reader.refuse("CLUSTERED INTO", "ORDER BY", within="COMPACT")
    reader.accept("AND WAIT")
    if reader.accept("POOL"):
        reader.string("a pool")
    if reader.accept("WITH OVERWRITE TBLPROPERTIES"):
        reader.properties()
