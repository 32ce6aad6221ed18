"""Decides what is told of results: `attach` and `notify_on = 'rows'`. Schedules are locked."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime

from sqlalchemy import Connection

from querybeat.errors import Invalid
from querybeat.metastore import outputs, row_states, schedules
from querybeat.metastore.row_states import RowState
from querybeat.model.alert import Alert, AlertKind, ResultSummary
from querybeat.model.channel import name_key
from querybeat.model.definition import Definition, Notification
from querybeat.model.result import Result
from querybeat.model.run import Ending, Run, RunKind, RunState
from querybeat.model.schedule import ScheduleState

_RERUN = "This is a rerun."
_WITHDRAWN = "Its schedule changed meanwhile, so its result was withheld from some or all channels."
_NO_TABLE = "It gave no table, so notify_on = 'rows' learnt nothing from it."


def with_results(tx: Connection, final: Sequence[Ending], outcomes: Sequence[Alert]) -> list[Alert]:
    """All the alerts of these endings. A channel hears of a run once: a result, or its success."""
    alerts = list(outcomes)
    for ending in final:
        run = ending.run
        if not run.job.notification.shares_results:
            continue
        if run.kind is RunKind.BACKFILL:
            alerts = [alert for alert in alerts if alert.run_id != run.id]
        elif ending.state is RunState.SUCCEEDED and not run.unchanged:
            news = _news(tx, run, ending.result or Result())
            told = {channel for alert in news for channel in alert.notification.channels}
            alerts = [*_without_success(alerts, run, told), *news]
    return alerts


def _news(tx: Connection, run: Run, result: Result) -> list[Alert]:
    wanted = _still_wanted(tx, run)
    kinds = dict.fromkeys(wanted.channels, AlertKind.REPORT) if wanted.reports_each_run else {}
    if wanted.on_rows and result.columns:
        kinds |= _changes(tx, run, result, wanted.channels)
    elif wanted.on_rows:
        outputs.add_logs(tx, [(run.id, f"{_NO_TABLE}\n")])

    alerts = []
    for channel, kind in kinds.items():
        has_file = wanted.reports_each_run or kind is AlertKind.ROWS
        summary = ResultSummary(
            rows=len(result.rows) if result.columns else None,
            cut=result.truncated,
            attach=wanted.attach if has_file else None,
        )
        alert = Alert.of_run(kind, run, _RERUN if run.rerun_of else None)
        to_one = Notification(channels=(channel,))
        alerts.append(replace(alert, notification=to_one, summary=summary))
    return alerts


def _still_wanted(tx: Connection, run: Run) -> Notification:
    """A run keeps the version that it was queued with, but what was withdrawn since is not sent.

    Once a schedule stops naming a channel, nothing guards where that name leads.
    """
    schedule = schedules.get(tx, run.schedule_id or 0)
    asked = run.job.notification
    wanted = Notification()
    if schedule and schedule.owner == run.owner and schedule.state is not ScheduleState.DROPPED:
        wanted = asked.within(schedule.definition.notification)
    if asked.shares_more_than(wanted):
        outputs.add_logs(tx, [(run.id, f"{_WITHDRAWN}\n")])
    return wanted


def _changes(
    tx: Connection, run: Run, result: Result, channels: Sequence[str]
) -> dict[str, AlertKind]:
    """Record the run's answer, unless a newer one is known. Returns who must hear of it."""
    assert run.schedule_id, "Only a schedule can ask for this."
    before = row_states.get(tx, run.schedule_id)
    has_rows = bool(result.rows) or result.truncated  # One row may be too large to keep.
    state = RowState(
        slot=_slot_of(run, before),
        started_at=run.attempt_started_at or run.created_at,
        run_id=run.id,
        has_rows=has_rows,
        told=tuple(channels) if has_rows else (),
    )
    if before and not state.is_newer_than(before):
        return {}
    row_states.save(tx, run.schedule_id, state)
    told = before.told if before else ()
    if has_rows:
        return {channel: AlertKind.ROWS for channel in channels if channel not in told}
    return {channel: AlertKind.CLEARED for channel in channels if channel in told}


def _slot_of(run: Run, before: RowState | None) -> datetime:
    """A manual run stands for the latest slot, so that a later rerun of that slot counts too."""
    if run.is_of_slot or not isinstance(run.job, Definition):
        return run.nominal_time
    slot = run.nominal_time
    with suppress(Invalid):
        slot = run.job.timetable.latest(run.nominal_time) or slot
    if before and slot < before.slot <= run.nominal_time:  # An earlier trigger had that slot.
        return before.slot
    return slot


def _without_success(alerts: Sequence[Alert], run: Run, told: set[str]) -> list[Alert]:
    """A digest still counts the run."""
    notification = run.job.notification
    if notification.digest_at is not None:
        return list(alerts)
    others = tuple(name for name in notification.channels if name_key(name) not in told)
    return [
        replace(alert, notification=replace(notification, channels=others))
        if alert.run_id == run.id and alert.kind is AlertKind.SUCCEEDED
        else alert
        for alert in alerts
    ]
