"""The runs of a schedule's slots. A slot that was run again has several."""

from collections.abc import Iterable
from datetime import datetime

from sqlalchemy import Connection, Exists, exists, func, select

from querybeat.metastore import codecs
from querybeat.metastore.db.batch import Batch
from querybeat.metastore.runs import several
from querybeat.metastore.tables import TROUBLED, runs, schedules
from querybeat.model.ledger import Span
from querybeat.model.run import DoneMark, Run, RunState


def latest_of_slots(
    tx: Connection, schedule_id: int, first: datetime, last: datetime
) -> dict[datetime, Run]:
    """The newest run of each slot from `first` to `last`, both included."""
    newest = (
        select(func.max(runs.c.id))
        .where(runs.c.schedule_id == schedule_id, runs.c.rerun_number.is_not(None))
        .where(runs.c.nominal_time.between(first, last))
        .group_by(runs.c.nominal_time)
    )
    return {run.nominal_time: run for run in reversed(several(tx, tx.scalars(newest)))}


def unfinished_slots(
    tx: Connection, schedule_id: int, first: datetime, last: datetime
) -> set[datetime]:
    query = select(runs.c.nominal_time).where(
        runs.c.schedule_id == schedule_id,
        runs.c.nominal_time.between(first, last),
        runs.c.rerun_number.is_not(None),
        runs.c.finished_at.is_(None),
    )
    return set(tx.scalars(query))


def highest_pruned_rerun(tx: Connection, schedule_id: int) -> int:
    """A slot with no run left must number its next one above this, or meet an old marker."""
    query = select(schedules.c.pruned_rerun).where(schedules.c.id == schedule_id)
    highest: int = tx.execute(query).scalar_one()
    return highest


def _was_run_again(schedule_id: int) -> Exists:
    later = runs.alias("later")
    return exists().where(
        later.c.schedule_id == schedule_id,
        later.c.nominal_time == runs.c.nominal_time,
        later.c.rerun_number > runs.c.rerun_number,
    )


def expired_since(tx: Connection, schedule_id: int, first: datetime) -> list[Run]:
    """The runs that expired and are still the newest of their slot, unless it is marked done."""
    ids = select(runs.c.id).where(
        runs.c.schedule_id == schedule_id,
        runs.c.nominal_time >= first,
        runs.c.state == RunState.EXPIRED,
        runs.c.marked_done.is_(None),
        ~_was_run_again(schedule_id),
    )
    return several(tx, tx.scalars(ids))


def half_done(
    tx: Connection, schedule_id: int, first: datetime, last: datetime
) -> dict[datetime, Run]:
    """By slot, the run that committed the most without succeeding, since the last that did."""
    later = runs.alias("later")
    succeeded_since = exists().where(
        later.c.schedule_id == schedule_id,
        later.c.nominal_time == runs.c.nominal_time,
        later.c.rerun_number >= runs.c.rerun_number,
        later.c.state == RunState.SUCCEEDED,
    )
    ids = select(runs.c.id).where(
        runs.c.schedule_id == schedule_id,
        runs.c.nominal_time.between(first, last),
        runs.c.rerun_number.is_not(None),
        (runs.c.step > 0) | runs.c.partly_committed,
        ~succeeded_since,
    )
    found = several(tx, tx.scalars(ids))
    found.sort(key=lambda run: (run.step, run.partly_committed, run.id))
    return {run.nominal_time: run for run in found}


def superseded_work(tx: Connection, schedule_id: int, first: datetime, last: datetime) -> list[Run]:
    """Runs that succeeded, were lost or are marked done, and whose slot was then run again."""
    ids = select(runs.c.id).where(
        runs.c.schedule_id == schedule_id,
        runs.c.nominal_time.between(first, last),
        runs.c.state.in_([RunState.SUCCEEDED, RunState.LOST]) | runs.c.marked_done.is_not(None),
        _was_run_again(schedule_id),
    )
    return several(tx, tx.scalars(ids))


_MARK_DONE = Batch(
    f"""
    UPDATE runs SET marked_done = :mark
    WHERE id IN (
        SELECT id FROM {{batch}} CROSS JOIN runs
        WHERE schedule_id = :schedule_id
          AND nominal_time > batch.after_time AND nominal_time <= batch.last_time
          AND rerun_number IS NOT NULL AND {TROUBLED} AND marked_done IS NULL)
    """,
    after_time=datetime,
    last_time=datetime,
)


def mark_done(tx: Connection, schedule_id: int, slots: Iterable[Span], mark: DoneMark) -> None:
    """Put the mark on the runs of these slots that failed, expired or were lost."""
    rows = [(span.after, span.last) for span in slots]
    _MARK_DONE.execute(tx, rows, schedule_id=schedule_id, mark=codecs.DONE_MARK.dump(mark))
