"""Looks for what no worker will report: silent nodes, passed deadlines, half-queued backfills."""

from collections.abc import Callable

from querybeat.errors import CommitInDoubt, Unavailable
from querybeat.metastore.db.store import Contended
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs import reruns, rescue
from querybeat.scheduler.runs.meter import Meter
from querybeat.scheduler.slots import deadlines


class Patrol:
    def __init__(
        self, context: NodeContext, meter: Meter, take_over: Callable[[list[int]], None]
    ) -> None:
        self._context = context
        self._meter = meter
        self._take_over = take_over
        self._rescue_from = context.store.now()

    def step(self) -> float:
        """Returns 0 if it has changed a run, since there may be more."""
        try:
            changed = self._rescue_and_check_deadlines()
            changed |= reruns.queue_next_part(self._context)
        except (Unavailable, CommitInDoubt) as error:
            if not isinstance(error, Contended):
                self._wait_before_rescuing()
            raise
        return 0 if changed else self._context.poll.total_seconds()

    def _rescue_and_check_deadlines(self) -> bool:
        context, store = self._context, self._context.store
        asked_at = store.now()
        with store.write() as tx:
            now = store.now()
            if now - asked_at > context.lease / 2:
                self._wait_before_rescuing()
            may_rescue = now >= self._rescue_from
            rescued, to_take_over = rescue.rescue(tx, context, now) if may_rescue else ([], [])
            deadlines.check(tx, context.namespace, now)
        if to_take_over:
            self._take_over(to_take_over)
        if rescued:
            self._meter.ended(rescued)
            rescue.cancel_orphans(context, rescued)
            store.changed()
        return bool(rescued)

    def _wait_before_rescuing(self) -> None:
        """While the metastore was away no node could renew, so let the living do so first."""
        self._rescue_from = self._context.lease_from(self._context.store.now())
