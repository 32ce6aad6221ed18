"""The warehouse's answers to a load that is to write one of its tables."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from querybeat.engines.execution import Execution
from querybeat.engines.loading.plan import LoadPlan
from querybeat.engines.loading.protocol import TargetState
from querybeat.engines.loading.types import Family, TypedColumn
from querybeat.engines.loading.watermarks import WatermarkMove
from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import LoadMode
from querybeat.model.result import Result
from querybeat.model.table_name import TableName
from querybeat.sql.quoting import quote_name
from querybeat.warehouse.catalog import Catalog, Name
from querybeat.warehouse.loads import value_types, writing
from querybeat.warehouse.locks import Claim
from querybeat.warehouse.session import EmbeddedSession
from querybeat.warehouse.statements.base import DONE, Statement
from querybeat.warehouse.work import Work


class EmbeddedTarget:
    family = Family.DUCKDB

    def __init__(self, session: EmbeddedSession) -> None:
        self._session = session

    def look_at(self, table: TableName, mode: LoadMode, load_name: str | None) -> TargetState:
        with self._session.reading() as work:
            found = writing.writable(work, name_of(table), mode)
            columns = value_types.columns_of(work, found) if found else None
            if load_name is None:
                return TargetState(columns=columns)
            has_rows = bool(found and work.ask(f"SELECT 1 FROM {found.sql} LIMIT 1"))
            stored = writing.watermarks(work).read(load_name)
        return TargetState(columns=columns, has_rows=has_rows, watermarks=stored)

    def new_column(self, source: TypedColumn) -> TypedColumn:
        return TypedColumn(source.name.lower(), value_types.for_new_column(source.type))

    def adding_sql(self, table: TableName, columns: Sequence[TypedColumn]) -> str:
        added = ", ".join(f"{quote_name(column.name)} {column.type.name}" for column in columns)
        return f"ALTER TABLE {table} ADD COLUMNS ({added})"

    def load(self, plan: LoadPlan, execution: Execution) -> Result:
        return self._session.perform(writing.WriteSpool(name_of(plan.table), plan), execution)

    def move_watermark(self, table: TableName, move: WatermarkMove) -> None:
        self._session.perform(_MoveWatermark(move), Execution())

    def close(self) -> None:
        self._session.close()


def name_of(table: TableName) -> Name:
    *databases, own = (part.text.lower() for part in table.parts)
    if len(databases) > 1:
        raise StatementFailed(f"{table} has too many parts. Write database.table.")
    return Name("".join(databases), own)


@dataclass(frozen=True)
class _MoveWatermark(Statement):
    move: WatermarkMove

    def claims(self, catalog: Catalog, database: str) -> Iterable[Claim]:
        return [writing.claim_on(self.move)]

    def run(self, work: Work) -> Result:
        writing.watermarks(work).move(self.move)
        return DONE
