"""When each schedule last succeeded. It starts from the ledger, so a long history costs nothing."""

from collections.abc import Collection
from datetime import datetime

from sqlalchemy import Connection, select, text

from querybeat.metastore.db.batch import among
from querybeat.metastore.db.columns import instant_of
from querybeat.metastore.tables import MANUAL, schedules

# Once retention has removed the run, its slot's time is all that is known.
_OF_THE_NEWEST_SLOT = """(
    SELECT coalesce(
        (SELECT max(finished_at) FROM runs WHERE schedule_id = span.schedule_id
           AND nominal_time = span.last_time AND state = 'succeeded'),
        span.last_time)
    FROM slot_spans span
    WHERE span.schedule_id = schedules.id AND outcome = 'succeeded' AND reason = ''
    ORDER BY after_time DESC LIMIT 1)"""
_OF_A_MANUAL_RUN = f"""(
    SELECT finished_at FROM runs
    WHERE schedule_id = schedules.id AND {MANUAL} AND state = 'succeeded'
    ORDER BY id DESC LIMIT 1)"""


def latest(tx: Connection, schedule_ids: Collection[int]) -> dict[int, datetime]:
    """A backfill of older slots does not count: it makes no data fresher."""
    query = select(schedules.c.id, text(_OF_THE_NEWEST_SLOT), text(_OF_A_MANUAL_RUN))
    found = {}
    for schedule_id, *ends in tx.execute(query.where(among(schedules.c.id, schedule_ids))):
        if known := [end for end in ends if end is not None]:
            found[schedule_id] = instant_of(max(known))
    return found
