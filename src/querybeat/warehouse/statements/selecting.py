"""Queries, and EXPLAIN."""

from dataclasses import dataclass

from querybeat.model.result import Result
from querybeat.warehouse import partitions
from querybeat.warehouse.catalog import Table
from querybeat.warehouse.queries import running
from querybeat.warehouse.queries.binding import Query
from querybeat.warehouse.queries.hive import HiveQuery
from querybeat.warehouse.queries.plan import Plan
from querybeat.warehouse.statements.base import Statement, text_rows
from querybeat.warehouse.views.answering import from_fresh_view
from querybeat.warehouse.work import Work


@dataclass(frozen=True)
class Select(Statement):
    query: HiveQuery

    @property
    def needs_snapshot(self) -> bool:
        return bool(self.query.tables)

    def run(self, work: Work) -> Result:
        plan, view = _best_plan(work, self.query)
        if view:
            work.execution.log(f"Answered from the materialized view {view.name}.")
        return running.answer(work, plan)


@dataclass(frozen=True)
class Explain(Statement):
    """What the query reads, then DuckDB's plan. No file is listed or opened."""

    query: Query

    def run(self, work: Work) -> Result:
        plan, view = _best_plan(work, self.query)
        if view:
            lines = [f"Answered from the materialized view {view.name}"]
        else:
            read = {each.table.name for each in plan.reads if each.through is None}
            lines = [f"Reads {name}" for name in sorted(read)]
        for _, table, listing in plan.scans:
            if listing:
                chosen, all_of_them = (
                    partitions.found_by(work, listing),
                    partitions.matching(work, table),
                )
                lines.append(
                    f"Reads {len(chosen)} of {len(all_of_them)} partitions of {table.name}"
                )
        for _, drawing in work.ask(f"EXPLAIN {running.without_files(plan)}"):
            lines += drawing.splitlines()
        return text_rows("Explain", ((line,) for line in lines))


def _best_plan(work: Work, query: Query) -> tuple[Plan, Table | None]:
    plan = running.permitted_plan(work, query)
    if isinstance(query, HiveQuery) and (rewritten := from_fresh_view(work, query, plan)):
        return rewritten.plan, rewritten.view
    return plan, None
