"""The threads that execute claimed runs, and the watchdog that stops them."""

import logging
import queue
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial

from querybeat import limits
from querybeat.engines.execution import Awaited
from querybeat.model.run import Ending
from querybeat.model.shares import Shares
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs import verdict
from querybeat.scheduler.runs.attempt import Attempt
from querybeat.scheduler.runs.claim import Claim, Stop
from querybeat.scheduler.runs.sharing import Room

log = logging.getLogger(__name__)

# While runs are this quick, a few are started ahead, so that one commit serves many of them.
# A crash can then lose a few more uncovered runs, never repeat one.
_QUICK = timedelta(milliseconds=100)
_AHEAD_PER_WORKER = 7
_HAND_BACK_AFTER = timedelta(milliseconds=500)


class Workers:
    def __init__(self, context: NodeContext, on_ending: Callable[[], None]) -> None:
        self._context = context
        self._on_ending = on_ending
        self._count = context.config.workers
        self._inbox: queue.SimpleQueue[Claim | None] = queue.SimpleQueue()
        self._lock = threading.Lock()  # For the next six.
        self._threads = 0  # Without those that stand aside.
        self._busy = 0  # Threads that have a claim, or will find one in the inbox.
        self._ahead: deque[Claim] = deque()  # They wait until fewer than `workers` are busy.
        self._aside: set[Claim] = set()  # They wait for a lock, and have given up their workers.
        self._returning: dict[Claim, threading.Event] = {}  # Those of them that have their lock.
        self._is_claiming = False
        self._stopping: set[Claim] = set()
        self._quick_in_a_row = 0
        self.working: set[Claim] = set()  # Given to us, and not ended yet.
        self.ended: deque[Ending] = deque()

    def room(self) -> Room:
        with self._lock:
            working, ahead = self.working - self._aside, set(self._ahead)
        shares = Shares(self._count, self._context.config.spare_worker_count)
        for claim in working:
            shares.add(claim.run.owner, claim.run.priority, takes_one=claim not in ahead)
        # One that is ahead is about to get any shared worker that is free.
        shares.taken = max(shares.taken, min(len(working), self._count))
        most_ahead = min(self._quick_in_a_row, self._count * _AHEAD_PER_WORKER)
        return Room(shares, waiting=self._count + most_ahead - len(working))

    @contextmanager
    def claiming(self) -> Iterator[None]:
        """Runs that have got their lock go first, and none returns while room is handed out."""
        self._let_return()
        with self._lock:
            self._is_claiming = True
        try:
            yield
        finally:
            self._is_claiming = False
            self._let_return()

    def rest(self) -> None:
        """The queue is empty, so what was learned of its runs says nothing about the next."""
        self._quick_in_a_row = 0

    def give(self, claims: Iterable[Claim]) -> None:
        with self._lock:
            for claim in claims:
                self.working.add(claim)
                claim.execution.waiting = partial(self._standing_aside, claim)
                if claim.is_spare or self._busy < self._count:
                    self._busy += 1
                    self._inbox.put(claim)
                else:
                    self._ahead.append(claim)
        self._start_threads()

    def _start_threads(self) -> None:
        with self._lock:
            lacking = max(self._busy - self._threads, 0)
            self._threads += lacking
        for _ in range(lacking):
            threading.Thread(target=self._work, name="worker", daemon=True).start()

    @contextmanager
    def _standing_aside(self, claim: Claim, awaited: Awaited) -> Iterator[None]:
        """The thread stays, and keeps the run's place in its script and in the lock's queue."""
        claim.begin_wait(awaited)
        gave_way = self._give_way(claim)
        try:
            yield
        finally:
            if gave_way:
                self._await_a_worker(claim)
            claim.end_wait()

    def _give_way(self, claim: Claim) -> bool:
        with self._lock:
            own = sum(other.run.owner == claim.run.owner for other in self._aside)
            if own >= limits.LOCK_WAITERS or claim.bookmark:
                return False
            self._aside.add(claim)
            self._busy -= 1
            self._threads -= 1
        self._let_return()
        self._on_ending()
        return True

    def _await_a_worker(self, claim: Claim) -> None:
        turn = threading.Event()
        with self._lock:
            self._returning[claim] = turn
        self._let_return()
        turn.wait()

    def _let_return(self) -> None:
        """Free workers go to runs that have their lock, and then to those started ahead."""
        if not (self._returning or (self._ahead and self._busy < self._count)):
            return
        with self._lock:
            for claim in list(self._returning):
                if claim.stop or (not self._is_claiming and self._has_worker_for(claim)):
                    self._aside.remove(claim)
                    self._busy += 1
                    self._threads += 1
                    claim.end_wait()
                    self._returning.pop(claim).set()
            is_reserved = self._returning and self._is_claiming
            while self._ahead and self._busy < self._count and not is_reserved:
                self._busy += 1
                self._inbox.put(self._ahead.popleft())
        self._start_threads()

    def _has_worker_for(self, claim: Claim) -> bool:
        """By the rules of a new claim. Only this node has the cluster, so its count is exact."""
        config, run = self._context.config, claim.run
        ahead = set(self._ahead)
        at_work = [each.run for each in list(self.working) if not (each.awaited or each in ahead)]
        shares = Shares(self._count, config.spare_worker_count)
        for other in at_work:
            shares.add(other.owner, other.priority)
        on_cluster = sum(other.cluster == run.cluster for other in at_work)
        # A reload may have removed the cluster since the claim.
        settings = config.clusters.get(run.cluster) or claim.context.config.clusters[run.cluster]
        most = settings.max_running
        return shares.admits(run.owner, run.priority) and (most is None or on_cluster < most)

    def take_over(self, claims: Iterable[Claim]) -> None:
        """Each on a thread of its own, since an engine drops a query that nobody asks about."""
        for claim in claims:
            claim.began_at = claim.claimed_at
            self.working.add(claim)
            threading.Thread(target=self._follow, args=(claim,), name="worker", daemon=True).start()

    def _follow(self, claim: Claim) -> None:
        self._end(claim, Attempt(claim).perform())

    def _work(self) -> None:
        clock = self._context.store.clock
        claim = self._inbox.get()
        while claim:
            claim.began_at = clock.now()
            ending = Attempt(claim).perform()
            if not claim.is_spare:  # Its speed says nothing of the runs that fill the queue.
                quick = ending.began and clock.now() - claim.began_at < _QUICK
                self._quick_in_a_row = self._quick_in_a_row + 1 if quick else 0
            following = self._next_ahead()
            self._end(claim, ending)
            self._let_return()
            claim = following or self._next_given()

    def _next_given(self) -> Claim | None:
        """None also ends a thread that is left over from a wait."""
        most = self._count + self._context.config.spare_worker_count
        with self._lock:
            if self._threads > max(self._busy, most):
                self._threads -= 1
                return None
        return self._inbox.get()

    def _next_ahead(self) -> Claim | None:
        with self._lock:
            if self._ahead and self._busy <= self._count and not self._returning:
                return self._ahead.popleft()
            self._busy -= 1
            return None

    def _end(self, claim: Claim, ending: Ending) -> None:
        self.ended.append(ending)
        self.working.discard(claim)
        self._on_ending()

    def hand_back(self) -> None:
        """Return to the queue what was started ahead and has no worker yet."""
        self._quick_in_a_row = 0
        with self._lock:
            unbegun, self._ahead = self._ahead, deque()
        for claim in unbegun:
            self._end(claim, verdict.unsent(claim.run))

    def watch(self) -> None:
        """Needs no metastore, so that timeouts hold through an outage."""
        now = self._context.store.now()
        claims = list(self.working)
        for claim in claims:
            time_left = claim.run.job.timeout - timedelta(milliseconds=claim.run.worked_ms)
            if not claim.awaited and claim.began_at and now - claim.began_at >= time_left:
                claim.ask_to_stop(Stop.TIMEOUT)
            must_cancel = claim.stop and claim.began_at and not claim.lets_go
            if must_cancel and claim not in self._stopping:
                self._stopping.add(claim)
                threading.Thread(target=self._cancel, args=(claim,), daemon=True).start()
        self._let_return()
        if any(now - claim.claimed_at > _HAND_BACK_AFTER for claim in self._ahead.copy()):
            self.hand_back()

    def _cancel(self, claim: Claim) -> None:
        try:
            claim.execution.cancel()
        except Exception as error:
            log.warning("Run %s could not be cancelled yet: %s", claim.run.id, error)
        finally:
            self._stopping.discard(claim)

    def close(self) -> None:
        for _ in range(self._threads):
            self._inbox.put(None)
