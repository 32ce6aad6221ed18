"""Which runs belong to a range of time: those that were for it, and those that were going in it."""

from sqlalchemy import ColumnElement, Connection, select, text, union_all

from querybeat.metastore.tables import LONG_RUN, TOOK_LONG, runs, schedules
from querybeat.model.time_range import TimeRange

# With more, they lie so thick that reading from the newest run backward soon fills a page.
_FEW = 20_000


def condition(during: TimeRange) -> ColumnElement[bool]:
    had_not_ended = runs.c.finished_at.is_(None) | (runs.c.finished_at >= during.start)
    return _is_for(during) | ((runs.c.started_at < during.end) & had_not_ended)


def candidates(tx: Connection, namespace: str, during: TimeRange) -> set[int] | None:
    """Ids that include all that meet `condition`, found by indexes. None if they are many."""
    ids = select(runs.c.id)
    ended_since, began_before = runs.c.finished_at >= during.start, runs.c.started_at < during.end
    parts = union_all(
        # A short run ends soon after the range, and the long ones have an index of their own.
        ids.where(
            runs.c.namespace == namespace,
            ended_since,
            runs.c.finished_at < during.end + LONG_RUN,
            began_before,
        ),
        ids.where(text(TOOK_LONG), ended_since, began_before),
        ids.where(text("placed"), began_before),
        # One look for each schedule, which spares every new run an index of nominal times alone.
        ids.where(runs.c.schedule_id.in_(select(schedules.c.id)), _is_for(during)),
        ids.where(runs.c.schedule_id.is_(None), _is_for(during)),
    )
    found = tx.scalars(parts.limit(_FEW)).all()
    return set(found) if len(found) < _FEW else None


def _is_for(during: TimeRange) -> ColumnElement[bool]:
    return (runs.c.nominal_time >= during.start) & (runs.c.nominal_time < during.end)
