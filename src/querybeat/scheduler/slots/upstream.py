"""`AFTER`: which upstream slots a run awaits, and what an upstream success sets free."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import islice

from querybeat.errors import Invalid
from querybeat.metastore import Transaction, planning, runs, schedules, spans, waiting
from querybeat.model import ledger
from querybeat.model.backfill import SlotState
from querybeat.model.inputs import InputReport
from querybeat.model.ledger import Outcome, Span
from querybeat.model.run import Ending, NewRun, Priority, Run, RunKind, RunState
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Slot
from querybeat.scheduler.runs.reruns import rerun_of
from querybeat.timing.zones import format_utc

_NAMED_AT_MOST = 50
_JUST = timedelta(microseconds=1)


@dataclass(frozen=True, slots=True)
class Unmet:
    """An upstream slot that has not succeeded."""

    nominal_time: datetime
    state: SlotState
    words: str


def awaited_stretch(upstream: Schedule, slot: Slot) -> tuple[datetime, datetime] | None:
    """The upstream's slots in (after, last] are awaited: those in the window, else the latest."""
    end = upstream.definition.end or slot.nominal_time
    last = upstream.definition.timetable.unbounded().latest(min(slot.nominal_time, end))
    if last is None:
        return None
    return min(slot.window_start, last - _JUST), last


def awaiting(upstream: Schedule, dependant: Schedule, slot: Slot) -> tuple[datetime, datetime]:
    """The other way round: the dependant's slots in (after, last] await this upstream slot."""
    time = slot.nominal_time
    holds_it = dependant.definition.timetable.unbounded().first_from(time) or time
    superseded = upstream.definition.timetable.unbounded().next_after(time) or time
    return time - _JUST, max(holds_it, superseded - _JUST)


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
    missing = [
        f"schedule {upstream.name}, slot {format_utc(each.nominal_time)} ({each.words})"
        for each in unmet(tx, upstream, slot)
    ]
    stretch = awaited_stretch(upstream, slot)
    if missing or stretch is None:
        return InputReport(missing=tuple(missing))
    after, last = stretch
    count = upstream.definition.timetable.count(max(after, _not_due_through(upstream)), last)
    slots = "slot" if count == 1 else f"{count} slots through"
    found = f"schedule {upstream.name}, {slots} {format_utc(last)}"
    return InputReport(found=(found,) if count else ())


def unmet(tx: Transaction, upstream: Schedule, slot: Slot) -> list[Unmet]:
    """The oldest of the upstream's slots that hold this slot back."""
    stretch = awaited_stretch(upstream, slot)
    if stretch is None:
        return []
    after, last = stretch
    # Read first: a run that ends between the two reads is then in the ledger.
    pending = runs.unfinished_slots(tx, upstream.id, after + _JUST, slot.nominal_time)
    recorded = spans.between(tx, upstream.id, after, last)
    unsuccessful = islice(_not_succeeded(upstream, recorded, after, last), _NAMED_AT_MOST)

    found = []
    for nominal in sorted({*unsuccessful, *pending})[:_NAMED_AT_MOST]:
        span = ledger.span_holding(recorded, nominal)
        if nominal in pending:
            found.append(Unmet(nominal, SlotState.UNDER_WAY, "not finished"))
        else:
            found.append(Unmet(nominal, SlotState.of(span), span.words if span else "not run yet"))
    return found


def _not_succeeded(
    upstream: Schedule, recorded: Sequence[Span], after: datetime, last: datetime
) -> Iterator[datetime]:
    """A slot from before the upstream's start counts only once a backfill has tried it."""
    timetable = upstream.definition.timetable.unbounded()
    start = _not_due_through(upstream)
    for span in recorded:
        if span.outcome in (Outcome.FAILED, Outcome.LOST):
            yield from timetable.between(max(span.after, after), min(span.last, start, last))
    yield from ledger.not_succeeded(recorded, timetable, max(after, start), last)


def _not_due_through(upstream: Schedule) -> datetime:
    """A start is a slot's own time, but a cron without one first fires after its creation."""
    start = upstream.definition.start
    return start - _JUST if start else upstream.created_at


def release_dependants(
    tx: Transaction, upstream_id: int, endings: Sequence[Ending], now: datetime
) -> None:
    """Any ending may be the last that a dependant waits for, as when a rerun is withdrawn."""
    ended = [ending.run for ending in endings if ending.run.is_of_slot]
    succeeded = [e.run for e in endings if e.state is RunState.SUCCEEDED and e.run.is_of_slot]
    upstream = schedules.get(tx, upstream_id)
    if not ended or upstream is None:
        return
    for dependant in schedules.dependants(tx, upstream_id):
        planning.lock_schedules(tx, [dependant.id])
        waiting.probe_now(tx, dependant.id, min(run.window_start for run in ended), now)
        if succeeded and dependant.enabled:
            # A zone that no longer loads must not undo the transaction that records all endings.
            with suppress(Invalid):
                _revive(tx, upstream, dependant, succeeded, now)


def _revive(
    tx: Transaction,
    upstream: Schedule,
    dependant: Schedule,
    succeeded: Sequence[Run],
    now: datetime,
) -> None:
    """Rerun each slot that gave up waiting, once this upstream no longer holds it back."""
    revived = []
    for run in runs.expired_since(tx, dependant.id, min(each.window_start for each in succeeded)):
        after, last = awaited_stretch(upstream, run.slot) or (now, now)
        awaited = any(each.window_start < last and each.nominal_time > after for each in succeeded)
        if awaited and not unmet(tx, upstream, run.slot):
            revived.append(_revival(run, dependant))
    if revived:
        runs.add(tx, dependant.namespace, revived, now)
        planning.look_again(tx, [dependant.id], now)


def _revival(expired: Run, dependant: Schedule) -> NewRun:
    """What was backfill stays behind on-time work."""
    if expired.kind is RunKind.BACKFILL:
        return replace(rerun_of(expired, dependant, Priority.BACKFILL), kind=RunKind.BACKFILL)
    return rerun_of(expired, dependant, Priority.CATCH_UP)
