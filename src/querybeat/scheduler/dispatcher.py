"""The loop. One transaction records what ended, plans what is due and starts what is ready."""

import heapq
import logging
import time
from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from querybeat.errors import CommitInDoubt, Unavailable
from querybeat.metastore import leases, outputs, planning, runs
from querybeat.metastore.db.store import Contended
from querybeat.model.run import Ending, RunState
from querybeat.scheduler.clusters import control
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs import claim, rescue, settler
from querybeat.scheduler.runs.claim import Claim, Stop
from querybeat.scheduler.runs.meter import Meter
from querybeat.scheduler.runs.workers import Workers
from querybeat.scheduler.slots import deadlines, planner

log = logging.getLogger(__name__)

_SLOW_POLL = timedelta(seconds=2)
_REPORT_EVERY = timedelta(milliseconds=500)


class Dispatcher:
    def __init__(
        self, context: NodeContext, workers: Workers, *, wake_others: Callable[[], None]
    ) -> None:
        self._context = context
        self._workers = workers
        self._wake_others = wake_others
        self._lease = timedelta(seconds=context.config.lease_seconds)
        self._unrecorded: list[Ending] = []
        self._unrecorded_logs: list[tuple[int, str]] = []
        self._retry_times: list[datetime] = []
        self._report_at = self._patrol_at = self._rescue_from = context.store.now()
        self._next_due: datetime | None = None
        self._may_have_strays = False
        self.taking_runs = True
        # The turn for a due time begins this early, and its runs are handed over on the dot.
        self.head_start = timedelta(0)
        self.meter = Meter()

    @property
    def holds_runs(self) -> bool:
        return bool(self._workers.working or self._workers.ended or self._unrecorded)

    def step(self) -> float:
        """Returns the seconds until it must be called again, unless something wakes it."""
        store = self._context.store
        try:
            if self._may_have_strays:
                self._hand_back_strays()
            if store.now() >= self._report_at:
                self._report()
            next_due = self._next_due = self._turn()
            if self.taking_runs and store.now() >= self._patrol_at:
                next_due = self._patrol() or next_due
        except CommitInDoubt:
            self._may_have_strays = True
            self._wait_before_rescuing()
            raise
        except Unavailable as error:
            if not isinstance(error, Contended):
                self._wait_before_rescuing()
            raise
        return self._seconds_to_sleep(next_due)

    def _wait_before_rescuing(self) -> None:
        """During an outage no node could renew, so give the living a chance to do so first."""
        self._rescue_from = self._context.store.now() + self._lease

    def _turn(self) -> datetime | None:
        context, workers = self._context, self._workers
        while workers.ended:
            self._unrecorded.append(workers.ended.popleft())
        claims: list[Claim] = []
        next_due, stirred = None, False
        room = workers.room() if self.taking_runs else 0
        with context.store.write() as tx:
            now = self._time_of_turn()
            outputs.add_logs(tx, self._unrecorded_logs)
            applied = settler.settle(tx, context.config, self._unrecorded, now)
            if self.taking_runs:
                stirred = planner.plan(tx, context.namespace, now)
                next_due = planning.next_due(tx, context.namespace)
            stirred |= control.note(tx, context.namespace, applied, now)
            if room > 0:
                claims = claim.take(tx, context, room, max(now, context.store.now()))
        self._unrecorded.clear()
        self._unrecorded_logs.clear()
        if (early := now - context.store.now()) > timedelta(0):
            time.sleep(min(early, self.head_start).total_seconds())
        if claims and not workers.working:
            self._report_at = now + min(_REPORT_EVERY, self._lease / 4) / 2
        workers.give(claims)
        self.meter.started(held.run for held in claims)
        if not workers.working:
            workers.rest()
        self._follow_up(applied)
        if stirred or any(_concerns_others(ending) for ending in applied):
            self._wake_others()
        return next_due

    def _time_of_turn(self) -> datetime:
        now = self._context.store.now()
        if self._next_due and now < self._next_due <= now + self.head_start:
            return self._next_due
        return now

    def _follow_up(self, applied: Sequence[Ending]) -> None:
        self.meter.ended(applied)
        for ending in applied:
            _log_ending(ending)
            if ending.ready_at:
                heapq.heappush(self._retry_times, ending.ready_at)

    def _report(self) -> None:
        """Renew the leases, and learn of cancels and of leases lost. The next turn saves logs."""
        context = self._context
        now = context.store.now()
        if claims := list(self._workers.working):
            for held in claims:
                held.run.query_id = held.execution.query_id
            until = context.lease_from(now)
            with context.store.write() as tx:
                cancels = leases.renew(tx, [held.run for held in claims], context.node, now, until)
            for held in claims:
                cancel = cancels.get((held.run.id, held.run.attempt))
                if cancel is None:
                    held.ask_to_stop(Stop.LEASE_LOST)
                    continue
                held.lease_until = until
                if text := held.execution.take_log():
                    self._unrecorded_logs.append((held.run.id, text))
                if cancel:
                    held.ask_to_stop(Stop.REQUESTED)
        self._report_at = now + min(_REPORT_EVERY, self._lease / 4)

    def _patrol(self) -> datetime | None:
        """Rescue and deadlines. Returns the time now if that put runs back in the queue."""
        context = self._context
        with context.store.write() as tx:
            now = context.store.now()
            rescued = rescue.rescue(tx, context, now) if now >= self._rescue_from else []
            deadlines.check(tx, context.namespace, now)
        self._patrol_at = now + min(_SLOW_POLL, self._lease / 4)
        self._follow_up(rescued)
        rescue.cancel_orphans(context, rescued)
        return now if rescued else None

    def _hand_back_strays(self) -> None:
        """A commit that looked failed may have started runs that no worker was given."""
        context = self._context
        known = {held.run.id for held in list(self._workers.working)}
        known |= {ending.run.id for ending in [*self._workers.ended.copy(), *self._unrecorded]}
        with context.store.write() as tx:
            strays = runs.several(tx, leases.held_by(tx, context.namespace, context.node) - known)
            unsent = [Ending(run=run, state=RunState.QUEUED, began=False) for run in strays]
            settler.settle(tx, context.config, unsent, context.store.now())
        self._may_have_strays = False

    def _seconds_to_sleep(self, next_due: datetime | None) -> float:
        now = self._context.store.now()
        times = [self._patrol_at if self.taking_runs else now + _REPORT_EVERY]
        if self._workers.working:
            times.append(self._report_at)
        if next_due:
            times.append(next_due - self.head_start)
        if self._retry_times:
            times.append(self._retry_times[0])
        while self._retry_times and self._retry_times[0] <= now:
            heapq.heappop(self._retry_times)
        return (min(times) - now).total_seconds()


def _concerns_others(ending: Ending) -> bool:
    """Whether the courier may have a message to send."""
    return bool(ending.run.job.notification.channels)


def _log_ending(ending: Ending) -> None:
    run = ending.run
    level = logging.DEBUG if ending.error is None else logging.WARNING
    if log.isEnabledFor(level):
        facts = {"run_id": run.id, "schedule": run.schedule_name, "state": ending.state.value}
        of = f" of {run.schedule_name}" if run.schedule_name else ""
        log.log(level, "Run %s%s is %s: %s", run.id, of, ending.state, ending.error, extra=facts)
