"""Looks at the inputs of waiting runs, on threads of its own, so that waiting holds no worker."""

import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from datetime import datetime, timedelta
from typing import cast

from querybeat import limits
from querybeat.errors import QuerybeatError, Unavailable
from querybeat.inputs.probes import Prober
from querybeat.inputs.resolve import awaited
from querybeat.metastore import Transaction, planning, runs, schedules, waiting
from querybeat.model import rendering
from querybeat.model.definition import Definition
from querybeat.model.inputs import InputReport
from querybeat.model.run import Ending, Run, RunKind, RunState
from querybeat.model.slot import Slot
from querybeat.scheduler.context import NodeContext
from querybeat.scheduler.runs import settler
from querybeat.scheduler.slots import upstream
from querybeat.timing.durations import format_duration

log = logging.getLogger(__name__)

_POLL_SECONDS = 5.0


class Watcher:
    def __init__(self, context: NodeContext, prober: Prober, *, wake: Callable[[], None]) -> None:
        self._context = context
        self._prober = prober
        self._wake = wake
        self._every = timedelta(seconds=context.config.probe_seconds)
        self._lock = threading.Lock()
        self._lanes: dict[Hashable, list[Run]] = defaultdict(list)
        self.busy: set[int] = set()

    def step(self) -> float:
        context = self._context
        clusters = list(context.engines)
        with self._lock:
            busy = list(self.busy)
        with context.store.read() as tx:
            next_probe = waiting.next_probe(tx, context.namespace, clusters, busy)
        now = context.store.now()
        if next_probe is None:
            return _POLL_SECONDS
        if next_probe > now:
            return min((next_probe - now).total_seconds(), _POLL_SECONDS)
        with context.store.write() as tx:
            due = waiting.lock_due(tx, context.namespace, clusters, busy, now)
            waiting.postpone(tx, [(run.id, self._next_look(run, now)) for run in due])
        for run in due:
            self._enqueue(run)
        return 0 if due else 0.05

    def _next_look(self, run: Run, now: datetime) -> datetime:
        """Less often the longer it has waited, and once more at the very end."""
        since = run.waiting_since or now
        pause = max(self._every, min((now - since) / 20, self._every * 12))
        gives_up_at = since + _definition(run).wait_timeout
        return min(now + pause, gives_up_at) if gives_up_at > now else now + pause

    def _enqueue(self, run: Run) -> None:
        """Runs that ask the same stores share a thread, so a slow store holds up only its own."""
        definition = _definition(run)
        stores = frozenset(
            file.path.partition("://")[2].partition("/")[0] for file in definition.wait_for_files
        )
        key = (stores, run.cluster if definition.wait_for_tables else None)
        with self._lock:
            self.busy.add(run.id)
            if key not in self._lanes:
                threading.Thread(
                    target=self._drain, args=(key,), name="prober", daemon=True
                ).start()
            self._lanes[key].append(run)

    def _drain(self, key: Hashable) -> None:
        while True:
            with self._lock:
                if not self._lanes[key]:
                    del self._lanes[key]
                    break
                run = self._lanes[key].pop(0)
            try:
                self._probe(run)
            except Exception as error:
                expected = isinstance(error, QuerybeatError)
                log.warning("Run %s will look again: %s", run.id, error, exc_info=not expected)
            with self._lock:
                self.busy.discard(run.id)
        self._wake()

    def look(self, definition: Definition, slot: Slot, owner: str) -> InputReport:
        """At all that a run of this slot would wait for, if it were made now."""
        context, window = self._context, definition.window_of(slot)
        with context.store.read() as tx:
            report, _ = upstream.look(tx, context.namespace, definition.after, window)
        return report + self._look_at_data(definition, slot, owner, 0, context.store.now())

    def _probe(self, run: Run) -> None:
        context, definition = self._context, _definition(run)
        report = data = self._look_at_data(definition, run.slot, run.owner, run.id, run.created_at)
        if run.after:
            with context.store.read() as tx:
                report, _ = upstream.look(tx, context.namespace, run.after, run.window)
            report += data
        now = context.store.now()
        if report.ready or report != run.inputs or _is_out_of_time(run, now):
            with context.store.write(wake=True) as tx:
                self._record(tx, run, data, now)

    def _look_at_data(
        self, definition: Definition, slot: Slot, owner: str, run_id: int, made_at: datetime
    ) -> InputReport:
        """Files and partitions. Their macros may read `run_id` and `made_at`."""
        if not (definition.wait_for_files or definition.wait_for_tables):
            return InputReport()
        try:
            identity = self._context.access.principal(owner).identity
            values = rendering.macro_values(definition, slot, run_id, made_at)
            items = awaited(definition, slot, values)
        except Unavailable:
            raise
        except QuerybeatError as error:
            return InputReport(errors=(str(error),))
        now = self._context.store.now()
        return self._prober.look(items, cluster=definition.cluster, identity=identity, now=now)

    def _record(self, tx: Transaction, probed: Run, data: InputReport, now: datetime) -> None:
        schedule = schedules.lock(tx, probed.schedule_id or 0)
        run = runs.get(tx, probed.id, self._context.namespace)
        if schedule is None or run is None or run.state is not RunState.WAITING:
            return
        # Looked at again under the lock, which an upstream success takes to revive expired runs.
        dropped = upstream.dropped_ones(tx, schedule) if schedule.broken else ()
        report, blocks = upstream.look(tx, schedule.namespace, run.after, run.window, dropped)
        report += data
        if report.ready:
            in_use = planning.places_in_use(tx, schedule.id, besides=run.id)
            keeps_place = run.placed and in_use < schedule.definition.concurrency
            waiting.release(tx, run, report, now, placed=keeps_place)
            if not keeps_place:
                planning.look_again(tx, [schedule.id], now)
            return

        upstream.alert_if_blocked(tx, run, blocks, now)
        waiting.report(tx, run, report, placed=run.placed and run.kind is RunKind.SLOT)
        if run.placed:  # Its place is lent or given up, so another run may start.
            planning.look_again(tx, [schedule.id], now)
        if _is_out_of_time(run, now):
            error = _expiry(report, _definition(run).wait_timeout)
            ending = Ending(run=run, state=RunState.EXPIRED, error=error)
            settler.settle(tx, self._context.config, [ending], now)


def _is_out_of_time(run: Run, now: datetime) -> bool:
    return now >= (run.waiting_since or now) + _definition(run).wait_timeout


def _definition(run: Run) -> Definition:
    """Only a schedule's run can wait."""
    return cast(Definition, run.job)


def _expiry(report: InputReport, patience: timedelta) -> str:
    text = f"Its inputs were not there after {format_duration(patience)}."
    for label, items in (("Could not check", report.errors), ("Missing", report.missing)):
        if items:
            more = f" and {len(items) - 3} more" if len(items) > 3 else ""
            text += f" {label}: {'; '.join(items[:3]).rstrip('.')}{more}."
    return text[: limits.ERROR_CHARS]
