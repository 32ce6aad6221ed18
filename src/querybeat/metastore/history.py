"""Finds runs by what only their stored job tells, which SQL cannot read on both databases."""

import functools
import itertools
from collections.abc import Iterator
from dataclasses import replace

from sqlalchemy import Connection, select

from querybeat.metastore import runs, schedules
from querybeat.metastore.db.batch import among
from querybeat.metastore.tables import runs as runs_table
from querybeat.model.filters import JobTest, RunFilter
from querybeat.model.run import Run

_BATCH = 2000


def matching(
    tx: Connection, wanted: RunFilter, test: JobTest, *, offset: int, limit: int
) -> list[Run]:
    """Newest first."""
    return runs.several(tx, list(itertools.islice(_ids(tx, wanted, test), offset, offset + limit)))


def _ids(tx: Connection, wanted: RunFilter, test: JobTest) -> Iterator[int]:
    @functools.lru_cache(maxsize=_BATCH)
    def passes(job: str, schedule_name: str | None) -> bool:
        load = runs.job_from if schedule_name is None else schedules.definition_from
        return test(load(job), schedule_name)

    run_id, selected = runs_table.c.id, runs.SELECT.selected_columns
    jobs = runs.SELECT.with_only_columns(run_id, selected.job, selected.schedule_name)
    while True:
        newest = runs.filtered(select(run_id), wanted).order_by(run_id.desc()).limit(_BATCH)
        if not (ids := tx.scalars(newest).all()):
            return
        rows = tx.execute(jobs.where(among(run_id, ids)).order_by(run_id.desc())).all()
        yield from (row.id for row in rows if passes(row.job, row.schedule_name))
        wanted = replace(wanted, before_id=ids[-1])
