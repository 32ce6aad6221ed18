"""Whether a materialized view is up to date. No table is scanned to find out."""

from enum import StrEnum

from querybeat.warehouse.catalog import Table
from querybeat.warehouse.queries.binding import bind_definition
from querybeat.warehouse.views import changes
from querybeat.warehouse.work import Work


class Freshness(StrEnum):
    """Worded as the answer to Hive's "Outdated for Rewriting"."""

    FRESH = "No"
    STALE = "Yes"
    UNKNOWN = "Unknown"


def freshness(work: Work, view: Table) -> Freshness:
    if changes.exist(work, view):
        return Freshness.STALE
    return Freshness.FRESH if is_watched(work, view) else Freshness.UNKNOWN


def is_watched(work: Work, view: Table) -> bool:
    """Whether all that can change its rows is noted as a change."""
    plan = bind_definition(view, work.scope)
    return plan.steady and all(read.table.name in view.sources for read in plan.reads)
