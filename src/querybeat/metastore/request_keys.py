"""The requests that came with an Idempotency-Key, and their answers."""

from dataclasses import asdict, dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, and_, delete, select, tuple_, update

from querybeat.metastore.db.batch import upsert
from querybeat.metastore.tables import nodes, request_keys

LIFETIME = timedelta(days=1)

_PRUNE_BATCH = 1000


@dataclass(frozen=True, slots=True, kw_only=True)
class KeyClaim:
    user_name: str
    key: str
    fingerprint: str
    node: str
    created_at: datetime


@dataclass(frozen=True, slots=True)
class FirstRequest:
    fingerprint: str
    status: int | None  # None until it is answered.
    reply: bytes | None
    node: str
    node_alive_until: datetime | None


def claim(tx: Connection, wanted: KeyClaim) -> bool:
    """False if another request holds the key."""
    row = asdict(wanted) | {"status": None, "reply": None}
    is_expired = request_keys.c.created_at < wanted.created_at - LIFETIME
    statement = (
        upsert(tx, request_keys)
        .values(row)
        .on_conflict_do_update(index_elements=["user_name", "key"], set_=row, where=is_expired)
    )
    return tx.scalar(statement.returning(request_keys.c.key)) is not None


def first_request(tx: Connection, user_name: str, key: str) -> FirstRequest | None:
    keys = request_keys.c
    row = tx.execute(
        select(keys.fingerprint, keys.status, keys.reply, keys.node, nodes.c.alive_until)
        .outerjoin_from(request_keys, nodes, nodes.c.name == keys.node)
        .where(keys.user_name == user_name, keys.key == key)
    ).first()
    return FirstRequest(*row) if row else None


def answer(tx: Connection, held: KeyClaim, status: int, reply: bytes | None) -> None:
    tx.execute(update(request_keys).where(_unanswered(held)).values(status=status, reply=reply))


def release(tx: Connection, held: KeyClaim) -> None:
    tx.execute(delete(request_keys).where(_unanswered(held)))


def _unanswered(held: KeyClaim) -> ColumnElement[bool]:
    """By every column, so that a repeated write cannot hit a later claim of the same key."""
    same = (request_keys.c[name] == value for name, value in asdict(held).items())
    return and_(request_keys.c.status.is_(None), *same)


def prune(tx: Connection, before: datetime) -> int:
    """Delete one batch of older keys. Returns how many."""
    identity = (request_keys.c.user_name, request_keys.c.key)
    is_old = request_keys.c.created_at < before
    batch = select(*identity).where(is_old).limit(_PRUNE_BATCH)
    # The age is checked again, since a request may have claimed the key anew meanwhile.
    return tx.execute(delete(request_keys).where(tuple_(*identity).in_(batch), is_old)).rowcount
