"""Looks at the inputs of waiting runs, on threads of its own, so that waiting holds no worker."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta

from querybeat.errors import QuerybeatError
from querybeat.metastore import runs, waiting
from querybeat.model.inputs import InputReport
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.slots import arrivals
from querybeat.scheduler.slots.looking import Round
from querybeat.scheduler.slots.pace import Pace
from querybeat.scheduler.slots.waiter import Waiter

log = logging.getLogger(__name__)

_POLL_SECONDS = 5.0
_RECORDED_TOGETHER = 50
_RECORDED_WITHIN = timedelta(milliseconds=100)


@dataclass(slots=True, eq=False)
class _Look:
    waiter: Waiter
    taken_until: datetime  # Then any node looks again, unless this look has set another time.
    report: InputReport | None  # As it is stored. None too once the wait is over, or on an error.


News = dict[_Look, InputReport]  # Of each run's files and partitions.


class Watcher:
    def __init__(self, context: NodeContext, *, wake: Callable[[], None]) -> None:
        self._context = context
        self._wake = wake
        self._pace = Pace(timedelta(seconds=context.config.probe_seconds))
        self._lock = threading.Lock()
        self._lanes: dict[Hashable, list[_Look]] = defaultdict(list)
        self._waiters: dict[int, Waiter] = {}
        self._sweep_at = context.store.now()
        self.busy: set[int] = set()

    def step(self) -> float:
        context = self._context
        with self._lock:
            ours = waiting.Watched(context.namespace, list(context.engines), list(self.busy))
        with context.store.read() as tx:
            next_probe = waiting.next_probe(tx, ours)
        now = context.store.now()
        if next_probe is None:
            return _POLL_SECONDS
        if next_probe > now:
            return min((next_probe - now).total_seconds(), _POLL_SECONDS)
        until = self._pace.next_beat(now)
        with context.store.write() as tx:
            due = waiting.take_due(tx, ours, now, until)
        self._enqueue([_Look(each, until, due[each.id]) for each in self._waiters_of(due, now)])
        return 0 if due else 0.05

    def _waiters_of(self, ids: Collection[int], now: datetime) -> list[Waiter]:
        """They are kept, since to read a run and spell out its inputs costs more than a look."""
        context = self._context
        with self._lock:
            if now >= self._sweep_at:
                self._forget_unused(now)
            waiters = {run_id: self._waiters[run_id] for run_id in ids if run_id in self._waiters}
        if unknown := [run_id for run_id in ids if run_id not in waiters]:
            with context.store.read() as tx:
                found = runs.several(tx, unknown)
            for run in found:
                try:
                    waiters[run.id] = Waiter(run, context.data, self._pace, now)
                except Exception as error:
                    _report(f"Run {run.id}", error)
        return [waiters[run_id] for run_id in sorted(waiters)]

    def _forget_unused(self, now: datetime) -> None:
        pause = self._pace.longest_costly_pause
        kept = self._waiters.values()
        self._waiters = {each.id: each for each in kept if each.full_look_at > now - pause}
        self._sweep_at = now + pause

    def _enqueue(self, looks: Sequence[_Look]) -> None:
        with self._lock:
            for look in looks:
                waiter = self._waiters[look.waiter.id] = look.waiter
                self.busy.add(waiter.id)
                if waiter.lane not in self._lanes:
                    threading.Thread(
                        target=self._drain, args=(waiter.lane,), name="prober", daemon=True
                    ).start()
                self._lanes[waiter.lane].append(look)

    def _drain(self, lane: Hashable) -> None:
        while True:
            with self._lock:
                looks, self._lanes[lane] = self._lanes[lane], []
                if not looks:
                    del self._lanes[lane]
                    return
            try:
                for news in self._news_of(looks):
                    self._record(news)
                self._postpone(looks)
            except Exception as error:
                _report("Waiting runs", error)
            with self._lock:
                self.busy.difference_update(look.waiter.id for look in looks)
            self._wake()

    def _news_of(self, looks: Sequence[_Look]) -> Iterator[News]:
        """In parts, so that the first runs go on while the others still look."""
        store, this_round = self._context.store, self._round_for(looks)
        news: News = {}
        record_by = this_round.began_at + _RECORDED_WITHIN
        for position, look in enumerate(looks):
            now = store.now()
            try:
                if look.waiter.has_news(this_round, look.report, now):
                    if now - this_round.began_at > self._pace.beat:  # Too old to act on.
                        this_round = self._round_for(looks[position:])
                    news[look] = this_round.data(look.waiter.needs)
            except Exception as error:
                look.report = None
                _report(f"Run {look.waiter.id}", error)
            if news and (len(news) == _RECORDED_TOGETHER or store.now() >= record_by):
                yield news
                news, record_by = {}, store.now() + _RECORDED_WITHIN
        if news:
            yield news

    def _round_for(self, looks: Sequence[_Look]) -> Round:
        now = self._context.store.now()
        return Round(self._context, (look.waiter.wanted(look.report, now) for look in looks))

    def _record(self, news: News) -> None:
        """Those that cannot be recorded together go one by one, so that none holds up the rest."""
        seen = {look.waiter.id: data for look, data in news.items()}
        reports: arrivals.Reports = {}
        if len(seen) > 1:
            with suppress(Exception):  # It comes again below, with the run whose fault it is.
                reports = arrivals.record_together(self._context, seen)
        for look, data in news.items():
            run_id, look.report = look.waiter.id, None
            try:
                if run_id not in reports:
                    reports[run_id] = arrivals.record(self._context, run_id, data)
                look.report = reports[run_id]
            except Exception as error:
                _report(f"Run {run_id}", error)
        with self._lock:
            for run_id in seen:  # The news may be that an upstream has another name.
                self._waiters.pop(run_id, None)

    def _postpone(self, looks: Sequence[_Look]) -> None:
        """Only now, so that a look which fails or is cut short is made up for at the next beat."""
        store = self._context.store
        now = store.now()
        moves: dict[tuple[datetime, datetime], list[int]] = defaultdict(list)
        for look in looks:
            if look.report and (due := look.waiter.next_look(look.report, now)) != look.taken_until:
                moves[look.taken_until, due].append(look.waiter.id)
        if moves:
            with store.write() as tx:
                for (taken_until, due), ids in moves.items():
                    waiting.postpone(tx, ids, taken_until, due)


def _report(who: str, error: Exception) -> None:
    expected = isinstance(error, QuerybeatError)
    log.warning("%s will look again: %s", who, error, exc_info=not expected)
