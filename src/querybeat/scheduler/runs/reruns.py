"""Runs of slots that are past."""

from dataclasses import replace

from querybeat.model.backfill import PastSlot
from querybeat.model.run import NewRun, Priority, Run, RunKind
from querybeat.model.schedule import Schedule


def rerun_of(latest: Run, schedule: Schedule, priority: Priority = Priority.ON_TIME) -> NewRun:
    """The same slot and window, with today's definition. `latest` is the slot's newest run."""
    return NewRun(
        kind=RunKind.RERUN,
        owner=schedule.owner,
        cluster=schedule.definition.cluster,
        slot=latest.slot,
        priority=priority,
        waits=schedule.definition.has_inputs,
        schedule_id=schedule.id,
        version=schedule.version,
        sequence=latest.sequence,
        rerun_number=(latest.rerun_number or 0) + 1,
        rerun_of=latest.id,
    )


def backfill_of(past: PastSlot, schedule: Schedule, backfill_id: int, first_number: int) -> NewRun:
    """`first_number` is the rerun number for a slot that has no run left."""
    if past.latest:
        again = rerun_of(past.latest, schedule, Priority.BACKFILL)
        return replace(again, kind=RunKind.BACKFILL, backfill_id=backfill_id)
    return NewRun(
        kind=RunKind.BACKFILL,
        owner=schedule.owner,
        cluster=schedule.definition.cluster,
        slot=past.slot,
        priority=Priority.BACKFILL,
        waits=schedule.definition.has_inputs,
        schedule_id=schedule.id,
        version=schedule.version,
        rerun_number=first_number,
        backfill_id=backfill_id,
    )
