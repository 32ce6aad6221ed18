"""The rows that the worksheet's statements gave, in batches, so that a page reads only its own."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, func, insert, select, tuple_

from querybeat import limits
from querybeat.metastore import codecs
from querybeat.metastore.tables import sheet_rows, sheets
from querybeat.model.result import Row

LIFETIME = timedelta(days=1)

_COLUMN = sheet_rows.c
_BATCH_ROWS = 5000
_PRUNE_BATCH = 20


@dataclass(frozen=True, slots=True)
class Batch:
    batch: int  # From 0.
    content: bytes


def packed(rows: Sequence[Row]) -> Iterator[Batch]:
    """Call outside a transaction, which would hold up the scheduler meanwhile."""
    for start in range(0, len(rows), _BATCH_ROWS):
        text = codecs.ROWS.dump(tuple(rows[start : start + _BATCH_ROWS]))
        yield Batch(start // _BATCH_ROWS, zlib.compress(text.encode(), level=1))


def add(tx: Connection, sheet_id: str, statement: int, batch: Batch, now: datetime) -> None:
    """Unless the sheet is gone: its user may have cleared it while its node seemed lost."""
    if tx.scalar(select(sheets.c.id).where(sheets.c.id == sheet_id).with_for_update(read=True)):
        place = {"sheet_id": sheet_id, "statement": statement}
        tx.execute(insert(sheet_rows).values(created_at=now, **place, **asdict(batch)))


def read(
    tx: Connection, owner: str, sheet_id: str, statement: int, wanted: range
) -> tuple[Row, ...] | None:
    """None unless all of them are there."""
    if not wanted:
        return ()
    first, last = wanted[0] // _BATCH_ROWS, wanted[-1] // _BATCH_ROWS
    query = select(_COLUMN.content).where(
        _COLUMN.sheet_id == sheets.c.id,
        sheets.c.id == sheet_id,
        sheets.c.owner == owner,
        _COLUMN.statement == statement,
        _COLUMN.batch.between(first, last),
    )
    contents = tx.scalars(query.order_by(_COLUMN.batch)).all()
    if len(contents) <= last - first:
        return None
    rows = [
        row for content in contents for row in codecs.ROWS.load(zlib.decompress(content).decode())
    ]
    skipped = wanted.start - first * _BATCH_ROWS
    return tuple(rows[skipped : skipped + len(wanted)])


def drop_before(tx: Connection, sheet_id: str, statement: int) -> None:
    tx.execute(
        delete(sheet_rows).where(_COLUMN.sheet_id == sheet_id, _COLUMN.statement < statement)
    )


def keep_within_budget(tx: Connection, owner: str) -> None:
    """Deletes the owner's oldest results, each as a whole, and never the newest."""
    result = (_COLUMN.sheet_id, _COLUMN.statement)
    newest_first = tx.execute(
        select(*result, func.sum(func.length(_COLUMN.content)))
        .join_from(sheet_rows, sheets, sheets.c.id == _COLUMN.sheet_id)
        .where(sheets.c.owner == owner)
        .group_by(*result)
        .order_by(func.max(_COLUMN.id).desc())
    ).all()
    total = 0
    for place, (sheet_id, statement, size) in enumerate(newest_first):
        total += size
        if place and total > limits.SHEET_BYTES:
            tx.execute(delete(sheet_rows).where(tuple_(*result) == (sheet_id, statement)))


def prune(tx: Connection, before: datetime) -> int:
    """Delete a few older batches. Returns how many."""
    old = select(_COLUMN.id).where(_COLUMN.created_at < before).limit(_PRUNE_BATCH)
    return tx.execute(delete(sheet_rows).where(_COLUMN.id.in_(old))).rowcount
