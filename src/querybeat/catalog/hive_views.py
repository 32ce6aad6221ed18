"""Hive's four system tables: their columns, and how our schedules and runs fill them."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime

from querybeat.catalog.view import History, View, columns, short_error, time_text
from querybeat.metastore import Transaction, catalog, catalog_runs
from querybeat.metastore.catalog import Key, Selection
from querybeat.metastore.catalog_runs import Execution
from querybeat.model.command import Step
from querybeat.model.result import Row, Value
from querybeat.model.run import RunState
from querybeat.timing.words import trigger_text

_STATES: dict[RunState | None, str] = {
    RunState.QUEUED: "STARTED",  # Listed only between two attempts.
    RunState.STARTED: "STARTED",
    RunState.RUNNING: "EXECUTING",
    RunState.SUCCEEDED: "FINISHED",
    RunState.FAILED: "FAILED",
    RunState.EXPIRED: "FAILED",
    RunState.CANCELLED: "FAILED",
    RunState.LOST: "TIMED_OUT",
    None: "AUTO_DISABLED",
}
_SYS_STATES = _STATES | {RunState.QUEUED: "INITED", RunState.STARTED: "INITED"}


def _epoch(instant: datetime | None) -> int | None:
    return int(instant.timestamp()) if instant else None


def _queries_view(time_type: str, show_time: Callable[[datetime | None], Value]) -> View:
    def rows(tx: Transaction, selection: Selection) -> Iterator[Row]:
        for schedule, active in catalog.scheduled_queries(tx, selection):
            yield (
                schedule.id,
                schedule.name,
                schedule.enabled,
                schedule.namespace,
                trigger_text(schedule.definition.trigger),
                schedule.owner,
                ";\n".join(map(_step_text, schedule.definition.steps)),
                show_time(schedule.next_run_time),
                active,
            )

    layout = columns(
        scheduled_query_id="bigint",
        schedule_name="string",
        enabled="boolean",
        cluster_namespace="string",
        schedule="string",
        user="string",
        query="string",
        next_execution=time_type,
        active_execution_id="bigint",
    )
    return View(layout, rows)


def _step_text(step: Step) -> str:
    text = step.text or " ".join([step.script_location or "", *step.arguments]).strip()
    if step.is_process or step.script_location:
        return f"/* {step.type if step.is_process else 'script'} */ {text}"
    return text


def _query_id(each: Execution) -> str | None:
    host = (each.node or "").partition(":")[0]
    return each.query_id and f"{host}/{each.query_id}"


def _epoch_text(seconds: int | None) -> str | None:
    return None if seconds is None else time.strftime("%Y-%m-%d %H:%M:%S", time.gmtime(seconds))


def _information_rows(tx: Transaction, selection: Selection) -> Iterator[Row]:
    for each in catalog_runs.executions(tx, selection):
        yield (
            each.id,
            selection.schedules[each.schedule_id].name,
            _query_id(each),
            _STATES[each.state],
            _epoch_text(each.start),
            _epoch_text(each.end),
            None if each.end is None else each.end - each.start,
            short_error(each.error),
            _epoch_text(each.last_report),
            each.start,
        )


def _sys_rows(tx: Transaction, selection: Selection) -> Iterator[Row]:
    for each in catalog_runs.executions(tx, selection):
        yield (
            each.id,
            each.schedule_id,
            _query_id(each),
            _SYS_STATES[each.state],
            each.start,
            each.end,
            short_error(each.error),
            each.last_report,
        )


def _history(state_words: dict[RunState | None, str]) -> History:
    keys = {
        "scheduled_execution_id": Key.ID,
        "start_time": Key.STARTED_OR_FINISHED,
        "start_time_since_epoch": Key.STARTED_OR_FINISHED,
        "end_time": Key.FINISHED,
    }
    return History(keys, state_words, started_only=True)


# Hive's epoch columns are 32-bit. Ours are bigint, so that they outlast 2038.
_INFORMATION_EXECUTIONS = columns(
    scheduled_execution_id="bigint",
    schedule_name="string",
    executor_query_id="string",
    state="string",
    start_time="string",
    end_time="string",
    elapsed="int",
    error_message="string",
    last_update_time="string",
    start_time_since_epoch="bigint",
)
_SYS_EXECUTIONS = columns(
    scheduled_execution_id="bigint",
    scheduled_query_id="bigint",
    executor_query_id="string",
    state="string",
    start_time="bigint",
    end_time="bigint",
    error_message="string",
    last_update_time="bigint",
)

HIVE_VIEWS = {
    ("information_schema", "scheduled_executions"): View(
        _INFORMATION_EXECUTIONS, _information_rows, _history(_STATES)
    ),
    ("information_schema", "scheduled_queries"): _queries_view("string", time_text),
    ("sys", "scheduled_executions"): View(_SYS_EXECUTIONS, _sys_rows, _history(_SYS_STATES)),
    ("sys", "scheduled_queries"): _queries_view("bigint", _epoch),
}
