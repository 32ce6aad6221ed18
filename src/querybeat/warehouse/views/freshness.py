"""Whether a materialized view is up to date. No table is scanned to find out."""

import hashlib
from enum import StrEnum

from querybeat.engines.protocol import StatementFailed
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
    try:
        if not is_watched(work, view):
            return Freshness.UNKNOWN
    except StatementFailed:  # An earlier release took its query, and this one refuses it.
        return Freshness.STALE
    return Freshness.FRESH if view.translation == translation(work, view) else Freshness.STALE


def translation(work: Work, view: Table) -> str:
    """A digest of the SQL that its query turns into now. Other SQL may give other rows."""
    if not is_watched(work, view):
        return ""  # Its SQL may differ each time, and it is never taken for fresh.
    plan = bind_definition(view, work.scope)
    # A type may change while its SQL does not, as from a string to a CHAR.
    return digest("\n".join([plan.sql, *map(str, plan.types)]))


def digest(sql: str) -> str:
    return hashlib.sha256(sql.encode()).hexdigest()[:16]


def is_watched(work: Work, view: Table) -> bool:
    """Whether all that can change its rows is noted as a change."""
    plan = bind_definition(view, work.scope)
    return plan.steady and all(read.table.name in view.sources for read in plan.reads)
