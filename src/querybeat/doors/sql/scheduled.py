"""Carries out a SCHEDULED QUERY statement, and words its answer."""

from collections.abc import Sequence
from dataclasses import replace

from querybeat.doors.sql import folders
from querybeat.errors import NotFound
from querybeat.model.definition import Draft
from querybeat.model.filters import ScheduleFilter
from querybeat.model.result import Column, Result, Row
from querybeat.model.schedule import Schedule
from querybeat.service.backfills import backfill
from querybeat.service.caller import Caller
from querybeat.service.runs import runs
from querybeat.service.schedules import renaming, schedules, watermarks
from querybeat.service.schedules.schedules import Saved
from querybeat.sql import grammar, splitter
from querybeat.timing.words import trigger_text
from querybeat.timing.zones import format_local, format_utc


def perform(
    caller: Caller, statement: grammar.ScheduleStatement, *, cluster: str, database: str | None
) -> Result:
    result = _dispatch(caller, statement, cluster, database)
    return replace(result, notices=statement.notices + result.notices)


def _dispatch(
    caller: Caller, statement: grammar.ScheduleStatement, cluster: str, database: str | None
) -> Result:
    match statement:
        case grammar.CreateSchedule():
            return _create(caller, statement, statement.draft(cluster=cluster, database=database))
        case grammar.AlterSchedule():
            return _alter(caller, statement)
        case grammar.SetEnabled(enabled=True):
            return _announce(schedules.resume(caller, statement.name))
        case grammar.SetEnabled():
            paused = schedules.pause(caller, statement.name)
            return _table(_ANNOUNCED, [(paused.name, paused.state.value, paused.words, None)])
        case grammar.ExecuteSchedule():
            run, notices = runs.execute(caller, statement.name)
            columns = (Column("schedule_name"), Column("run_id", "bigint"), Column("state"))
            table = _table(columns, [(run.schedule_name, run.id, run.state.value)])
            return replace(table, notices=tuple(notices))
        case grammar.ResetWatermark():
            return Result(notices=tuple(watermarks.reset(caller, statement.name, statement.value)))
        case grammar.RenameSchedule():
            renamed = renaming.rename(caller, statement.name, statement.new_name)
            return Result(notices=renamed.notices)
        case grammar.BackfillSchedule():
            return _backfill(caller, statement)
        case grammar.DropSchedule():
            return _drop(caller, statement)
        case grammar.ShowSchedules():
            return _show(caller, statement.pattern)
        case grammar.ChangeFolderGrants():
            return folders.change(caller, statement)
        case grammar.ShowFolders():
            return folders.show(caller)
        case grammar.ShowCreate():
            text = create_statement(schedules.get(caller, statement.name))
            return _table((Column("create_statement"),), [(text,)])


def create_statement(schedule: Schedule) -> str:
    return grammar.render_create(
        schedule.name, schedule.definition, owner=schedule.owner, enabled=schedule.enabled
    )


def _create(caller: Caller, statement: grammar.CreateSchedule, draft: Draft) -> Result:
    if statement.or_replace:
        return _announce(schedules.create_or_replace(caller, draft))
    if not statement.if_not_exists:
        return _announce(schedules.create(caller, draft))
    outcome = schedules.create_if_missing(caller, draft)
    return _announce(outcome) if isinstance(outcome, Saved) else Result(notices=(outcome,))


def _alter(caller: Caller, statement: grammar.AlterSchedule) -> Result:
    def change(before: Schedule) -> Draft:
        return Draft(
            name=None, definition=statement.apply(before.definition), owner=statement.owner
        )

    return _announce(schedules.edit(caller, statement.name, change))


def _drop(caller: Caller, statement: grammar.DropSchedule) -> Result:
    try:
        dropped = schedules.drop(caller, statement.name, force=statement.force)
    except NotFound:
        if not statement.if_exists:
            raise
        return Result(notices=(f"There is no '{statement.name}', so nothing was dropped.",))
    return Result(notices=(f"Dropped '{dropped.name}'.",))


_BACKFILLED = (
    Column("schedule_name"),
    *(Column(name, "bigint") for name in ("slots", "done", "under_way", "owed", "backfill_id")),
)


def _backfill(caller: Caller, statement: grammar.BackfillSchedule) -> Result:
    request = backfill.Request(
        schedule=statement.name,
        start=statement.start_text,
        end=statement.end_text,
        all=grammar.BackfillMode.ALL in statement.mode,
    )
    is_dry = grammar.BackfillMode.DRY_RUN in statement.mode
    report = backfill.dry_run(caller, request) if is_dry else backfill.start(caller, request)
    choice = report.choices[0]
    counts = (choice.found.total(), choice.done, len(choice.under_way), len(choice.slots))
    row = (choice.schedule.name, *counts, report.backfill.id if report.backfill else None)
    notices = report.notices
    if is_dry and choice.slots:
        notices.append(f"Windows of {choice.schedule.name}: {choice.windows_in_words}")
    return Result(columns=_BACKFILLED, rows=(row,), notices=tuple(notices))


_ANNOUNCED = (Column("schedule_name"), Column("state"), Column("fires"), Column("next_times"))


def _announce(saved: Saved) -> Result:
    schedule = saved.schedule
    zone = schedule.definition.time_zone
    times = ", ".join(f"{format_local(time, zone)} {zone}" for time in saved.forecast.next_times)
    row = (schedule.name, schedule.state.value, saved.forecast.words, times or None)
    return Result(columns=_ANNOUNCED, rows=(row,), notices=saved.notices)


_LISTED = tuple(
    map(
        Column,
        ("schedule_name", "state", "owner", "cluster", "schedule", "fires", "next_execution"),
    )
)


def _show(caller: Caller, pattern: str | None) -> Result:
    rows = []
    every = schedules.search(caller, ScheduleFilter(namespace=caller.namespace), limit=None)
    for schedule in sorted(every, key=lambda each: each.name.casefold()):
        if pattern is None or splitter.matches(schedule.name, pattern):
            definition, slot = schedule.definition, schedule.next_run_time
            facts = (schedule.name, schedule.status, schedule.owner, definition.cluster)
            next_time = format_utc(slot) if slot else None
            rows.append((*facts, trigger_text(definition.trigger), schedule.words, next_time))
    return _table(_LISTED, rows)


def _table(columns: tuple[Column, ...], rows: Sequence[Row]) -> Result:
    return Result(columns=columns, rows=tuple(rows))
