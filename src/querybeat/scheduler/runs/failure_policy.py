"""Counts a schedule's failures in a row, and backs off or disables it as its options say."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from querybeat.alerts import outbox
from querybeat.config import Config
from querybeat.metastore import Transaction, planning, schedules
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.run import FAILURES, Ending, Run, RunKind, RunState
from querybeat.model.schedule import Schedule, ScheduleState

# Mending the past must not stop the present.
_COUNTED = (RunKind.SLOT, RunKind.MANUAL)


def apply(
    tx: Transaction, config: Config, schedule_id: int, endings: Sequence[Ending], now: datetime
) -> None:
    """`endings` are in finishing order, which is what counts; ids may be in any order."""
    before = schedule = schedules.get(tx, schedule_id)
    if schedule is None or schedule.state is ScheduleState.DROPPED:
        return
    for ending in endings:
        if ending.state is RunState.SUCCEEDED and not _is_of_the_past(ending.run, schedule):
            schedule = replace(schedule, failure_streak=0, skips_left=0)
        elif ending.state in FAILURES and ending.run.kind in _COUNTED:
            schedule = _after_failure(tx, config, schedule, ending, now)
    if schedule != before:
        planning.save_failures(tx, schedule)


def _is_of_the_past(run: Run, schedule: Schedule) -> bool:
    """A backfill shows that the schedule works again only when it reaches the newest slot."""
    return run.kind is RunKind.BACKFILL and run.nominal_time != schedule.last_slot


def _after_failure(
    tx: Transaction, config: Config, schedule: Schedule, ending: Ending, now: datetime
) -> Schedule:
    streak = schedule.failure_streak + 1
    limit = _option(schedule.definition.disable_after_failures, config.disable_after_failures)
    if not (limit and streak >= limit and schedule.enabled):
        most = _option(schedule.definition.skip_after_failures, config.skip_after_failures)
        return replace(schedule, failure_streak=streak, skips_left=max(min(most, streak) - 1, 0))

    count = "a failure" if streak == 1 else f"{streak} failures in a row"
    reason = f"Disabled after {count}. The last: {ending.error}"
    planning.add_auto_disable(tx, schedule.id, reason, now)
    outbox.post(tx, [Alert.of_run(AlertKind.AUTO_DISABLED, ending.run, reason)], now)
    return replace(
        schedule,
        state=ScheduleState.AUTO_DISABLED,
        state_reason=reason,
        failure_streak=streak,
        skips_left=0,
    )


def _option(own: int | None, configured: int) -> int:
    return configured if own is None else own
