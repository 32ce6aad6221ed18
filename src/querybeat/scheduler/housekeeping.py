"""Retention of history, markers and request keys."""

import logging
from collections.abc import Callable
from datetime import datetime, timedelta

from querybeat.errors import QuerybeatError
from querybeat.metastore import (
    Transaction,
    audit,
    clusters,
    nodes,
    outbox,
    request_keys,
    retention,
    sheet_rows,
    sheets,
)
from querybeat.scheduler.context import NodeContext

log = logging.getLogger(__name__)

PruneBatch = Callable[[Transaction, datetime], int]  # Returns how many rows it deleted.

_EPOCH = datetime.fromisoformat("1970-01-01T00:00:00Z")
_MARKERS_OUTLIVE_HISTORY_BY = timedelta(days=30)
_AUDIT_AT_LEAST = timedelta(days=365)


class Housekeeper:
    """Each batch has a transaction of its own, so that the dispatcher never waits long."""

    def __init__(self, context: NodeContext) -> None:
        self._context = context
        self._keep = timedelta(days=context.config.retention_days)
        # Before this, only schedules' last runs are left, so most rounds need not look there.
        self._pruned_to = _EPOCH
        self._full_round_at = _EPOCH

    def step(self) -> float:
        now = self._context.store.now()
        self._prune_all(request_keys.prune, now - request_keys.LIFETIME)
        self._prune_all(sheet_rows.prune, now - sheet_rows.LIFETIME)
        if self._keep >= timedelta(0):
            if now >= self._full_round_at:
                self._pruned_to = _EPOCH
            self._prune_runs(now - self._keep)
            if now >= self._full_round_at:
                self._prune_the_rest(now)
                self._full_round_at = now + min(self._keep, timedelta(hours=6))
        return min(max(abs(self._keep).total_seconds() / 10, 1), 60)

    def _prune_runs(self, before: datetime) -> None:
        context = self._context
        since: datetime | None = self._pruned_to
        while since:
            with context.store.write() as tx:
                since = retention.prune_runs(tx, context.namespace, since, before)
        self._pruned_to = before

    def _prune_all(self, prune_batch: PruneBatch, before: datetime) -> None:
        while True:
            with self._context.store.write() as tx:
                if not prune_batch(tx, before):
                    return

    def _prune_the_rest(self, now: datetime) -> None:
        context, before = self._context, now - self._keep
        self._prune_all(outbox.prune, before)
        self._prune_all(audit.prune, now - max(self._keep, _AUDIT_AT_LEAST))
        with context.store.write() as tx:
            retention.prune_dropped(tx, context.namespace, before)
            retention.prune_auto_disables(tx, context.namespace, before)
            nodes.forget_silent(tx, now - timedelta(days=1))
            sheets.prune(tx, context.namespace, before)
            needed_from = min(before, retention.oldest_unfinished(tx) or before)
            serving = [
                c.name for c in clusters.all_in(tx, context.namespace).values() if c.takes_runs
            ]
        for name in serving:
            try:
                of_loads = context.markers_of_loads(name) if name in context.loaded_into else None
                if markers := of_loads or context.markers(name):
                    markers.prune_markers(needed_from - _MARKERS_OUTLIVE_HISTORY_BY)
            except QuerybeatError as error:
                log.info("The markers on %s were not pruned: %s", name, error)
