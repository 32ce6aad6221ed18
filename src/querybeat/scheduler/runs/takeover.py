"""Which runs of silent nodes can go on elsewhere, and claiming them."""

from collections.abc import Iterable, Sequence
from copy import copy
from datetime import datetime, timedelta

from querybeat import limits
from querybeat.metastore import Transaction, bookmarks
from querybeat.model.definition import Unreadable
from querybeat.model.run import Run
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs.claim import Claim

_PATIENCE = timedelta(seconds=limits.TAKEOVER_SECONDS)
_MILLISECOND = timedelta(milliseconds=1)


def awaited(
    tx: Transaction, context: NodeContext, silent: Sequence[Run], now: datetime
) -> set[int]:
    """The runs that are left to a takeover. A node without their cluster waits only so long."""
    hopeful = [
        run
        for run in silent
        if run.bookmarked
        and run.takeovers < limits.INTERRUPTIONS
        and not isinstance(run.job, Unreadable)
    ]
    for_others = [run.id for run in hopeful if not context.takes_over(run.cluster)]
    overdue = bookmarks.silent_since(tx, for_others, now - _PATIENCE) if for_others else set()
    return {run.id for run in hopeful} - overdue


def take(
    tx: Transaction, context: NodeContext, run_ids: Iterable[int], now: datetime
) -> list[Claim]:
    """Their queries are running already, so no pause and no limit of their cluster holds them."""
    claims = []
    until = context.lease_from(now)
    for run in bookmarks.lock_unheld(tx, run_ids, now):
        if run.node == context.node or not context.takes_over(run.cluster):
            continue  # It has moved on since the patrol saw it.
        bookmark = bookmarks.take_over(tx, run, context.node, now, until)
        worked = min(now - bookmark.timed_from, run.job.timeout)
        run.worked_ms = max(worked // _MILLISECOND, 1)
        rights = context.access.generation(tx)
        claims.append(Claim(run, copy(context), now, until, rights, bookmark=bookmark))
    return claims
