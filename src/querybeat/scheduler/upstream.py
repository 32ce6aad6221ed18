"""`AFTER`: which upstream slots a run awaits, and what an upstream success sets free."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import islice

from querybeat.errors import Invalid
from querybeat.metastore import Transaction, planning, runs, schedules, spans, waiting
from querybeat.model import ledger
from querybeat.model.inputs import InputReport
from querybeat.model.run import Ending, Priority, RunState
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Slot
from querybeat.scheduler.reruns import rerun_of
from querybeat.timing.timetable import Timetable, timetable_for
from querybeat.timing.zones import format_utc

_NAMED_AT_MOST = 50
_JUST = timedelta(microseconds=1)


def awaited_stretch(upstream: Schedule, slot: Slot) -> tuple[datetime, datetime] | None:
    """The upstream's slots in (after, last] are awaited. None when it had not started yet."""
    last = _since_its_start(upstream).latest(slot.nominal_time)
    if last is None:
        return None
    return min(slot.window_start, last - _JUST), last


def _since_its_start(upstream: Schedule) -> Timetable:
    definition = upstream.definition
    start = definition.start or upstream.created_at
    if definition.end and definition.end < start:
        start = definition.end
    return timetable_for(definition.trigger, definition.time_zone, start, definition.end)


def look(tx: Transaction, namespace: str, names: Sequence[str], slot: Slot) -> InputReport:
    report = InputReport()
    for name in names:
        upstream = schedules.named(tx, namespace, name)
        try:
            if upstream is None:
                raise Invalid("it no longer exists.")
            report += _look_at(tx, upstream, slot)
        except Invalid as error:
            report += InputReport(errors=(f"schedule {name}: {error}",))
    return report


def _look_at(tx: Transaction, upstream: Schedule, slot: Slot) -> InputReport:
    stretch = awaited_stretch(upstream, slot)
    if stretch is None:
        return InputReport()
    after, last = stretch
    timetable = _since_its_start(upstream)
    # Read first: a run that ends between the two reads is then in the ledger.
    pending = runs.unfinished_slots(tx, upstream.id, after + _JUST, last)
    recorded = spans.between(tx, upstream.id, after, last)
    unmet = islice(ledger.not_succeeded(recorded, timetable, after, last), _NAMED_AT_MOST)

    missing = []
    for nominal in sorted({*unmet, *pending})[:_NAMED_AT_MOST]:
        span = ledger.span_holding(recorded, nominal)
        why = "not finished" if nominal in pending else span.words if span else "not run yet"
        missing.append(f"schedule {upstream.name}, slot {format_utc(nominal)} ({why})")
    if missing:
        return InputReport(missing=tuple(missing))
    count = timetable.count(after, last)
    slots = "slot" if count == 1 else f"{count} slots through"
    return InputReport(found=(f"schedule {upstream.name}, {slots} {format_utc(last)}",))


def release_dependants(
    tx: Transaction, upstream_id: int, endings: Sequence[Ending], now: datetime
) -> None:
    succeeded = [e.run for e in endings if e.state is RunState.SUCCEEDED and e.run.is_of_slot]
    upstream = schedules.get(tx, upstream_id)
    if not succeeded or upstream is None:
        return
    times = [run.nominal_time for run in succeeded]
    for dependant in schedules.dependants(tx, upstream_id):
        planning.lock_standings(tx, [dependant.id])
        waiting.probe_now(tx, dependant.id, min(times), now)
        if dependant.enabled and not upstream.broken:
            _revive(tx, upstream, dependant, times, now)


def _revive(
    tx: Transaction, upstream: Schedule, dependant: Schedule, times: list[datetime], now: datetime
) -> None:
    """Rerun each slot that gave up waiting for one of these upstream slots."""
    revived = []
    for run in runs.expired_since(tx, dependant.id, min(times)):
        after, last = awaited_stretch(upstream, run.slot) or (now, now)
        if any(after < time <= last for time in times):
            revived.append(rerun_of(run, dependant, Priority.CATCH_UP))
    if revived:
        runs.add(tx, dependant.namespace, revived, now)
        planning.look_again(tx, [dependant.id], now)
