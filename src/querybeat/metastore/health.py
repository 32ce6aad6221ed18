"""Which schedules are failing, and which have slots to mend, as conditions on `schedules`.

Each starts from partial indexes of what went wrong, so healthy schedules cost nothing.
"""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, func, select, text

from querybeat.metastore.db.batch import among
from querybeat.metastore.tables import BROKEN, MANUAL, TO_MEND, TROUBLED, runs, schedules
from querybeat.model.run import RunState

# A run or a slot that was cancelled or skipped says nothing about whether the command works.
_HAS_OUTCOME = "state IN ('succeeded', 'failed', 'expired', 'lost')"

_NEWEST_SLOT_FAILED = """
    SELECT outcome <> 'succeeded' FROM slot_spans
    WHERE schedule_id = schedules.id AND outcome <> 'skipped' AND reason <> 'cancelled'
    ORDER BY after_time DESC LIMIT 1"""

# A manual run is no slot's, so the ledger lacks it. It counts until another run has an outcome.
_STANDING_MANUAL_RUN = f"""
    FROM runs manual
    WHERE manual.id = (
        SELECT max(id) FROM runs WHERE schedule_id = schedules.id AND {MANUAL} AND {_HAS_OUTCOME})
      AND NOT EXISTS (
        SELECT 1 FROM runs WHERE schedule_id = schedules.id AND id > manual.id AND {_HAS_OUTCOME})
      AND NOT EXISTS (
        SELECT 1 FROM runs WHERE schedule_id = schedules.id AND namespace = schedules.namespace
          AND {TROUBLED} AND finished_at > manual.finished_at)"""

_WITH_SLOTS_TO_MEND = f"SELECT schedule_id FROM slot_spans WHERE {TO_MEND}"
_SUSPECTS = f"""
    {_WITH_SLOTS_TO_MEND}
    UNION SELECT schedule_id FROM runs WHERE {MANUAL} AND {TROUBLED}
    UNION SELECT id FROM schedules WHERE {BROKEN}"""

_FAILING = f"""(
    schedules.{BROKEN} OR coalesce(
        (SELECT manual.state <> 'succeeded' {_STANDING_MANUAL_RUN}),
        ({_NEWEST_SLOT_FAILED}),
        false))"""

# Plain text: SQLAlchemy would add "= 1" to a Boolean, and SQLite would then read every schedule.
IS_FAILING = f"(schedules.id IN ({_SUSPECTS}) AND {_FAILING})"
HAS_SLOTS_TO_MEND = f"(schedules.id IN ({_WITH_SLOTS_TO_MEND}))"


def failing(tx: Connection, schedule_ids: Collection[int]) -> dict[int, int | None]:
    """Those of them that are failing, each with the id of the manual run that makes it so."""
    manual_run = text(f"(SELECT manual.id {_STANDING_MANUAL_RUN} AND manual.{TROUBLED})")
    query = select(schedules.c.id, manual_run).where(among(schedules.c.id, schedule_ids))
    return dict(tx.execute(query.where(text(_FAILING))).all())


def run_that_ended_as(
    tx: Connection, schedule_id: int, slot: datetime, state: RunState
) -> int | None:
    """The id of the slot's latest such run."""
    query = select(runs.c.id).where(
        runs.c.schedule_id == schedule_id,
        runs.c.nominal_time == slot,
        runs.c.rerun_number.is_not(None),
        runs.c.state == state,
    )
    return tx.scalars(query.order_by(runs.c.rerun_number.desc()).limit(1)).first()


def windows_done_by_hand(tx: Connection, schedule_id: int) -> dict[datetime, int]:
    """The id of a manual run that succeeded, by the end of its window."""
    query = select(runs.c.window_end, func.max(runs.c.id)).where(
        runs.c.schedule_id == schedule_id, text(MANUAL), runs.c.state == RunState.SUCCEEDED
    )
    worked = query.where(~runs.c.unchanged)
    return dict(tx.execute(worked.group_by(runs.c.window_end)).all())
