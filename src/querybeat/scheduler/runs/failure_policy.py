"""Counts a schedule's failures in a row, and backs off or disables it as its options say."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from querybeat.alerts import outbox
from querybeat.config import Config
from querybeat.metastore import Transaction, health, planning, schedules
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.run import FAILURES, Ending, Run, RunKind, RunState
from querybeat.model.schedule import Schedule, ScheduleState

# A failed rerun or backfill run does not count toward auto-disable or back-off.
_COUNTED = (RunKind.SLOT, RunKind.MANUAL)


def apply(
    tx: Transaction, config: Config, schedule_id: int, endings: Sequence[Ending], now: datetime
) -> None:
    """`endings` are in finishing order, which is what counts; ids may be in any order."""
    before = schedule = schedules.get(tx, schedule_id)
    if schedule is None or schedule.state is ScheduleState.DROPPED:
        return
    for ending in endings:
        if ending.state is RunState.SUCCEEDED and _ends_the_streak(tx, ending.run, schedule):
            schedule = replace(schedule, failure_streak=0, skips_left=0)
        elif ending.state in FAILURES and ending.run.kind in _COUNTED:
            schedule = _after_failure(tx, config, schedule, ending, now)
    if schedule != before:
        planning.save_failures(tx, schedule)


def _ends_the_streak(tx: Transaction, run: Run, schedule: Schedule) -> bool:
    """A backfill's success does so only once the schedule has stopped failing."""
    return run.kind is not RunKind.BACKFILL or not health.failing(tx, [schedule.id])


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
