"""The ledger's skipped spans, as stretches of slots."""

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, select, text, tuple_

from querybeat.limits import MAX_ID
from querybeat.metastore import schedules as schedule_rows
from querybeat.metastore.db.batch import among
from querybeat.metastore.tables import SKIPPED, schedules, spans
from querybeat.model.ledger import Skip, SkippedSlots
from querybeat.model.schedule import ScheduleRef
from querybeat.model.time_range import TimeRange
from querybeat.model.trigger_history import TriggerHistory

_SPANS_AT_A_TIME = 200


def page(
    tx: Connection,
    namespace: str,
    schedule_id: int | None,
    during: TimeRange,
    *,
    hidden: Collection[int],
    offset: int,
    limit: int,
) -> list[SkippedSlots]:
    """Of one schedule, or of all but the hidden ones."""
    # An expression, so that SQLite walks the spans in their order and not the index of names.
    which = [schedules.c.namespace + "" == namespace, ~among(schedules.c.id, hidden)]
    if schedule_id is not None:
        which.append(spans.c.schedule_id == schedule_id)
    found = newest_first(tx, which, during)
    return list(islice(found, min(offset, MAX_ID), min(offset + limit, MAX_ID)))


def newest_first(
    tx: Connection, of_schedules: Sequence[ColumnElement[bool]], during: TimeRange
) -> Iterator[SkippedSlots]:
    """Each is cut to the range. Its slots are counted and never listed, so any number is quick."""
    after, last = during.stretch
    order = (spans.c.last_time, spans.c.schedule_id)
    query = (
        select(spans, schedules.c.namespace, schedules.c.name, schedules.c.owner)
        .join_from(spans, schedules, schedules.c.id == spans.c.schedule_id)
        .where(text(SKIPPED), spans.c.last_time > after, spans.c.after_time < last, *of_schedules)
        .order_by(*(key.desc() for key in order))
        .limit(_SPANS_AT_A_TIME)
    )
    rows = tx.execute(query).all()
    while rows:
        triggers = schedule_rows.trigger_histories(tx, {row.schedule_id for row in rows})
        for row in rows:
            if within := _cut(row, triggers[row.schedule_id], during):
                yield within
        reached = (rows[-1].last_time, rows[-1].schedule_id)
        rows = tx.execute(query.where(tuple_(*order) < reached)).all()


def _cut(row: Row[Any], triggers: TriggerHistory, during: TimeRange) -> SkippedSlots | None:
    after, last = during.stretch
    since, through = max(row.after_time, after), min(row.last_time, last)
    # A span ends at a slot, even if the trigger of that time is unreadable.
    ends_within = row.last_time <= last
    count = triggers.count(since, through) or int(ends_within)
    if not count:
        return None
    return SkippedSlots(
        namespace=row.namespace,
        schedule=ScheduleRef(row.schedule_id, row.name, row.owner),
        first=next(triggers.between(since, through), through),
        last=through if ends_within else triggers.latest(through) or through,
        count=count,
        reason=Skip(row.reason),
    )
