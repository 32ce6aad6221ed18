"""What the console's charts and calendar count."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, func, select, text

from querybeat.metastore import codecs
from querybeat.metastore.db.batch import among
from querybeat.metastore.schedules import CURRENT_VERSION
from querybeat.metastore.tables import TROUBLED, UNPLACED, runs, schedules, spans, versions
from querybeat.model.definition import Definition
from querybeat.model.ledger import Span
from querybeat.model.schedule import ScheduleState


def endings(
    tx: Connection, namespace: str, hidden: Collection[int], start: datetime, end: datetime
) -> tuple[int, int]:
    """How many runs ended in [start, end), and how many of those failed, expired or were lost."""
    ended = select(func.count()).where(
        runs.c.namespace == namespace, runs.c.finished_at >= start, runs.c.finished_at < end
    )
    if hidden:
        ended = ended.where(runs.c.schedule_id.is_(None) | ~among(runs.c.schedule_id, hidden))
    both = select(ended.scalar_subquery(), ended.where(text(TROUBLED)).scalar_subquery())
    total, failed = tx.execute(both).one()
    return total, failed


def firing(tx: Connection, namespace: str, hidden: Collection[int]) -> list[Definition]:
    """Of every schedule that will fire again."""
    query = (
        select(versions.c.definition)
        .join_from(schedules, versions, CURRENT_VERSION)
        .where(schedules.c.namespace == namespace, schedules.c.state == ScheduleState.ENABLED)
        .where(schedules.c.next_slot.is_not(None), schedules.c.broken.is_(None))
        .where(~among(schedules.c.id, hidden))
    )
    # Past the cache of definitions, which the scheduler needs for its own.
    return [codecs.load_or_unreadable(codecs.DEFINITION, each) for each in tx.scalars(query).all()]


def newest_spans(
    tx: Connection, schedule_id: int, after: datetime, last: datetime, limit: int
) -> list[Span]:
    """Those that touch this stretch of time, oldest first. The oldest are left out."""
    own = spans.c.schedule_id == schedule_id
    first = tx.scalar(select(func.max(spans.c.after_time)).where(own, spans.c.after_time < after))
    query = (
        select(spans.c.after_time, spans.c.last_time, spans.c.outcome, spans.c.reason)
        .where(own, spans.c.after_time.between(first or after, last))
        .order_by(spans.c.after_time.desc())
    )
    rows = tx.execute(query.limit(limit)).all()
    return [Span(*row) for row in reversed(rows)]


def slots_under_way(tx: Connection, schedule_id: int, limit: int) -> set[datetime]:
    slots = select(runs.c.nominal_time).where(runs.c.schedule_id == schedule_id)
    slots = slots.where(runs.c.uuid.is_(None)).limit(limit)
    return {*tx.scalars(slots.where(text("placed"))), *tx.scalars(slots.where(text(UNPLACED)))}
