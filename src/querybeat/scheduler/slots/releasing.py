"""`AFTER`: how a change upstream wakes the dependants, and revives slots that gave up."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime

from querybeat.errors import Invalid
from querybeat.metastore import Transaction, planning, runs, schedules, slot_runs, spans, waiting
from querybeat.model import ledger
from querybeat.model.ledger import Span
from querybeat.model.run import Ending, NewRun, Priority, Run, RunKind, RunState
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Slot
from querybeat.scheduler.runs.reruns import rerun_of
from querybeat.scheduler.slots import skips
from querybeat.scheduler.slots.upstream import stretch_of, unmet

_EVER = datetime.min.replace(tzinfo=UTC)


def release_dependants(
    tx: Transaction, upstream_id: int, endings: Sequence[Ending], now: datetime
) -> None:
    """Any ending may be the last that a dependant waits for, as when a rerun is withdrawn."""
    upstream = schedules.get(tx, upstream_id)
    of_slots = [ending for ending in endings if ending.run.is_of_slot]
    if not of_slots or upstream is None:
        return
    reaches = [(ending, _reach(tx, upstream, ending.run.slot)) for ending in of_slots]
    succeeded = [reach for ending, reach in reaches if ending.state is RunState.SUCCEEDED]
    _release(tx, upstream, min(reach.window_start for _, reach in reaches), succeeded, now)


def release_after_marking(
    tx: Transaction, upstream: Schedule, done: Sequence[Span], now: datetime
) -> None:
    """Slots that are marked done set free what their success would have."""
    reaches = [_reach(tx, upstream, Slot(span.last, span.after, span.last)) for span in done]
    _release(tx, upstream, min(reach.window_start for reach in reaches), reaches, now)


def _release(
    tx: Transaction, upstream: Schedule, since: datetime, succeeded: Sequence[Slot], now: datetime
) -> None:
    with suppress(Invalid):  # An aligned slot is also awaited by slots that are due before it.
        since = upstream.definition.timetable.window_edge(since)
    dependant_ids = wake_dependants(tx, [upstream.id], now, since=since)
    if not (succeeded and dependant_ids):
        return
    # A zone that no longer loads must not undo the transaction that records all endings.
    with suppress(Invalid):
        first = min(upstream.definition.window_of(each).start for each in succeeded)
        ids = waiting.schedules_with_expired(tx, dependant_ids, first)
        for dependant in schedules.several(tx, ids) if ids else ():
            if dependant.enabled:
                with suppress(Invalid):
                    _revive(tx, upstream, dependant, succeeded, first, now)


def wake_dependants(
    tx: Transaction, upstream_ids: Collection[int], now: datetime, *, since: datetime = _EVER
) -> list[int]:
    """Have their waiting runs look again at once, on any node. Returns the schedules, locked."""
    dependant_ids = waiting.dependant_ids(tx, upstream_ids) if upstream_ids else []
    if dependant_ids:
        planning.lock_schedules(tx, dependant_ids)
        waiting.probe_now(tx, dependant_ids, since, now)
    return dependant_ids


def tell_of_planning(
    tx: Transaction, namespace: str, planned: Sequence[planning.Due], now: datetime
) -> None:
    """These upstreams have new runs or skipped slots, which their dependants' reports must show."""
    if planned:
        since = min(map(_planned_since, planned))
        waiting.refresh_dependants(tx, namespace, [due.schedule.id for due in planned], since, now)


def _planned_since(due: planning.Due) -> datetime:
    """A run that lacks a place may be of any slot."""
    if due.schedule.last_slot and not due.has_unplaced:
        with suppress(Invalid):
            return due.schedule.definition.timetable.window_edge(due.schedule.last_slot)
    return _EVER


def _reach(tx: Transaction, upstream: Schedule, slot: Slot) -> Slot:
    """The slot, widened over the skipped ones just before it, which its success may cover."""
    start = slot.window_start
    before = ledger.span_holding(spans.between(tx, upstream.id, start, start), start)
    if before and before.reason in skips.BY_POLICY:
        return replace(slot, window_start=before.after)
    return slot


def _revive(
    tx: Transaction,
    upstream: Schedule,
    dependant: Schedule,
    succeeded: Sequence[Slot],
    since: datetime,
    now: datetime,
) -> None:
    """Rerun each slot that gave up waiting, once this upstream no longer holds it back."""
    revived = []
    for run in slot_runs.expired_since(tx, dependant.id, since):
        after, last = stretch_of(tx, upstream, run.window) or (now, now)
        waited = any(each.window_start < last and each.nominal_time > after for each in succeeded)
        if waited and not unmet(tx, upstream, run.window):
            revived.append(_revival(run, dependant))
    if revived:
        runs.add(tx, dependant.namespace, revived, now)
        planning.look_again(tx, [dependant.id], now)


def _revival(expired: Run, dependant: Schedule) -> NewRun:
    """What was backfill stays behind on-time work."""
    if expired.kind is RunKind.BACKFILL:
        return replace(rerun_of(expired, dependant, Priority.BACKFILL), kind=RunKind.BACKFILL)
    return rerun_of(expired, dependant, Priority.CATCH_UP)
