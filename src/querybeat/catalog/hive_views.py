"""Hive's four system tables: their columns, and how our schedules and runs fill them."""

from collections.abc import Callable, Iterator
from datetime import datetime

from querybeat.catalog.view import MayRead, View, columns, short_error, time_text
from querybeat.metastore import Transaction, catalog
from querybeat.metastore.catalog import Execution, Narrowing
from querybeat.model.command import Step
from querybeat.model.result import Row, Value
from querybeat.model.run import RunState
from querybeat.model.schedule import ScheduleRef
from querybeat.timing.words import trigger_text

HIVE_STATES = {
    RunState.QUEUED: "STARTED",  # Listed only between two attempts.
    RunState.STARTED: "STARTED",
    RunState.RUNNING: "EXECUTING",
    RunState.SUCCEEDED: "FINISHED",
    RunState.FAILED: "FAILED",
    RunState.EXPIRED: "FAILED",
    RunState.CANCELLED: "FAILED",
    RunState.LOST: "TIMED_OUT",
}
_SYS_STATES = HIVE_STATES | {RunState.QUEUED: "INITED", RunState.STARTED: "INITED"}


def _epoch(instant: datetime | None) -> int | None:
    return int(instant.timestamp()) if instant else None


def _queries_view(time_type: str, show_time: Callable[[datetime | None], Value]) -> View:
    def rows(tx: Transaction, wanted: Narrowing, may_read: MayRead) -> Iterator[Row]:
        for schedule, active in catalog.scheduled_queries(tx, wanted):
            if may_read(
                schedule.namespace, ScheduleRef(schedule.id, schedule.name, schedule.owner)
            ):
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


def _readable(tx: Transaction, wanted: Narrowing, may_read: MayRead) -> Iterator[Execution]:
    verdicts: dict[int, bool] = {}
    found = catalog.executions(tx, wanted)
    # An expiry's error names what was awaited, which may be a schedule that is hidden.
    expired = Narrowing(run_ids=[each.id for each in found if each.state is RunState.EXPIRED])
    masked = catalog.scheduled_runs(tx, expired, may_read) if expired.run_ids else ()
    errors = {run.id: run.error for _, run in masked}
    for each in found:
        if each.schedule_id not in verdicts:
            schedule = ScheduleRef(each.schedule_id, each.schedule_name, each.owner)
            verdicts[each.schedule_id] = may_read(each.namespace, schedule)
        if verdicts[each.schedule_id]:
            yield each._replace(error=errors[each.id]) if each.id in errors else each


def _state(each: Execution, words: dict[RunState, str]) -> str:
    return words[each.state] if each.state else "AUTO_DISABLED"


def _query_id(each: Execution) -> str | None:
    host = (each.node or "").partition(":")[0]
    return each.query_id and f"{host}/{each.query_id}"


def _information_rows(tx: Transaction, wanted: Narrowing, may_read: MayRead) -> Iterator[Row]:
    for each in _readable(tx, wanted, may_read):
        start, end = int(each.started_at.timestamp()), _epoch(each.finished_at)
        yield (
            each.id,
            each.schedule_name,
            _query_id(each),
            _state(each, HIVE_STATES),
            time_text(each.started_at),
            time_text(each.finished_at),
            None if end is None else end - start,
            short_error(each.error),
            time_text(each.reported_at),
            start,
        )


def _sys_rows(tx: Transaction, wanted: Narrowing, may_read: MayRead) -> Iterator[Row]:
    for each in _readable(tx, wanted, may_read):
        yield (
            each.id,
            each.schedule_id,
            _query_id(each),
            _state(each, _SYS_STATES),
            _epoch(each.started_at),
            _epoch(each.finished_at),
            short_error(each.error),
            _epoch(each.reported_at),
        )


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
        _INFORMATION_EXECUTIONS, _information_rows, HIVE_STATES
    ),
    ("information_schema", "scheduled_queries"): _queries_view("string", time_text),
    ("sys", "scheduled_executions"): View(_SYS_EXECUTIONS, _sys_rows, _SYS_STATES),
    ("sys", "scheduled_queries"): _queries_view("bigint", _epoch),
}
