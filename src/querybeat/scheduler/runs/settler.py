"""Records how attempts ended, and all that follows from it, in the caller's transaction."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import datetime

from querybeat.alerts import outbox, results
from querybeat.config import Config
from querybeat.metastore import (
    Transaction,
    bookmarks,
    health,
    leases,
    output_budget,
    outputs,
    planning,
    runs,
    schedules,
    spans,
)
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.ledger import SlotState, Span
from querybeat.model.run import FAILURES, Ending, Run, RunKind, RunState
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.scheduler.runs import conditions, verdict
from querybeat.scheduler.slots import releasing

_OUTCOMES = {
    RunState.SUCCEEDED: (SlotState.SUCCEEDED, ""),
    RunState.FAILED: (SlotState.FAILED, "failed"),
    RunState.EXPIRED: (SlotState.FAILED, "expired"),
    RunState.CANCELLED: (SlotState.FAILED, "cancelled"),
    RunState.LOST: (SlotState.LOST, ""),
}
_ALERTS = {
    RunState.SUCCEEDED: AlertKind.SUCCEEDED,
    RunState.FAILED: AlertKind.FAILED,
    RunState.EXPIRED: AlertKind.FAILED,
    RunState.LOST: AlertKind.LOST,
}
# A failed rerun or backfill run does not count toward auto-disable or back-off.
_COUNTED = (RunKind.SLOT, RunKind.MANUAL)


def settle(
    tx: Transaction, config: Config, endings: Sequence[Ending], now: datetime
) -> list[Ending]:
    """Returns the endings that took effect, but for releases. They come in the order of time."""
    if not endings:
        return []
    locked = planning.lock_schedules(tx, _schedule_ids(ending.run for ending in endings))
    released = bookmarks.release(tx, [ending for ending in endings if ending.releases], now)
    applied = leases.end(tx, [ending for ending in endings if not ending.releases], now)
    final = [ending for ending in applied if ending.state is not RunState.QUEUED]
    requeued = [ending for ending in applied if ending.state is RunState.QUEUED and ending.began]

    outputs.add_attempts(tx, requeued, now)
    outputs.add_logs(tx, [(ending.run.id, ending.log) for ending in released + applied])
    bookmarks.drop_pages(tx, [ending.run.id for ending in applied if ending.run.bookmarked])
    _save_results(tx, applied)
    spans.record(tx, _slot_outcomes(final))
    outbox.post(tx, results.with_results(tx, final, _alerts(final)), now)
    outbox.post(tx, _warnings(final), now)
    conditions.note_endings(tx, final)
    output_budget.weigh(tx, [ending.run.id for ending in final])

    by_schedule: dict[int, list[Ending]] = defaultdict(list)
    for ending in final:
        if ending.run.schedule_id in locked:
            by_schedule[ending.run.schedule_id].append(ending)
    for schedule_id, own in by_schedule.items():
        schedule = locked[schedule_id]
        if schedule.failure_streak or any(e.state is not RunState.SUCCEEDED for e in own):
            _count_failures(tx, config, schedule_id, own, now)
        if schedule.has_dependants:
            releasing.release_dependants(tx, schedule_id, own, now)
    planning.look_again(tx, [key for key in by_schedule if locked[key].blocked], now)
    return applied


def cancel(tx: Transaction, config: Config, wanted: Sequence[Run], why: str, now: datetime) -> int:
    """End the runs that no node holds, and flag the rest for their nodes. Returns how many."""
    planning.lock_schedules(tx, _schedule_ids(wanted))
    flagged = runs.request_cancel(tx, [run.id for run in wanted], now)
    # One in doubt may have committed, so a worker must look for its marker first.
    idle = [run for run in reversed(flagged) if not run.is_live and not run.in_doubt]
    settle(tx, config, [verdict.cancelled_while_queued(run, why) for run in idle], now)
    return len(flagged)


def _save_results(tx: Transaction, applied: Iterable[Ending]) -> None:
    answers = []
    for ending in applied:
        run = ending.run
        if ending.result and not ending.result_is_stored:
            step = run.step if ending.state is RunState.SUCCEEDED else run.last_step_done
            answers.append((run.id, step, ending.result))
    outputs.add_results(tx, answers)


def _schedule_ids(of: Iterable[Run]) -> set[int]:
    return {run.schedule_id for run in of if run.schedule_id}


def _slot_outcomes(final: Iterable[Ending]) -> list[tuple[int, Span]]:
    outcomes = []
    for ending in final:
        run = ending.run
        # A rerun that was cancelled before it began says nothing new about its slot.
        withdrawn = ending.state is RunState.CANCELLED and not ending.attempts_made
        if run.schedule_id and run.is_of_slot and (run.kind is RunKind.SLOT or not withdrawn):
            span = Span(run.window_start, run.nominal_time, *_OUTCOMES[ending.state])
            outcomes.append((run.schedule_id, span))
    return outcomes


def _alerts(final: Iterable[Ending]) -> list[Alert]:
    return [
        Alert.of_run(_ALERTS[ending.state], ending.run, ending.error or _idle_because(ending.run))
        for ending in final
        if ending.state in _ALERTS
        and (ending.state is not RunState.SUCCEEDED or ending.run.job.notification.on_success)
    ]


def _idle_because(run: Run) -> str | None:
    return (
        f"There was nothing to do. {run.report.idle_because}"
        if run.unchanged and run.report
        else None
    )


def _warnings(final: Iterable[Ending]) -> list[Alert]:
    """A backfill would send one for each of its slots."""
    succeeded = (ending.run for ending in final if ending.state is RunState.SUCCEEDED)
    return [
        Alert.of_run(AlertKind.WARNED, run, run.report.warnings)
        for run in succeeded
        if run.report and run.report.warnings and run.kind is not RunKind.BACKFILL
    ]


def _count_failures(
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
