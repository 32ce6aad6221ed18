"""The ledger of slot outcomes. Writers hold the schedule's lock."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import Connection, func, select, text

from querybeat.metastore.db.batch import Batch, among
from querybeat.metastore.db.columns import instant_of
from querybeat.metastore.tables import TO_MEND
from querybeat.metastore.tables import spans as table
from querybeat.model import ledger
from querybeat.model.ledger import SlotState, Span

_SPAN = (table.c.after_time, table.c.last_time, table.c.outcome, table.c.reason)

# The lower bound keeps the lookup short however many spans a schedule has.
_TOUCHING = Batch(
    """
    SELECT spans.schedule_id, spans.after_time, spans.last_time, spans.outcome, spans.reason
    FROM {batch} CROSS JOIN slot_spans spans
    WHERE spans.schedule_id = batch.schedule_id
      AND spans.after_time <= batch.last_time
      AND spans.after_time >= coalesce(
        (SELECT max(earlier.after_time) FROM slot_spans earlier
         WHERE earlier.schedule_id = batch.schedule_id AND earlier.after_time < batch.after_time),
        batch.after_time)
      AND spans.last_time >= batch.after_time
    """,
    schedule_id=int,
    after_time=datetime,
    last_time=datetime,
)
_WRITE = Batch(
    """
    INSERT INTO slot_spans (schedule_id, after_time, last_time, outcome, reason)
    SELECT * FROM {batch} WHERE true
    ON CONFLICT (schedule_id, after_time) DO UPDATE
    SET last_time = excluded.last_time, outcome = excluded.outcome, reason = excluded.reason
    """,
    schedule_id=int,
    after_time=datetime,
    last_time=datetime,
    outcome=str,
    reason=str,
)
_DELETE = Batch(
    "DELETE FROM slot_spans WHERE (schedule_id, after_time) IN (SELECT * FROM {batch})",
    schedule_id=int,
    after_time=datetime,
)


def _touching(
    tx: Connection, ranges: Sequence[tuple[int, datetime, datetime]]
) -> dict[int, list[Span]]:
    """By schedule, oldest first."""
    found: dict[int, list[Span]] = defaultdict(list)
    rows = set(_TOUCHING.execute(tx, ranges))
    for schedule_id, after, last, outcome, reason in sorted(rows):
        span = Span(instant_of(after), instant_of(last), SlotState(outcome), reason)
        found[schedule_id].append(span)
    return found


def between(tx: Connection, schedule_id: int, after: datetime, last: datetime) -> list[Span]:
    """The spans that touch this stretch of time, oldest first."""
    return _touching(tx, [(schedule_id, after, last)])[schedule_id]


def newest(
    tx: Connection, schedule_id: int, after: datetime, last: datetime, limit: int
) -> list[Span]:
    """Like `between`, but the oldest are left out."""
    own = table.c.schedule_id == schedule_id
    first = tx.scalar(select(func.max(table.c.after_time)).where(own, table.c.after_time < after))
    query = select(*_SPAN).where(own, table.c.after_time.between(first or after, last))
    rows = tx.execute(query.order_by(table.c.after_time.desc()).limit(limit)).all()
    return [Span(*row) for row in reversed(rows)]


def to_mend(tx: Connection, schedule_ids: Collection[int]) -> dict[int, list[Span]]:
    """By schedule, oldest first."""
    query = select(table.c.schedule_id, *_SPAN).where(
        among(table.c.schedule_id, schedule_ids), text(TO_MEND)
    )
    found: dict[int, list[Span]] = defaultdict(list)
    for schedule_id, *span in tx.execute(query.order_by(table.c.schedule_id, table.c.after_time)):
        found[schedule_id].append(Span(*span))
    return found


def record(tx: Connection, outcomes: Sequence[tuple[int, Span]]) -> None:
    """Lay each span over its schedule's ledger, in the order given."""
    if not outcomes:
        return
    stored = _touching(tx, [(schedule_id, span.after, span.last) for schedule_id, span in outcomes])
    wanted: dict[int, list[Span]] = {}
    for schedule_id, span in outcomes:
        wanted[schedule_id] = ledger.record(wanted.get(schedule_id, stored[schedule_id]), span)

    written, deleted = [], []
    for schedule_id, spans in wanted.items():
        starts = {span.after for span in spans}
        for span in stored[schedule_id]:
            if span.after not in starts:
                deleted.append((schedule_id, span.after))
        for span in spans:
            written.append((schedule_id, span.after, span.last, span.outcome, span.reason))
    if deleted:
        _DELETE.execute(tx, deleted)
    _WRITE.execute(tx, written)
