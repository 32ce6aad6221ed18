"""Puts the scheduler's parts together, starts their threads and stops them cleanly."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta

from querybeat.alerts.courier import Courier
from querybeat.errors import QuerybeatError
from querybeat.metastore.db.store import listen
from querybeat.scheduler.clusters.keeper import Keeper
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.dispatcher import Dispatcher
from querybeat.scheduler.housekeeping import Housekeeper
from querybeat.scheduler.output_keeper import OutputKeeper
from querybeat.scheduler.patrol import Patrol
from querybeat.scheduler.presence import Presence
from querybeat.scheduler.runs.claim import Stop
from querybeat.scheduler.runs.rescue import Renewer
from querybeat.scheduler.runs.workers import Workers
from querybeat.scheduler.slots.watcher import Watcher
from querybeat.scheduler.ticker import Ticker

log = logging.getLogger(__name__)

_WATCHDOG_SECONDS = 0.1
_CANCEL_SECONDS = 10
_HEAD_START = timedelta(milliseconds=25)  # Enough that a turn's commit makes no run late.


class Scheduler:
    """Each part has a `step` that a test can call. `start` gives each a thread instead."""

    def __init__(self, context: NodeContext, public_url: Callable[[], str]) -> None:
        self._context = context
        self._stopped = threading.Event()
        self._loop = Ticker("scheduling loop", self._dispatch)
        self._watchdog = Ticker("watchdog", self._watch)
        self._patrolling = Ticker("patrol", lambda: self.patrol.step())
        self._renewal = Ticker("lease renewal", lambda: self.renewer.step())
        self._input_check = Ticker("input check", lambda: self.watcher.step())

        self.workers = Workers(context, on_ending=self._loop.wake)
        self.dispatcher = Dispatcher(context, self.workers, wake_others=self._wake_others)
        self.renewer = Renewer(context, self.workers.working)
        self.patrol = Patrol(context, self.dispatcher.meter, self._take_over)
        self.watcher = Watcher(context, wake=self._input_check.wake)
        self.keepers = {name: Keeper(context, name) for name in context.engines}
        self.housekeeper = Housekeeper(context)
        self.output_keeper = OutputKeeper(context, is_busy=lambda: self.holds_runs)
        self.presence = Presence(context)
        self.courier = Courier(context.store, public_url, lambda: context.config)

        self._heartbeat = Ticker("heartbeat", self.presence.step)
        self._housekeeping = Ticker("housekeeping", self.housekeeper.step)
        self._output_keeping = Ticker("output budget", self.output_keeper.step)
        self._keeping = {name: self._ticker_of_keeper(name) for name in self.keepers}
        self._is_started = False
        context.store.on_change(self._loop.wake)
        context.store.on_change(self._wake_others)
        context.store.on_change(self._output_keeping.wake)

    def _ticker_of_keeper(self, name: str) -> Ticker:
        """It looks its keeper up at each step, so that the next takes over only between two."""
        return Ticker(f"keeper of {name}", lambda: self.keepers[name].step())

    def adopt(self, coming: NodeContext) -> None:
        """Take up a reloaded configuration. Claimed runs go on with what they have."""
        context, before = self._context, self._context.config.clusters
        for name in before.keys() - coming.engines.keys():
            self._keeping[name].stop(timeout=0)
        with self._loop.paused():
            context.config, context.engines = coming.config, coming.engines
            context.scripts = coming.scripts
            self.keepers = {
                name: self.keepers[name] if before.get(name) == settings else Keeper(context, name)
                for name, settings in coming.config.clusters.items()
            }
        added = {name: self._ticker_of_keeper(name) for name in self.keepers if name not in before}
        self._keeping = {name: (self._keeping | added)[name] for name in self.keepers}
        if self._is_started and context.config.execute:
            for ticker in added.values():
                ticker.start()
        self._heartbeat.wake()
        context.store.changed()

    def _dispatch(self) -> float:
        was_idle = not (self.workers.working or self.workers.ended)
        pause = self.dispatcher.step()
        if was_idle and self.workers.working:
            self._watchdog.wake()
            self._renewal.wake()
            self._output_keeping.wake()
        return pause

    def _take_over(self, run_ids: list[int]) -> None:
        self.dispatcher.to_take_over = run_ids
        self._loop.wake()

    def _watch(self) -> float:
        self.workers.watch()
        return _WATCHDOG_SECONDS if self.holds_runs else 1

    def _wake_others(self) -> None:
        self._input_check.wake()
        self.courier.wake()
        for keeping in self._keeping.values():
            keeping.wake()

    def _tickers(self) -> list[Ticker]:
        if not self._context.config.execute:
            return [self._heartbeat]
        chores = [
            self._input_check,
            self._housekeeping,
            self._output_keeping,
            *self._keeping.values(),
            self._heartbeat,
        ]
        return [self._loop, self._renewal, self._watchdog, self._patrolling, *chores]

    def start(self) -> None:
        self._is_started = True
        self.dispatcher.head_start = _HEAD_START
        for ticker in self._tickers():
            ticker.start()
        if not self._context.config.execute:
            return
        threading.Thread(target=self.courier.run, args=(self._stopped,), daemon=True).start()
        if self._context.store.is_postgres:
            arguments = (self._context.store, self._stopped)
            threading.Thread(target=listen, args=arguments, daemon=True).start()

    @property
    def holds_runs(self) -> bool:
        return bool(self.dispatcher.runs_held)

    def stop_taking_runs(self) -> None:
        """Live runs go on. Those that were started ahead of a worker go back to the queue."""
        self.dispatcher.taking_runs = self.presence.executes = False
        self._loop.wait_for_step()
        self.workers.hand_back()
        self._heartbeat.wake()

    def take_runs_again(self) -> None:
        self.dispatcher.taking_runs = True
        self.presence.executes = self._context.config.execute
        self._loop.wake()
        self._heartbeat.wake()

    def cancel_live_runs(self) -> None:
        for claim in list(self.workers.working):
            claim.ask_to_stop(Stop.SHUTDOWN)
        self._watchdog.wake()

    def drain(self) -> None:
        """Take no more runs, give the live ones `drain_seconds`, then release or cancel them."""
        self.stop_taking_runs()
        if self.holds_runs:
            log.info("Waiting up to %g s for live runs.", self._context.config.drain_seconds)
        self._wait_for_runs(self._context.config.drain_seconds)
        self.cancel_live_runs()
        self._wait_for_runs(_CANCEL_SECONDS)

    def _wait_for_runs(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while self.holds_runs and time.monotonic() < deadline:
            time.sleep(0.02)

    def stop(self) -> None:
        self._stopped.set()
        self.courier.wake()
        for ticker in self._tickers():
            ticker.stop(timeout=2)
        self.workers.close()
        with suppress(QuerybeatError):
            self.presence.leave()
