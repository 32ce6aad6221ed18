"""Resuming without running what was missed, and resuming all that a restore paused."""

from dataclasses import dataclass, replace
from datetime import datetime

from querybeat.access import Right
from querybeat.errors import Denied, Invalid
from querybeat.metastore import Transaction, spans
from querybeat.metastore import schedules as schedule_rows
from querybeat.model.filters import ScheduleFilter
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.scheduler.slots.catch_up import Progress
from querybeat.service import lookup
from querybeat.service.audit import audited, record
from querybeat.service.caller import Caller
from querybeat.service.lookup import Reference
from querybeat.service.schedules import schedules
from querybeat.service.schedules.proposals import owner_principal
from querybeat.service.schedules.schedules import Saved

RESTORED = "A restore from a backup paused it."


@dataclass(frozen=True, slots=True)
class Resumed:
    resumed: list[Saved]
    left_paused: list[str]  # Why, for each.


def skip(tx: Transaction, schedule: Schedule, now: datetime) -> Schedule:
    """Put every slot that is due on record as skipped. `schedule` is locked."""
    progress = Progress.of(schedule)
    newest = progress.timetable.latest(now)
    if newest is None or progress.due(now) is None:
        return schedule
    progress.skip_through(newest, "missed, and skipped on request")
    spans.record(tx, [(schedule.id, span) for span in progress.skipped])
    schedule = replace(schedule, next_slot=progress.next_slot, last_slot=progress.last_slot)
    schedule_rows.save(tx, schedule)
    return schedule


@audited("schedule.resume")
def resume(caller: Caller, reference: Reference, *, skip_missed: bool) -> Saved:
    if skip_missed:
        with caller.store.read() as tx:
            owner = lookup.schedule(tx, caller, reference, Right.ALTER).owner
        owner_principal(caller, owner)  # Nothing is skipped for a resume that would be refused.
        with caller.store.write() as tx:
            before = lookup.locked_schedule(tx, caller, reference, Right.ALTER)
            if not before.enabled and skip(tx, before, caller.now()) != before:
                record(tx, caller, "schedule.skip", before.name)
    return schedules.resume(caller, reference)


@audited("schedule.resume")
def resume_restored(caller: Caller, *, skip_missed: bool) -> Resumed:
    """Those that were paused before the backup stay so, as do those that the caller may not."""
    wanted = ScheduleFilter(namespace=caller.namespace, states=[ScheduleState.PAUSED])
    outcome = Resumed([], [])
    for schedule in schedules.search(caller, wanted, limit=None):
        if schedule.state_reason != RESTORED:
            continue
        try:
            outcome.resumed.append(resume(caller, schedule.id, skip_missed=skip_missed))
        except (Denied, Invalid) as error:
            outcome.left_paused.append(f"{schedule.name}: {error}")
    return outcome
