"""Alerts for slots that have not succeeded in time, whether or not they ever started."""

from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice

from querybeat.alerts import outbox
from querybeat.errors import Invalid
from querybeat.metastore import Transaction, planning, spans
from querybeat.model import advice, ledger
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.schedule import Schedule
from querybeat.scheduler.slots import skips
from querybeat.timing.durations import MICROSECOND, format_duration

_COUNTED_AT_MOST = 1000
_RETRY_BROKEN = timedelta(minutes=5)


def check(tx: Transaction, namespace: str, now: datetime) -> None:
    for schedule in planning.lock_past_deadline(tx, namespace, now):
        try:
            checked = _check_schedule(tx, schedule, now)
        except Invalid:
            # The planner reports it as broken. It may mend without an edit, so look again later.
            deadline = schedule.definition.deadline or timedelta(0)
            checked = replace(schedule, deadline_slot=now + _RETRY_BROKEN - deadline)
        planning.move_deadline(tx, checked)


def _check_schedule(tx: Transaction, schedule: Schedule, now: datetime) -> Schedule:
    """One alert covers all the slots that fell late since the last look, as after an outage."""
    timetable = schedule.definition.timetable
    deadline, first = schedule.definition.deadline, schedule.deadline_slot
    if deadline is None or first is None:
        return schedule
    # A slot whose deadline passed before the schedule was made could never have met it.
    after, last = max(first - MICROSECOND, schedule.created_at - deadline), now - deadline
    recorded = skips.as_done(spans.between(tx, schedule.id, after, last), skips.ON_REQUEST)
    late = list(islice(ledger.not_succeeded(recorded, timetable, after, last), _COUNTED_AT_MOST))
    if late and schedule.enabled:
        detail = f"It had not succeeded {format_duration(deadline)} after its nominal time."
        if len(late) > 1:
            more = " or more" if len(late) == _COUNTED_AT_MOST else ""
            detail += f" Later slots that are late too: {len(late) - 1}{more}."
        detail += f"\nTo see what holds it up: {advice.on('why', schedule)}"
        alert = Alert.of_schedule(AlertKind.LATE, schedule, detail)
        outbox.post(tx, [replace(alert, nominal_time=late[0])], now)
    return replace(schedule, deadline_slot=timetable.next_after(last))
