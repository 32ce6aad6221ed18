"""Which runs belong to a range of time: those that were for it, and those that were going in it."""

from collections.abc import Sequence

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
    return _if_few(tx.scalars(parts.limit(_FEW)).all())


def ended(tx: Connection, namespace: str, during: TimeRange) -> set[int] | None:
    """The ids of those that ended in it. None if they are many."""
    is_within = (runs.c.finished_at >= during.start) & (runs.c.finished_at < during.end)
    ids = select(runs.c.id).where(runs.c.namespace == namespace, is_within)
    return _if_few(tx.scalars(ids.limit(_FEW)).all())


def _if_few(found: Sequence[int]) -> set[int] | None:
    return set(found) if len(found) < _FEW else None


def _is_for(during: TimeRange) -> ColumnElement[bool]:
    return (runs.c.nominal_time >= during.start) & (runs.c.nominal_time < during.end)
