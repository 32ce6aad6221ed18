"""Slots that were skipped, and so have no run to be found by."""

from querybeat import limits
from querybeat.access import Right
from querybeat.metastore import skipped
from querybeat.model.ledger import SkippedSlots
from querybeat.model.time_range import TimeRange
from querybeat.service import lookup
from querybeat.service.audit import audited
from querybeat.service.caller import Caller
from querybeat.service.lookup import Reference


@audited("schedule.read")
def search(
    caller: Caller,
    reference: Reference | None = None,
    during: TimeRange | None = None,
    *,
    offset: int = 0,
    limit: int = limits.PAGE_SIZE,
) -> list[SkippedSlots]:
    """Of one schedule, or of all that the caller may read. The latest come first."""
    with caller.store.read() as tx:
        one = None if reference is None else lookup.schedule(tx, caller, reference, Right.READ)
        return skipped.page(
            tx,
            caller.namespace,
            one.id if one else None,
            during or TimeRange(),
            hidden=() if one else lookup.hidden_schedules(tx, caller),
            offset=offset,
            limit=limit,
        )
