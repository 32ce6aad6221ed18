"""Sorted pages of schedules and runs. No list costs a query for each of its rows."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, Text, case, cast, func, select, text

from querybeat.metastore import health
from querybeat.metastore import runs as run_rows
from querybeat.metastore import schedules as schedule_rows
from querybeat.metastore.db.batch import among
from querybeat.metastore.tables import runs, schedules
from querybeat.model.filters import RunFilter, ScheduleFilter
from querybeat.model.run import FAILURES, Run
from querybeat.model.schedule import Schedule, ScheduleState
from querybeat.model.sorting import RunKey, ScheduleKey, Sort

_IS_ENABLED = schedules.c.state == ScheduleState.ENABLED
_SCHEDULE_VALUES: dict[ScheduleKey, ColumnElement[Any]] = {
    ScheduleKey.NAME: schedule_rows.ANY_NAME,
    ScheduleKey.OWNER: func.lower(schedules.c.owner),
    ScheduleKey.HEALTH: case(
        (text(health.IS_FAILING), 0),
        (text(health.HAS_SLOTS_TO_MEND), 1),
        (~_IS_ENABLED, 2),
        (schedules.c.next_slot.is_(None), 3),
        else_=4,
    ),
    ScheduleKey.NEXT_RUN: case((_IS_ENABLED, schedules.c.next_slot)),
}
_RUN_VALUES: dict[RunKey, ColumnElement[Any]] = {
    RunKey.RUN: runs.c.id,
    RunKey.SCHEDULE: (
        select(schedule_rows.ANY_NAME).where(schedules.c.id == runs.c.schedule_id).scalar_subquery()
    ),
    RunKey.STATE: runs.c.state,
    RunKey.NOMINAL_TIME: runs.c.nominal_time,
    RunKey.ENDED: runs.c.finished_at,
    RunKey.TOOK: runs.c.finished_at.op("-")(runs.c.started_at),
}


def page_of_schedules(
    tx: Connection, wanted: ScheduleFilter, sort: Sort[ScheduleKey], offset: int, limit: int
) -> list[Schedule]:
    value = _SCHEDULE_VALUES[sort.key]
    order = value.desc() if sort.descending else value.asc()
    query = _schedules(wanted).order_by(order.nulls_last(), schedule_rows.ANY_NAME, schedules.c.id)
    ids = tx.scalars(query.offset(offset).limit(limit)).all()
    return sorted(schedule_rows.several(tx, ids), key=lambda each: ids.index(each.id))


def totals(tx: Connection, filters: Mapping[str, ScheduleFilter]) -> dict[str, int]:
    """How many schedules pass each filter. Those that no index serves share one pass."""
    found, in_one_pass = {}, {}
    for label, wanted in filters.items():
        if wanted.failing or wanted.to_mend:
            found[label] = schedule_rows.count(tx, wanted)
        else:
            passes = _schedules(wanted).whereclause
            assert passes is not None
            in_one_pass[label] = func.count().filter(passes)
    if in_one_pass:
        counts = tx.execute(select(*in_one_pass.values()).select_from(schedules)).one()
        found |= zip(in_one_pass, counts, strict=True)
    return {label: found[label] for label in filters}


def owners_and_clusters(tx: Connection, wanted: ScheduleFilter) -> list[tuple[str, str]]:
    query = _schedules(wanted).with_only_columns(schedules.c.owner, schedules.c.cluster)
    return [(owner, cluster) for owner, cluster in tx.execute(query.distinct())]


def _schedules(wanted: ScheduleFilter) -> Select[int]:
    ids = select(schedules.c.id).where(schedules.c.namespace == wanted.namespace)
    return schedule_rows.filtered(ids, wanted)


def page_of_runs(
    tx: Connection,
    wanted: RunFilter,
    name_contains: str,
    sort: Sort[RunKey],
    offset: int,
    limit: int,
) -> list[Run]:
    value = _RUN_VALUES[sort.key]
    order = value.desc() if sort.descending else value.asc()
    have_ended = wanted.states is not None and set(wanted.states) <= FAILURES
    # A needless NULLS LAST would keep PostgreSQL from reading an index backwards.
    if not (sort.key is RunKey.RUN or (sort.key is RunKey.ENDED and have_ended)):
        order = order.nulls_last()
    query = _runs(tx, wanted, name_contains).order_by(order, runs.c.id.desc())
    ids = tx.scalars(query.offset(offset).limit(limit)).all()
    return sorted(run_rows.several(tx, ids), key=lambda each: ids.index(each.id))


def count_runs(tx: Connection, wanted: RunFilter, name_contains: str, most: int) -> int:
    """It stops at `most`, since history may hold millions."""
    some = _runs(tx, wanted, name_contains).limit(most).subquery()
    return tx.execute(select(func.count()).select_from(some)).scalar_one()


def _runs(tx: Connection, wanted: RunFilter, name_contains: str) -> Select[int]:
    ids = run_rows.filtered_by_index(tx, select(runs.c.id), wanted)
    if not name_contains:
        return ids
    named = ScheduleFilter(
        namespace=wanted.namespace, name_contains=name_contains, states=list(ScheduleState)
    )
    return ids.where(runs.c.schedule_id.in_(_schedules(named)))


def recent_runs(tx: Connection, schedule_ids: Collection[int], count: int) -> dict[int, list[Run]]:
    """Each schedule's latest runs, newest first."""
    latest = select(runs.c.id).where(runs.c.schedule_id == schedules.c.id).correlate(schedules)
    few = latest.order_by(runs.c.id.desc()).limit(count).subquery()
    # Joined into a text: SQLite has no LATERAL, and a window function would read all history.
    joined = select(func.aggregate_strings(cast(few.c.id, Text), ",")).scalar_subquery()
    query = select(joined).select_from(schedules).where(among(schedules.c.id, schedule_ids))
    ids = [int(each) for row in tx.scalars(query) if row for each in row.split(",")]
    found: dict[int, list[Run]] = {each: [] for each in schedule_ids}
    for run in run_rows.several(tx, ids):
        found[run.schedule_id or 0].append(run)
    return found
