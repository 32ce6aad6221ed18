"""The loop. One transaction records what ended, plans what is due and starts what is ready."""

import heapq
import time
from collections.abc import Callable
from datetime import datetime, timedelta

from querybeat.metastore import leases, outputs, planning, runs
from querybeat.model.run import Ending
from querybeat.scheduler.clusters import control
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs import claim, settler, takeover, verdict
from querybeat.scheduler.runs.claim import Claim
from querybeat.scheduler.runs.lock_waits import WaitRecords
from querybeat.scheduler.runs.meter import Meter
from querybeat.scheduler.runs.sharing import Sharing
from querybeat.scheduler.runs.workers import Workers
from querybeat.scheduler.slots import planner

_SAVE_LOGS_EVERY = timedelta(milliseconds=500)


class Dispatcher:
    def __init__(
        self, context: NodeContext, workers: Workers, *, wake_others: Callable[[], None]
    ) -> None:
        self._context = context
        self._workers = workers
        self._sharing = Sharing(context)
        self._waits = WaitRecords()
        self._wake_others = wake_others
        self._unrecorded: list[Ending] = []
        self._unrecorded_logs: list[tuple[int, str]] = []
        self._retry_times: list[datetime] = []
        self._logs_at = self._strays_at = context.store.now()
        self._next_due: datetime | None = None
        self.taking_runs = True
        self.to_take_over: list[int] = []  # Runs that the patrol found without a node.
        # The turn for a due time begins this early, and its runs are handed over on the dot.
        self.head_start = timedelta(0)
        self.meter = Meter()

    @property
    def runs_held(self) -> set[tuple[int, int]]:
        """Each run with its claim. Read in the order in which a run passes through these."""
        held = {each.key for each in list(self._workers.working)}
        endings = [*self._workers.ended.copy(), *self._unrecorded]
        return held | {(ending.run.id, ending.run.claims) for ending in endings}

    def step(self) -> float:
        """Returns the seconds until it must be called again, unless something wakes it."""
        now = self._context.store.now()
        try:
            if now >= self._strays_at:
                self._hand_back_strays()
            if now >= self._logs_at:
                self._take_logs(now)
            self._next_due = self._turn()
        except Exception:
            self._strays_at = now
            raise
        return self._seconds_to_sleep()

    def _turn(self) -> datetime | None:
        workers = self._workers
        while workers.ended:
            self._unrecorded.append(workers.ended[0])
            workers.ended.popleft()
        with workers.claiming():
            return self._record_and_claim()

    def _record_and_claim(self) -> datetime | None:
        context, workers = self._context, self._workers
        claims: list[Claim] = []
        taken_over: list[Claim] = []
        to_take_over, self.to_take_over = self.to_take_over, []
        next_due, stirred = None, False
        room = workers.room() if self.taking_runs else None
        for_peers = any(ending.changes_cluster for ending in self._unrecorded)
        with context.store.write(wake=for_peers) as tx:
            now = self._time_of_turn()
            outputs.add_logs(tx, self._unrecorded_logs)
            applied = settler.settle(tx, context.config, self._unrecorded, now)
            if self.taking_runs:
                stirred = planner.plan(tx, context.namespace, now)
                next_due = planning.next_due(tx, context.namespace)
            stirred |= control.note_outages(tx, context.namespace, applied, now)
            if to_take_over and self.taking_runs:
                taken_over = takeover.take(tx, context, to_take_over, context.store.now())
            self._waits.write(tx, list(workers.working))
            if room and (room.waiting > 0 or room.workers.free > 0):
                start = max(now, context.store.now())
                claims = claim.take(tx, context, self._sharing.choose(tx, room, start), start)
            elif applied and not self.taking_runs:
                control.note_room(tx, context.namespace, applied, now)
        self._waits.confirm()
        self._unrecorded_logs.clear()
        if (early := now - context.store.now()) > timedelta(0):
            time.sleep(min(early, self.head_start).total_seconds())
        workers.give(claims)
        workers.take_over(taken_over)
        self._unrecorded.clear()  # Only now, or a node would look idle between two runs.
        self.meter.started(held.run for held in claims)
        if not workers.working:
            workers.rest()
        self.meter.ended(applied)
        for ending in applied:
            if ending.ready_at:
                heapq.heappush(self._retry_times, ending.ready_at)
        if stirred:
            self._wake_others()
        return next_due

    def _time_of_turn(self) -> datetime:
        now = self._context.store.now()
        if self._next_due and now < self._next_due <= now + self.head_start:
            return self._next_due
        return now

    def _take_logs(self, now: datetime) -> None:
        """The turn saves them ahead of any ending, which keeps each log in order."""
        for held in list(self._workers.working):
            if text := held.execution.take_log():
                self._unrecorded_logs.append((held.run.id, text))
        self._logs_at = now + _SAVE_LOGS_EVERY

    def _hand_back_strays(self) -> None:
        """A commit that looked failed may have started runs that no worker was given.

        It may also land after the first look, so the look is repeated once in each lease.
        """
        context = self._context
        with context.store.read() as tx:
            strays = leases.held_by(tx, context.namespace, context.node) - self.runs_held
        if strays:
            with context.store.write() as tx:
                found = runs.several(tx, [run_id for run_id, _ in strays])
                ours = [run for run in found if run.is_live and (run.id, run.claims) in strays]
                endings = [
                    verdict.released(run) if run.bookmarked else verdict.unsent(run) for run in ours
                ]
                settler.settle(tx, context.config, endings, context.store.now())
        self._strays_at = context.lease_from(context.store.now())

    def _seconds_to_sleep(self) -> float:
        now = self._context.store.now()
        times = [now + self._context.poll]
        if self._workers.working:
            times.append(self._logs_at)
        if self._next_due:
            times.append(self._next_due - self.head_start)
        if self._retry_times:
            times.append(self._retry_times[0])
        while self._retry_times and self._retry_times[0] <= now:
            heapq.heappop(self._retry_times)
        return (min(times) - now).total_seconds()
