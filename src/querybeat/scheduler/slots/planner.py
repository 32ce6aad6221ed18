"""Turns due slots into runs, and hands out each schedule's `concurrency` places."""

import logging
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta

from querybeat import limits
from querybeat.alerts import outbox
from querybeat.errors import Invalid
from querybeat.metastore import Transaction, planning, runs, spans
from querybeat.metastore.db.store import wake_on_commit
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.ledger import Span
from querybeat.model.run import NewRun, Priority, RunKind
from querybeat.model.schedule import Schedule
from querybeat.model.slot import Slot
from querybeat.scheduler.slots import catch_up, releasing, skips, upstream

log = logging.getLogger(__name__)

# Small enough that the first runs of a burst start while the rest are still being planned.
_BATCH = 500
_RETRY_BROKEN = timedelta(minutes=5)
_PROMPTLY = timedelta(seconds=10)  # A node that runs plans a woken schedule sooner than this.


@dataclass(slots=True)
class _Plan:
    runs: list[NewRun] = field(default_factory=list)
    skipped: list[tuple[int, Span]] = field(default_factory=list)
    advances: list[planning.Advance] = field(default_factory=list)
    upstreams: list[planning.Due] = field(default_factory=list)  # Those with news for dependants.
    some_wait: bool = False


def plan(tx: Transaction, namespace: str, now: datetime) -> bool:
    """Plan one batch of due schedules. True if some run may now be waiting for inputs."""
    made = _Plan()
    for due in planning.lock_due(tx, namespace, now, _BATCH):
        try:
            _plan_schedule(tx, due, made, now)
        except (Invalid, OverflowError) as error:
            mark_broken(tx, due.schedule, str(error), now)
    runs.add(tx, namespace, made.runs, now)
    spans.record(tx, made.skipped)
    planning.advance(tx, made.advances)
    releasing.tell_of_planning(tx, namespace, made.upstreams, now)
    return made.some_wait


def _plan_schedule(tx: Transaction, due: planning.Due, made: _Plan, now: datetime) -> None:
    """Places go to manual runs and reruns, then to slots, and last to backfill.

    A slot that waits for its inputs lends its place to other runs, but if `in_order` to no slot.
    """
    schedule = due.schedule
    room = schedule.definition.concurrency - due.places_in_use
    if due.has_unplaced and room > 0:
        room -= planning.place(tx, schedule.id, room, now, backfill=False)
    if schedule.broken and (dropped := upstream.dropped_ones(tx, schedule)):
        raise Invalid(upstream.about_dropped(dropped))
    progress = catch_up.walk(schedule, _room_for_slots(due, room) if schedule.enabled else 0, now)
    room -= len(progress.slots)
    if due.has_unplaced and room > 0:
        room -= planning.place(tx, schedule.id, room, now, backfill=True)

    behind = schedule.enabled and progress.due(now) is not None
    made.runs += _runs_for(due, progress, late=behind or len(progress.slots) > 1)
    made.skipped += [(schedule.id, span) for span in skips.mark_gaps(tx, schedule, progress, now)]
    made.some_wait |= due.has_unplaced or schedule.definition.has_inputs
    if due.has_dependants and (progress.slots or progress.skipped or due.has_unplaced):
        made.upstreams.append(due)
    if schedule.definition.has_inputs and (progress.slots or due.has_unplaced):
        wake_on_commit(tx)  # Only another node may have the cluster, and look at the inputs.
    made.advances.append(
        planning.Advance(
            schedule_id=schedule.id,
            next_slot=progress.next_slot,
            last_slot=progress.last_slot,
            due_at=progress.next_slot if schedule.enabled and not behind else None,
            blocked=behind or (due.has_unplaced and room <= 0),
            sequence=schedule.sequence + len(progress.slots),
            skips_left=progress.skips_left,
            behind_since=_behind_since(due, now) if behind else None,
        )
    )


def _room_for_slots(due: planning.Due, room: int) -> int:
    if due.schedule.definition.in_order:
        return room - due.places_lent
    return min(room, limits.WAITING_SLOTS - due.places_lent)


def _behind_since(due: planning.Due, now: datetime) -> datetime:
    """It counts anew after a time without a node, in which a place may have stood free."""
    if due.behind_since and now - due.woken_at < _PROMPTLY:
        return due.behind_since
    return now


def _waited_for_place(due: planning.Due, slot: Slot) -> timedelta:
    """Until the ending that freed one, which woke the schedule."""
    if due.behind_since is None:
        return timedelta(0)
    return max(due.woken_at - max(due.behind_since, slot.nominal_time), timedelta(0))


def _runs_for(due: planning.Due, progress: catch_up.Progress, *, late: bool) -> list[NewRun]:
    schedule = due.schedule
    return [
        NewRun(
            kind=RunKind.SLOT,
            owner=schedule.owner,
            cluster=schedule.definition.first_cluster(),
            slot=slot,
            priority=Priority.CATCH_UP if late else Priority.ON_TIME,
            waits=schedule.definition.has_inputs,
            placed=True,
            schedule_id=schedule.id,
            version=schedule.version,
            sequence=sequence,
            rerun_number=1,
            waited_for_place=_waited_for_place(due, slot),
        )
        for sequence, slot in enumerate(progress.slots, schedule.sequence + 1)
    ]


def mark_broken(tx: Transaction, schedule: Schedule, error: str, now: datetime) -> None:
    planning.mark_broken(tx, schedule.id, error, now + _RETRY_BROKEN)
    if not schedule.broken:
        log.error("Schedule %s is broken: %s", schedule.name, error)
        # In UTC, since its own zone may be what is broken.
        alert = replace(Alert.of_schedule(AlertKind.BROKEN, schedule, error), time_zone="UTC")
        outbox.post(tx, [alert], now)
