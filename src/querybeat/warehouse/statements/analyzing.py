"""ANALYZE TABLE."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from querybeat.engines.protocol import StatementFailed
from querybeat.errors import suggest
from querybeat.model.result import Result
from querybeat.warehouse import partitions
from querybeat.warehouse.bookkeeping import PARTITIONS
from querybeat.warehouse.catalog import ColumnStatistics, Field, Kind, Name, Privilege, Table
from querybeat.warehouse.files import reading
from querybeat.warehouse.partitions import Partition, Spec
from querybeat.warehouse.statements.base import OnTable, notice, require_kind
from querybeat.warehouse.statements.columns import optional_spec
from querybeat.warehouse.statements.reader import Reader
from querybeat.warehouse.work import Work

ROW_COUNT = "numRows"


@dataclass(frozen=True)
class Analyze(OnTable):
    redefines = False
    name: Name
    spec: Spec
    columns: Sequence[str] | None  # Empty for all of them, and None without FOR COLUMNS.
    scans: bool

    @classmethod
    def read(cls, reader: Reader) -> "Analyze":
        name, spec = reader.table_name(), optional_spec(reader)
        reader.refuse("CACHE METADATA", within="ANALYZE TABLE")
        reader.expect("COMPUTE STATISTICS")
        columns: list[str] | None = None
        if reader.accept("FOR COLUMNS", "FOR ALL COLUMNS"):
            columns = [] if reader.at_end else reader.several(lambda: reader.word("a column"))
        return cls(name, spec, columns, scans=not reader.accept("NOSCAN"))

    def run(self, work: Work) -> Result:
        table = work.table(self.name)
        work.rights.require_to_maintain(table, Privilege.INSERT)
        work.rights.require_to_read(table)
        require_kind(table, "ANALYZE", Kind.MANAGED, Kind.EXTERNAL, Kind.MATERIALIZED_VIEW)
        chosen, columns = partitions.condition(table, self.spec), self._columns(table)
        work.end_rehearsal()
        if not self.scans:
            return notice("NOSCAN counts no rows, and the embedded engine keeps no file sizes.")
        rows = f"(FROM {self._source(work, table)} WHERE {chosen})"
        if table.partition_columns:
            count = _count_partitions(work, table, rows, chosen)
        else:
            ((count,),) = work.ask(f"SELECT count(*) FROM {rows}")
        statistics = dict(table.statistics)
        if columns:  # They describe the whole table, whichever partitions were counted.
            whole = self._source(work, table, whole=True) if self.spec else rows
            statistics |= _measure(work, whole, columns)
        properties = {**table.properties, ROW_COUNT: str(count)}
        work.put(replace(table, properties=properties, statistics=statistics))
        return notice(f"Table {table.name} stats: [{ROW_COUNT}={count}]")

    def _columns(self, table: Table) -> list[Field]:
        if self.columns is None:
            return []
        for name in self.columns:
            if name not in table.fields:
                hint = suggest(name, table.fields)
                raise StatementFailed(f"{table.name} has no column '{name}'. {hint}")
        return [table.fields[name] for name in self.columns or table.fields]

    def _source(self, work: Work, table: Table, *, whole: bool = False) -> str:
        if table.is_stored:
            return table.sql
        chosen = [Partition((), table.location)]
        if table.partition_columns:
            chosen = partitions.matching(work, table, () if whole else self.spec)
        return f"({reading.rows_in(work, table, chosen)})"


def _count_partitions(work: Work, table: Table, rows: str, chosen: str) -> int:
    """Answers the table's total, over all the partitions that have been counted."""
    own = f"table_id = '{table.id}'"
    counts = work.stage(
        f"SELECT {partitions.key_sql(table)} AS key, count(*) FROM {rows} GROUP BY 1"
    )
    work.change(
        f"UPDATE {PARTITIONS} AS listed SET row_count = "
        f"coalesce((SELECT n FROM {counts} AS counted(key, n) WHERE counted.key = listed.key), 0) "
        f'WHERE {own} AND key IN (SELECT "$key" FROM ({partitions.typed(table)}) WHERE {chosen})'
    )
    distinct = f"SELECT DISTINCT key, row_count FROM {PARTITIONS} WHERE {own}"
    return int(work.ask(f"SELECT coalesce(sum(row_count), 0) FROM ({distinct})")[0][0])


def _measure(work: Work, rows: str, columns: Sequence[Field]) -> dict[str, ColumnStatistics]:
    measures = (
        f"{{'low': min({c})::VARCHAR, 'high': max({c})::VARCHAR, "
        f"'nulls': count(*) - count({c}), 'distinct': count(DISTINCT {c})}}"
        for c in (column.sql for column in columns)
    )
    (found,) = work.ask(f"SELECT {', '.join(measures)} FROM {rows}")
    return {c.name: ColumnStatistics(**each) for c, each in zip(columns, found, strict=True)}
