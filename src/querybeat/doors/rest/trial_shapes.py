"""The JSON of a trial, and of a step as a run would send it."""

from dataclasses import asdict

from querybeat import limits
from querybeat.doors.rest.shapes import Json, instant, result_json
from querybeat.engines.sandbox import SAMPLE_ROWS
from querybeat.model.command import Step
from querybeat.model.result import Result
from querybeat.service.trials.report import Trial, TriedStep


def step_json(step: Step, cluster: str, most_chars: int = limits.STATEMENT_CHARS) -> Json:
    return {
        "type": step.type,
        "cluster": cluster,
        "text": step.text[:most_chars],
        "is_cut": len(step.text) > most_chars,
        "script_location": step.script_location,
        "arguments": step.arguments,
        "source": step.source,
        "into": step.into,
        "mode": step.mode if step.is_load else None,
        "partition": dict(step.partition),
    }


def trial_json(trial: Trial) -> Json:
    run = trial.run
    return {
        "schedule": run.schedule_name,
        "owner": run.owner,
        "time_zone": run.job.time_zone,
        "nominal_time": instant(run.nominal_time),
        "window_start": instant(run.window.start),
        "window_end": instant(run.window.end),
        "outcome": trial.outcome,
        "error": trial.error,
        "reason": trial.reason,
        "inputs": asdict(trial.inputs),
        "steps": list(map(_tried_json, trial.steps)),
        "checks": list(map(asdict, trial.checks)),
        "checks_log": trial.checks_log,
        "samples": [
            {"table": each.table, "is_of_written": each.is_of_written, **result_json(each.rows)}
            for each in trial.samples
        ],
        "notices": trial.notices,
    }


def _tried_json(tried: TriedStep) -> Json:
    result = tried.result
    return step_json(tried.step, tried.cluster) | {
        "has_run": tried.has_run,
        "rows": tried.rows_written,
        "result": result and _first_rows(result),
        "log": tried.log,
    }


def _first_rows(result: Result) -> Json:
    return result_json(result) | {"rows": result.rows[:SAMPLE_ROWS], "count": len(result.rows)}
