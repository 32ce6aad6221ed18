"""Answers a query on the system tables, for a run as for a user who waits."""

from querybeat.access import Principal, Right
from querybeat.catalog import CatalogQuery, catalog_query, may_name_system_table
from querybeat.engines.execution import Execution
from querybeat.engines.protocol import Exclusive
from querybeat.model.command import Step
from querybeat.model.result import Result
from querybeat.model.schedule import ScheduleRef
from querybeat.scheduler.context import NodeContext
from querybeat.sql import splitter


def query_of(context: NodeContext, step: Step, cluster: str) -> CatalogQuery | None:
    """On the embedded engine only, since an outside one must get its command byte for byte."""
    if step.is_process or not may_name_system_table(step.text):
        return None
    statements = splitter.split(step.text)
    if len(statements) != 1 or not isinstance(context.engine(cluster), Exclusive):
        return None
    return catalog_query(statements[0].text, None)


def answer(
    context: NodeContext, reader: Principal, query: CatalogQuery, execution: Execution
) -> Result:
    """It sees the schedules that the reader may read, and their runs."""

    def may_read(namespace: str, schedule: ScheduleRef) -> bool:
        if reader.reads_every_schedule:
            return True
        return namespace == context.namespace and reader.may(Right.READ, schedule)

    return context.catalog.answer(query, may_read, execution)
