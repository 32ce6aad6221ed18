"""The audit log: appended to, searched and pruned, never changed."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import Connection, delete, func, select

from querybeat import limits
from querybeat.limits import MAX_ID, storable
from querybeat.metastore.db.batch import Batch
from querybeat.metastore.tables import audit_log
from querybeat.model.audit import AuditEntry, AuditFilter, Deed, Doer

_INSERT = "INSERT INTO audit_log (at, user_name, door, action, target, detail, refused)"
_APPEND = Batch(
    f"{_INSERT} SELECT :at, :user, :door, batch.* FROM {{batch}}",
    action=str,
    target=str,
    detail=str,
    refused=bool,
)
# For a statement that logs its own change. Its parameters come from `parameters_of`.
APPEND_ONE = f"{_INSERT} VALUES (:at, :user, :door, :action, :target, :detail, :refused)"
_PRUNE_BATCH = 5000


def append(
    tx: Connection,
    *,
    at: datetime,
    user: str,
    door: str,
    action: str,
    target: str,
    detail: str = "",
    refused: bool = False,
) -> None:
    append_all(tx, Doer(at, user, door), [Deed(action, target, detail, refused)])


def append_all(tx: Connection, doer: Doer, deeds: Sequence[Deed]) -> None:
    if deeds:
        _APPEND.execute(tx, list(map(_storable, deeds)), **doer._asdict())


def parameters_of(doer: Doer, deed: Deed) -> dict[str, object]:
    return doer._asdict() | _storable(deed)._asdict()


def _storable(deed: Deed) -> Deed:
    most = limits.ERROR_CHARS
    return Deed(
        deed.action, storable(deed.target[:most]), storable(deed.detail[:most]), deed.refused
    )


def search(tx: Connection, wanted: AuditFilter, limit: int) -> list[AuditEntry]:
    """Newest first."""
    log = audit_log.c
    query = select(audit_log).order_by(log.id.desc()).limit(limit)
    texts = [(log.user_name, wanted.user), (log.door, wanted.door), (log.target, wanted.target)]
    for column, text in texts:
        if text:
            query = query.where(func.lower(column) == func.lower(storable(text)))
    if wanted.action:
        query = query.where(log.action.startswith(storable(wanted.action), autoescape=True))
    if wanted.refused is not None:
        query = query.where(log.refused == wanted.refused)
    if wanted.since:
        query = query.where(log.at >= wanted.since)
    if wanted.before_id is not None:
        query = query.where(log.id < max(0, min(wanted.before_id, MAX_ID)))
    return [
        AuditEntry(
            id=row.id,
            at=row.at,
            user=row.user_name,
            door=row.door,
            action=row.action,
            target=row.target,
            detail=row.detail,
            refused=row.refused,
        )
        for row in tx.execute(query)
    ]


def prune(tx: Connection, before: datetime) -> int:
    """Delete one batch of older entries, to keep the transaction short. Returns how many."""
    old = select(audit_log.c.id).where(audit_log.c.at < before).limit(_PRUNE_BATCH)
    return tx.execute(delete(audit_log).where(audit_log.c.id.in_(old))).rowcount
