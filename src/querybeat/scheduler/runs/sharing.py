"""Which ready runs a node takes, and in what order: the owner with the fewest running is first."""

import heapq
import itertools
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from querybeat.metastore import Transaction, clusters, demand, leases
from querybeat.model.cluster import Cluster
from querybeat.model.run import Run
from querybeat.model.shares import Shares
from querybeat.scheduler.context import NodeContext

_SMALLEST_PAGE = 8  # With fewer, a burst of many owners would cost a query for each run.


@dataclass(slots=True)
class Room:
    """What a node's workers can take in one turn."""

    workers: Shares
    waiting: int  # How many more runs the shared workers take, be it ahead of time.

    def admits(self, owner: str, priority: int) -> bool:
        return self.waiting > 0 or self.has_spare_for(owner, priority)

    def has_spare_for(self, owner: str, priority: int) -> bool:
        return not self.workers.has_shared and self.workers.has_spare_for(owner, priority)


class Chosen(NamedTuple):
    run: Run
    is_spare: bool  # It gets a spare worker.


@dataclass(slots=True, eq=False)
class _Lane:
    """One owner's ready runs on one cluster, which are read a page at a time."""

    cluster: Cluster
    owner: str
    priority: int  # Of its next run, as far as that is known.
    limit: Shares | None  # The cluster's `max_running`.
    rivals: Shares  # What its owner's running runs are counted in.
    page: deque[Run] = field(default_factory=deque)
    last_read: Run | None = None
    has_more: bool = True

    @property
    def is_at_limit(self) -> bool:
        return self.limit is not None and not self.limit.admits(self.owner, self.priority)


class Sharing:
    def __init__(self, context: NodeContext) -> None:
        self._context = context
        self._caps: dict[str, int] = {}
        self._rights = -1  # The generation at which the caps were read.
        self._turns = itertools.count(1)
        self._last_turn: dict[tuple[str, str], int] = {}  # By cluster and owner.

    def choose(self, tx: Transaction, room: Room, now: datetime) -> list[Chosen]:
        """The runs are locked."""
        lanes = list(self._lanes(tx, room, now))
        if not lanes:
            return []
        allowed = self._left_under_caps(tx, {lane.owner for lane in lanes})
        even_part = max(room.waiting // len(lanes), _SMALLEST_PAGE)

        def admits(lane: _Lane) -> bool:
            return (
                allowed.get(lane.owner, 1) > 0
                and room.admits(lane.owner, lane.priority)
                and not lane.is_at_limit
            )

        chosen = []
        line = sorted((self._rank(lane), number) for number, lane in enumerate(lanes))
        while line:
            rank, number = heapq.heappop(line)
            lane = lanes[number]
            if rank != self._rank(lane):  # Its owner has had a turn on another cluster.
                pass
            elif not admits(lane):
                continue
            elif not lane.page:
                self._read_page(tx, lane, min(even_part, max(room.waiting, 1)), now)
            else:
                while lane.page and admits(lane):
                    chosen.append(self._take(lane, room))
                    if lane.owner in allowed:
                        allowed[lane.owner] -= 1
                    # Workers and places are dealt one by one, and what starts ahead by the page.
                    if room.workers.has_shared or lane.limit or room.waiting <= 0:
                        break
            if lane.page or lane.has_more:
                heapq.heappush(line, (self._rank(lane), number))
        self._note_full_clusters(tx, lanes, now)
        return chosen

    def _note_full_clusters(self, tx: Transaction, lanes: Sequence[_Lane], now: datetime) -> None:
        """While one is full, its queued runs wait for the cluster and not for a worker."""
        full = {lane.cluster.name for lane in lanes if lane.is_at_limit}
        for name, cluster in {lane.cluster.name: lane.cluster for lane in lanes}.items():
            if cluster.is_full != (name in full):
                clusters.set_full(tx, self._context.namespace, name, name in full, now)

    def _rank(self, lane: _Lane) -> tuple[int, int, int]:
        last_turn = self._last_turn.get((lane.cluster.name, lane.owner), 0)
        return lane.rivals.running[lane.owner], lane.priority, last_turn

    def _lanes(self, tx: Transaction, room: Room, now: datetime) -> Iterator[_Lane]:
        context = self._context
        for name, cluster in clusters.all_in(tx, context.namespace).items():
            if name not in context.engines or not cluster.takes_runs:
                continue
            ready = demand.ready_owners(tx, context.namespace, name, now)
            if cluster.is_full and not ready:
                clusters.set_full(tx, context.namespace, name, False, now)
            if ready and (cluster.max_running or context.config.clusters[name].suspend):
                # The lock makes the count exact across nodes, and keeps a suspend from slipping in.
                cluster = clusters.lock(tx, context.namespace, name)
            if not (ready and cluster.takes_runs):
                continue
            limit = demand.shares_of(tx, context.namespace, cluster)
            rivals = limit if limit and len(ready) > 1 else room.workers
            for owner, priority in ready.items():
                yield _Lane(cluster, owner, priority, limit, rivals)

    def _left_under_caps(self, tx: Transaction, owners: set[str]) -> dict[str, int]:
        """How many more runs each may start, of those whom a role caps."""
        if (rights := self._context.access.generation(tx)) != self._rights:
            self._caps, self._rights = demand.caps(tx), rights
        capped = owners & self._caps.keys()
        if not capped:
            return {}
        demand.lock_caps(tx)
        live = demand.live_by_owner(tx, self._context.namespace)
        return {owner: self._caps[owner] - live[owner] for owner in capped}

    def _read_page(self, tx: Transaction, lane: _Lane, size: int, now: datetime) -> None:
        if lane.limit:
            size = min(size, lane.limit.free)
        where = (self._context.namespace, lane.cluster.name, lane.owner)
        found = leases.lock_candidates(tx, *where, now=now, after=lane.last_read, limit=size)
        lane.page.extend(found)
        lane.has_more = len(found) == size
        if found:
            lane.priority, lane.last_read = found[0].priority, found[-1]

    def _take(self, lane: _Lane, room: Room) -> Chosen:
        run = lane.page.popleft()
        is_spare = room.has_spare_for(run.owner, run.priority)
        room.workers.add(run.owner, run.priority, takes_one=is_spare or room.workers.has_shared)
        room.waiting -= not is_spare
        if lane.limit:
            lane.limit.add(run.owner, run.priority)
        if lane.page:
            lane.priority = lane.page[0].priority
        self._last_turn[lane.cluster.name, lane.owner] = next(self._turns)
        return Chosen(run, is_spare)
