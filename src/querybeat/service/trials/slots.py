"""Which slot a trial is of, and the run that stands for it. Pure."""

import re
import uuid
from datetime import datetime, timedelta

from querybeat.errors import Invalid
from querybeat.model.definition import Definition
from querybeat.model.run import Priority, Run, RunKind, RunState
from querybeat.model.schedule import Schedule
from querybeat.scheduler.slots import position
from querybeat.timing.zones import format_local, parse_as_written, resolve_instant

_DATE_ALONE = re.compile(r"\s*[\d-]+\s*")


def chosen(definition: Definition, asked: str | None, now: datetime) -> tuple[datetime, list[str]]:
    """A slot's nominal time, and notices about the choice."""
    timetable, zone = definition.timetable, definition.time_zone
    if asked is None:
        if time := timetable.latest(now) or timetable.next_after(now):
            return time, []
        raise Invalid("It never fires, so it has no slot to try. Check its trigger and its end.")

    written = parse_as_written(asked, field="slot")
    instant, every = resolve_instant(written, zone), timetable.unbounded()
    time, notices = every.latest(instant), list[str]()
    following = every.first_from(instant)
    if _DATE_ALONE.fullmatch(asked) and following:
        is_that_day = following < resolve_instant(written + timedelta(days=1), zone)
        time = following if is_that_day else time
    if time is None:
        raise Invalid(f"It has no slot at or before {asked}.", field="slot")
    if time < instant:
        notices.append(
            f"It has no slot at {format_local(instant, zone)}, so this is the last one before."
        )
    if timetable.latest(time) != time:
        notices.append("This slot is before its start or after its end. Only a backfill runs it.")
    return time, notices


def run_for(schedule: Schedule, nominal_time: datetime, now: datetime) -> Run:
    """Its id is 0. Its uuid is new, so that no real run's marker is taken for its own."""
    slot = position.slot_at(schedule.definition, nominal_time)
    return Run(
        id=0,
        kind=RunKind.SLOT,
        state=RunState.RUNNING,
        owner=schedule.owner,
        cluster=schedule.definition.cluster_of(0),
        job=schedule.definition,
        schedule_id=schedule.id or None,
        schedule_name=schedule.name,
        schedule_uuid=schedule.uuid,
        version=schedule.version,
        uuid=str(uuid.uuid4()),
        nominal_time=slot.nominal_time,
        window_start=slot.window_start,
        window_end=slot.window_end,
        sequence=None,
        rerun_number=None,
        rerun_of=None,
        backfill_id=None,
        priority=Priority.REQUESTED,
        placed=False,
        claims=1,
        attempt=1,
        attempt_open=False,
        worked_ms=0,
        retries_used=0,
        step=0,
        covered=False,
        in_doubt=False,
        partly_committed=False,
        unsent=False,
        bookmarked=False,
        takeovers=0,
        restored=False,
        cancel_requested=False,
        node=None,
        lock_wait=None,
        query_id=None,
        error=None,
        rendered=None,
        inputs=None,
        rows_written=None,
        unchanged=False,
        report=None,
        created_at=now,
        waiting_since=None,
        queued_at=None,
        ready_at=None,
        started_at=now,
        attempt_started_at=now,
        reported_at=None,
        finished_at=None,
        marked_done=None,
        renamed_after=None,
        waited_for_inputs=None,
        waited_for_place=None,
        waited_for_cluster=None,
        wait_began_at=None,
    )
