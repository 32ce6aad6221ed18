"""One reading of how a namespace and this node are doing."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from querybeat.access import Right
from querybeat.metastore import Transaction, outbox, overview, schedules, successes
from querybeat.metastore.outbox import Backlog
from querybeat.metastore.overview import ScheduleCounts
from querybeat.model.filters import ScheduleFilter
from querybeat.model.run import RunState
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.scheduler.runs.meter import Meter
from querybeat.service import lookup
from querybeat.service.audit import audited
from querybeat.service.caller import Caller
from querybeat.service.diagnosis import health
from querybeat.service.diagnosis.capacity import Capacity
from querybeat.service.diagnosis.health import Health

_LATELY = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class ScheduleReading:
    schedule: Schedule
    health: Health
    last_success: datetime | None


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    now: datetime
    unfinished: Counter[tuple[str, RunState]]  # By cluster and state.
    oldest_ready: dict[str, datetime]  # By cluster.
    troubled_lately: Counter[RunState]
    schedules: dict[ScheduleState, ScheduleCounts]
    failing: int  # Schedules.
    to_mend: int  # Schedules too.
    each_schedule: Sequence[ScheduleReading]
    capacity: Capacity
    outbox: Backlog
    meter: Meter  # This node's alone.


@audited("metrics.read")
def read(caller: Caller) -> Reading:
    caller.principal.require(Right.READ_METRICS)
    namespace, now = caller.namespace, caller.now()
    with caller.store.read() as tx:
        return Reading(
            now=now,
            unfinished=overview.unfinished_counts(tx, namespace),
            oldest_ready=overview.oldest_ready(tx, namespace, now),
            troubled_lately=overview.troubled_counts(tx, namespace, now - _LATELY),
            schedules=overview.schedule_counts(tx, namespace),
            failing=schedules.count(tx, ScheduleFilter(namespace=namespace, failing=True)),
            to_mend=schedules.count(tx, ScheduleFilter(namespace=namespace, to_mend=True)),
            each_schedule=_each_schedule(tx, caller),
            capacity=Capacity.read(tx, namespace, now),
            outbox=outbox.backlog(tx, now),
            meter=caller.node.scheduler.dispatcher.meter,
        )


def _each_schedule(tx: Transaction, caller: Caller) -> list[ScheduleReading]:
    """Of those that the caller may read. Where not all fit, the unwell come first."""
    most = caller.node.config.max_schedules_in_metrics
    if not most:
        return []
    every = ScheduleFilter(namespace=caller.namespace, hidden=lookup.hidden_schedules(tx, caller))
    by_id: dict[int, Schedule] = {}
    for wanted in (replace(every, failing=True), replace(every, to_mend=True), every):
        if len(by_id) < most:
            by_id |= {each.id: each for each in schedules.matching(tx, wanted, limit=most)}
    chosen = list(by_id.values())[:most]
    healths = health.read(tx, chosen)
    last_successes = successes.latest(tx, list(healths))
    return [ScheduleReading(each, healths[each.id], last_successes.get(each.id)) for each in chosen]
