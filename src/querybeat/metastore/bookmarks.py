"""The bookmarks of live runs, and passing such a run from one node to another."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, select, text, update

from querybeat.limits import storable
from querybeat.metastore import runs as run_rows
from querybeat.metastore.db.batch import among, upsert
from querybeat.metastore.tables import LEASED, pages, runs
from querybeat.model.bookmark import Bookmark
from querybeat.model.run import Ending, Run, RunState
from querybeat.timing.durations import MICROSECOND


def save(
    tx: Connection, run_id: int, bookmark: Bookmark, page: str, *, partly_committed: bool
) -> None:
    """Follows `leases.extend`. May be repeated, as after a commit whose fate is unknown."""
    values = {
        "bookmark": bookmark,
        "unsent": False,
        "partly_committed": partly_committed,
        "query_id": bookmark.query_id and storable(bookmark.query_id),
    }
    tx.execute(update(runs).where(runs.c.id == run_id).values(values))
    if page:
        row = upsert(tx, pages).values(run_id=run_id, number=bookmark.pages, page=page)
        tx.execute(row.on_conflict_do_update(index_elements=pages.primary_key, set_={"page": page}))


def clear(tx: Connection, run_id: int) -> None:
    """Follows `leases.extend`."""
    tx.execute(update(runs).where(runs.c.id == run_id).values(bookmark=None))


def pages_of(tx: Connection, run_id: int, bookmark: Bookmark) -> tuple[str, ...]:
    stored = select(pages.c.page).where(pages.c.run_id == run_id, pages.c.number <= bookmark.pages)
    return tuple(tx.scalars(stored.order_by(pages.c.number)))


def drop_pages(tx: Connection, run_ids: Sequence[int]) -> None:
    if run_ids:
        tx.execute(delete(pages).where(among(pages.c.run_id, run_ids)))


def release(tx: Connection, endings: Iterable[Ending], now: datetime) -> list[Ending]:
    """Leave live runs to no node, with leases that run out. Returns those that were still ours."""
    released = []
    for ending in endings:
        run = ending.run
        ours = (runs.c.id == run.id) & (runs.c.claims == run.claims) & (runs.c.node == run.node)
        values = {
            "node": None,
            "lease_until": ending.ready_at or now - MICROSECOND,
            "error": ending.error and storable(ending.error),
        }
        if tx.execute(update(runs).where(ours, text(LEASED)).values(values)).rowcount:
            released.append(ending)
    return released


def lock_unheld(tx: Connection, run_ids: Iterable[int], now: datetime) -> list[Run]:
    """Those of the runs that have a bookmark, and whose lease has run out."""
    unheld = run_rows.SELECT.where(
        among(runs.c.id, run_ids), runs.c.lease_until < now, runs.c.bookmark.is_not(None)
    )
    rows = tx.execute(unheld.with_for_update(skip_locked=True, of=runs)).all()
    return [run_rows.from_row(row) for row in rows]


def take_over(tx: Connection, run: Run, node: str, now: datetime, until: datetime) -> Bookmark:
    """Claim a locked run within the same attempt, and bring the given object up to date."""
    if run.node:
        run.takeovers += 1
    run.claims += 1
    run.node = node
    run.state = RunState.RUNNING
    values = {
        "takeovers": run.takeovers,
        "claims": run.claims,
        "node": node,
        "state": run.state,
        "lease_until": until,
        "reported_at": now,
        "error": None,
    }
    change = update(runs).where(runs.c.id == run.id).values(values).returning(runs.c.bookmark)
    bookmark: Bookmark = tx.execute(change).scalar_one()
    return bookmark


def silent_since(tx: Connection, run_ids: Iterable[int], before: datetime) -> set[int]:
    """Those of the runs whose lease ran out before that time."""
    return set(
        tx.scalars(select(runs.c.id).where(among(runs.c.id, run_ids), runs.c.lease_until < before))
    )
