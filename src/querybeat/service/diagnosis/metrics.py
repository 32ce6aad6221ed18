"""One reading of how a namespace and this node are doing."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime, timedelta

from querybeat.access import Right
from querybeat.metastore import outbox, overview, schedules
from querybeat.metastore.outbox import Backlog
from querybeat.metastore.overview import ScheduleCounts
from querybeat.model.filters import ScheduleFilter
from querybeat.model.run import RunState
from querybeat.model.schedule import ScheduleState
from querybeat.scheduler.runs.meter import Meter
from querybeat.service.audit import audited
from querybeat.service.caller import Caller
from querybeat.service.diagnosis.capacity import Capacity

_LATELY = timedelta(hours=1)


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    now: datetime
    unfinished: Counter[tuple[str, RunState]]  # By cluster and state.
    oldest_ready: dict[str, datetime]  # By cluster.
    troubled_lately: Counter[RunState]
    schedules: dict[ScheduleState, ScheduleCounts]
    failing: int  # Schedules.
    to_mend: int  # Schedules too.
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
            capacity=Capacity.read(tx, namespace, now),
            outbox=outbox.backlog(tx, now),
            meter=caller.node.scheduler.dispatcher.meter,
        )
