"""Schedules, runs and results as JSON, in the core's own words."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from querybeat.model.ledger import SkippedSlots
from querybeat.model.report import RunReport
from querybeat.model.result import Result
from querybeat.model.run import Attempt, DoneMark, Run
from querybeat.model.schedule import Schedule
from querybeat.model.waits import in_seconds
from querybeat.service.diagnosis.health import Health
from querybeat.service.runs.marking import Marked
from querybeat.timing.words import trigger_text
from querybeat.timing.zones import format_utc

Json = dict[str, Any]

_BOOKKEEPING = ("conditions_met", "watched")  # Of a run's report.


def instant(value: datetime | None) -> str | None:
    return format_utc(value) if value else None


def result_json(result: Result) -> Json:
    return {
        "columns": [column.name for column in result.columns],
        "rows": result.rows,
        "truncated": result.truncated,
        "notices": result.notices,
    }


def schedule_json(schedule: Schedule, last_run: Run | None) -> Json:
    definition = schedule.definition
    return {
        "id": schedule.id,
        "name": schedule.name,
        "owner": schedule.owner,
        "state": schedule.status,
        "reason": schedule.broken or schedule.state_reason,
        "version": schedule.version,
        "cluster": definition.cluster,
        "trigger": trigger_text(definition.trigger),
        "fires": schedule.words,
        "time_zone": definition.time_zone,
        "next_slot": instant(schedule.next_run_time),
        "last_slot": instant(schedule.last_slot),
        "last_run": last_run and run_json(last_run),
        "created_at": instant(schedule.created_at),
        "updated_at": instant(schedule.updated_at),
    }


def run_json(run: Run) -> Json:
    took, lateness, waits = run.duration, run.lateness, run.waits
    return {
        "id": run.id,
        "schedule_id": run.schedule_id,
        "schedule": run.schedule_name,
        "version": run.version,
        "kind": run.kind,
        "state": run.state,
        "owner": run.owner,
        "cluster": run.cluster,
        "nominal_time": instant(run.nominal_time),
        "window_start": instant(run.window.start),
        "window_end": instant(run.window.end),
        "rerun_of": run.rerun_of,
        "attempts": run.attempts_made,
        "node": run.node,
        "query_id": run.query_id,
        "error": run.error,
        "waits_for": run.lock_wait and run.lock_wait.words,
        "inputs": run.inputs and asdict(run.inputs),
        "rows": run.rows_written,
        "unchanged": run.unchanged,
        **_report_json(run.report or RunReport()),
        "created_at": instant(run.created_at),
        "started_at": instant(run.started_at),
        "finished_at": instant(run.finished_at),
        "seconds": None if took is None else round(took.total_seconds(), 3),
        "late_seconds": None if lateness is None else in_seconds(lateness),
        "waited": waits and waits.seconds(),
        "marked_done": run.marked_done and _mark_json(run.marked_done),
    }


def _mark_json(mark: DoneMark) -> Json:
    return {"by": mark.by, "at": instant(mark.at), "note": mark.note}


def marked_json(marked: Marked) -> Json:
    return {"schedule": marked.schedule.name, "slots": marked.slots, "notices": marked.notices}


def skipped_json(skipped: SkippedSlots) -> Json:
    return {
        "schedule_id": skipped.schedule.id,
        "schedule": skipped.schedule.name,
        "first": instant(skipped.first),
        "last": instant(skipped.last),
        "slots": skipped.count,
        "reason": skipped.reason.code,
        "explanation": skipped.reason.value,
    }


def _report_json(report: RunReport) -> Json:
    return {key: value for key, value in asdict(report).items() if key not in _BOOKKEEPING}


def attempt_json(attempt: Attempt) -> Json:
    times = {"started_at": instant(attempt.started_at), "finished_at": instant(attempt.finished_at)}
    return asdict(attempt) | times


def health_json(health: Health) -> Json:
    return {"well": health.well, "failing": health.failing, "to_mend": health.slots_to_mend}
