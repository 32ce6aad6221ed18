"""The scripts that users have run from the worksheet. Any node can show and cancel them."""

from dataclasses import dataclass, fields
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, case, delete, func, insert, select, update

from querybeat import limits
from querybeat.metastore.tables import nodes, sheets
from querybeat.model.sheet import PastSheet, Sheet, SheetState

_COLUMN = sheets.c
_OPENING_CHARS = 300


@dataclass(frozen=True, slots=True)
class Reader:
    """Whose sheets are asked about, on which node, and when."""

    namespace: str
    owner: str
    node: str
    now: datetime


def add(tx: Connection, namespace: str, sheet: Sheet) -> None:
    """Makes room by deleting the owner's oldest, other than those that still run."""
    row = {field.name: getattr(sheet, field.name) for field in fields(sheet)}
    tx.execute(insert(sheets).values(namespace=namespace, **row))
    reader = Reader(namespace, sheet.owner, sheet.node, sheet.started_at)
    theirs = _of(reader)
    newest = select(_COLUMN.id).where(theirs).order_by(_COLUMN.number.desc())
    is_old = _COLUMN.id.not_in(newest.limit(limits.SHEETS))
    tx.execute(delete(sheets).where(theirs, is_old, ~_still_runs(reader)))


def save(tx: Connection, sheet: Sheet) -> None:
    """Leaves `cancelled_by`, which another node may have set."""
    tx.execute(
        update(sheets)
        .where(_COLUMN.id == sheet.id)
        .values(
            progress=sheet.progress,
            state=sheet.state,
            error=sheet.error,
            finished_at=sheet.finished_at,
        )
    )


def find(tx: Connection, reader: Reader, sheet_id: str) -> Sheet | None:
    stored = (_COLUMN[field.name] for field in fields(Sheet) if field.name != "state")
    query = select(*stored, _state(reader)).where(_of(reader), _COLUMN.id == sheet_id)
    row = tx.execute(query).mappings().first()
    return Sheet(**row) if row else None


def history(tx: Connection, reader: Reader) -> list[PastSheet]:
    """Newest first."""
    opening = func.substr(_COLUMN.sql, 1, _OPENING_CHARS).label("opening")
    query = select(_COLUMN.id, opening, _COLUMN.setup, _state(reader), _COLUMN.started_at)
    rows = tx.execute(query.where(_of(reader)).order_by(_COLUMN.number.desc()))
    return [PastSheet(**row) for row in rows.mappings()]


def clear(tx: Connection, reader: Reader) -> int:
    """Of those that have ended. Returns how many."""
    return tx.execute(delete(sheets).where(_of(reader), ~_still_runs(reader))).rowcount


def request_cancel(tx: Connection, sheet_id: str, user: str) -> None:
    tx.execute(update(sheets).where(_COLUMN.id == sheet_id).values(cancelled_by=user))


def cancels_among(tx: Connection, statement_ids: list[str]) -> dict[str, str]:
    """By sheet, who asked."""
    asked = select(_COLUMN.id, _COLUMN.cancelled_by).where(_COLUMN.cancelled_by.is_not(None))
    return dict(tx.execute(asked.where(_COLUMN.id.in_(statement_ids))).all())


def prune(tx: Connection, namespace: str, before: datetime) -> None:
    is_old = func.coalesce(_COLUMN.finished_at, _COLUMN.started_at) < before
    is_over = _COLUMN.finished_at.is_not(None) | _COLUMN.node.not_in(select(nodes.c.name))
    tx.execute(delete(sheets).where(_COLUMN.namespace == namespace, is_old, is_over))


def _of(reader: Reader) -> ColumnElement[bool]:
    return (_COLUMN.namespace == reader.namespace) & (_COLUMN.owner == reader.owner)


def _still_runs(reader: Reader) -> ColumnElement[bool]:
    alive = select(nodes.c.name).where(nodes.c.alive_until >= reader.now)
    has_node = (_COLUMN.node == reader.node) | _COLUMN.node.in_(alive)
    return _COLUMN.finished_at.is_(None) & has_node


def _state(reader: Reader) -> ColumnElement[SheetState]:
    """One whose node has fallen silent is lost, though nobody is left to write that."""
    is_as_stored = _COLUMN.finished_at.is_not(None) | _still_runs(reader)
    return case((is_as_stored, _COLUMN.state), else_=SheetState.LOST.value).label("state")
