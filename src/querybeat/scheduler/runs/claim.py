"""A run that this node holds, and how it takes more."""

import time
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field
from datetime import datetime
from enum import Enum, auto

from querybeat.engines.execution import Awaited, Execution, LeaseLost
from querybeat.errors import CommitInDoubt, Unavailable
from querybeat.metastore import Transaction, leases
from querybeat.model.bookmark import Bookmark
from querybeat.model.lock_wait import LockWait
from querybeat.model.run import Run
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs.sharing import Chosen

_RETRY_SECONDS = 0.2


class Stop(Enum):
    """Why a run is being stopped."""

    REQUESTED = auto()
    TIMEOUT = auto()
    SHUTDOWN = auto()
    LEASE_LOST = auto()


@dataclass(slots=True, eq=False)
class Claim:
    """What the worker, the renewer and the watchdog share. None of them changes `run`."""

    run: Run
    context: NodeContext
    claimed_at: datetime
    lease_until: datetime
    rights: int  # The generation of users' rights at the time of the claim.
    bookmark: Bookmark | None = None  # What a successor may find.
    is_spare: bool = False  # It has a worker beyond `workers`.
    execution: Execution = field(init=False)
    began_at: datetime | None = None  # When a worker took it up.
    is_running: bool = False  # It has reached its engine.
    bookmarks_first: bool = False  # Its step cannot begin until a bookmark is stored.
    awaited: Awaited | None = None  # From the start of a wait for a lock until it works again.
    waits_since: datetime | None = None
    stop: Stop | None = None

    def __post_init__(self) -> None:
        self.execution = Execution(lease_holds=self._lease_holds)
        self.execution.ends_session = True
        self.execution.run_id = self.run.id
        if self.bookmark:
            self.is_running = True
            self.execution.query_id = self.bookmark.query_id
        if self.run.cancel_requested:
            self.ask_to_stop(Stop.REQUESTED)

    @property
    def key(self) -> tuple[int, int]:
        return self.run.id, self.run.claims

    @property
    def lock_wait(self) -> LockWait | None:
        awaited = self.awaited
        return (awaited() or LockWait()) if awaited else None

    @property
    def lets_go(self) -> bool:
        """Whether it stops by leaving its query to another node, and not by cancelling it."""
        if not (self.bookmark or self.bookmarks_first):
            return False
        is_cancelling = self.execution.cancelled
        return self.stop is Stop.LEASE_LOST or (self.stop is Stop.SHUTDOWN and not is_cancelling)

    def begin_wait(self, awaited: Awaited) -> None:
        self.waits_since, self.awaited = self.context.store.now(), awaited

    def end_wait(self) -> None:
        """The wait is no part of its timeout."""
        if self.began_at and self.waits_since:
            self.began_at += self.context.store.now() - self.waits_since
        self.waits_since = self.awaited = None

    def ask_to_stop(self, why: Stop) -> None:
        """The first reason stands. The workers' watchdog carries it to the engine."""
        if self.stop is None or why is Stop.LEASE_LOST:
            self.stop = why
        if not self.lets_go:
            self.execution.cancelled = True

    def write(
        self,
        change: Callable[[Transaction], None] | None = None,
        meanwhile: Callable[[], None] | None = None,
    ) -> None:
        """Renew the lease and make the change, waiting out an outage. Raises LeaseLost."""
        store = self.context.store
        while self.stop is not Stop.LEASE_LOST:
            until = self.context.lease_from(store.now())
            try:
                with store.write() as tx:
                    if not leases.extend(tx, self.run, until):
                        self.ask_to_stop(Stop.LEASE_LOST)
                        break
                    if change:
                        change(tx)
            except (Unavailable, CommitInDoubt):
                if self.stop:
                    break
                if meanwhile:
                    meanwhile()
                time.sleep(_RETRY_SECONDS)
                continue
            self.lease_until = max(until, self.lease_until)
            if store.now() < self.lease_until:
                return
        raise LeaseLost

    def _lease_holds(self) -> bool:
        """A lapsed lease may still be ours, and asking lets a half-done script finish."""
        if self.stop is Stop.LEASE_LOST or self.lets_go:
            return False
        if self.context.store.now() < self.lease_until:
            return True
        if self.execution.marker:
            return False  # Waiting would hold the marker's lock against a rescuer.
        self.write()
        return True


def take(
    tx: Transaction, context: NodeContext, chosen: Sequence[Chosen], now: datetime
) -> list[Claim]:
    """Start these runs under a lease."""
    if not chosen:
        return []
    for run, _ in chosen:
        if not run.in_doubt:
            run.covered = context.markers_of_step(run) is not None
        run.unsent = context.bookmarks_first(run)
    until = context.lease_from(now)
    leases.start(tx, [run for run, _ in chosen], context.node, now, until)
    rights = context.access.generation(tx)
    context = copy(context)
    return [Claim(run, context, now, until, rights, is_spare=is_spare) for run, is_spare in chosen]
