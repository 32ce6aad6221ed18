"""Our own system tables, for what Hive's have no column for: slots, waits and rows."""

from collections.abc import Iterator

from querybeat.catalog.view import History, View, columns, short_error, time_text
from querybeat.metastore import Transaction, catalog, catalog_runs
from querybeat.metastore.catalog import Key, Selection
from querybeat.model.result import Row
from querybeat.model.run import Run, RunState
from querybeat.model.waits import CAUSES, in_seconds


def _run_rows(tx: Transaction, selection: Selection) -> Iterator[Row]:
    for run in catalog_runs.scheduled_runs(tx, selection):
        yield _run_row(selection.schedules[run.schedule_id or 0].namespace, run)


def _run_row(namespace: str, run: Run) -> Row:
    window, lateness, waits, mark = run.window, run.lateness, run.waits, run.marked_done
    return (
        run.id,
        run.schedule_id,
        run.schedule_name,
        namespace,
        run.kind.value,
        run.state.value,
        run.owner,
        run.cluster,
        *map(time_text, (run.nominal_time, window.start, window.end)),
        *map(time_text, (run.due_at, run.started_at, run.finished_at)),
        None if lateness is None else in_seconds(lateness),
        *(waits.seconds().values() if waits else [None] * len(CAUSES)),
        None if run.duration is None else in_seconds(run.duration),
        run.attempts_made,
        run.rows_written,
        run.unchanged,
        short_error(run.error),
        *((mark.by, time_text(mark.at), mark.note) if mark else (None, None, None)),
    )


def _skipped_rows(tx: Transaction, selection: Selection) -> Iterator[Row]:
    for each in catalog.skipped_slots(tx, selection):
        yield (
            each.schedule.id,
            each.schedule.name,
            each.namespace,
            time_text(each.first),
            time_text(each.last),
            each.count,
            each.reason.code,
            each.reason.value,
        )


_SCHEDULE = {"schedule_id": "bigint", "schedule_name": "string", "namespace": "string"}
_RUNS = columns(
    run_id="bigint",
    **_SCHEDULE,
    kind="string",
    state="string",
    owner="string",
    cluster_name="string",  # CLUSTER is a keyword in Hive's SQL.
    nominal_time="timestamp",
    window_start="timestamp",
    window_end="timestamp",
    due_at="timestamp",
    started_at="timestamp",
    finished_at="timestamp",
    late_seconds="double",
    **{f"waited_{cause}": "double" for cause in CAUSES},
    seconds="double",
    attempts="int",
    rows_written="bigint",
    unchanged="boolean",
    error="string",
    marked_done_by="string",
    marked_done_at="timestamp",
    marked_done_note="string",
)
_RUN_HISTORY = History(
    keys={
        "run_id": Key.ID,
        "nominal_time": Key.NOMINAL,
        "started_at": Key.STARTED,
        "finished_at": Key.FINISHED,
    },
    state_words={state: state.value for state in RunState},
    started_only=False,
)
_SKIPPED = columns(
    **_SCHEDULE,
    first_nominal_time="timestamp",
    last_nominal_time="timestamp",
    slots="bigint",
    reason="string",
    explanation="string",
)

OWN_VIEWS = {
    ("information_schema", "scheduled_runs"): View(_RUNS, _run_rows, _RUN_HISTORY),
    ("information_schema", "skipped_slots"): View(_SKIPPED, _skipped_rows),
}
