"""Tokens, known only by their digests."""

from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, insert, select, update

from querybeat.limits import MAX_ID
from querybeat.metastore.tables import generation, tokens, users
from querybeat.model.user import Token, TokenOrigin

_TOKENS = select(tokens, users.c.name).join_from(tokens, users)
_GENERATION = select(generation.c.number).where(generation.c.id == 1).scalar_subquery()
_BY_DIGEST = _TOKENS.add_columns(_GENERATION.label("generation")).where(
    tokens.c.digest == bindparam("digest")
)


def _token(row: Row[*tuple[Any, ...]]) -> Token:
    return Token(
        id=row.id,
        user=row.name,
        label=row.label,
        created_at=row.created_at,
        expires_at=row.expires_at,
        revoked_at=row.revoked_at,
        origin=row.origin,
    )


def by_digest(tx: Connection, digest: str) -> tuple[Token, int] | None:
    """The token and the directory's generation, so that a request needs one query."""
    row = tx.execute(_BY_DIGEST, {"digest": digest}).first()
    return (_token(row), row.generation) if row else None


def find(tx: Connection, token_id: int) -> Token | None:
    if not 0 < token_id <= MAX_ID:
        return None
    row = tx.execute(_TOKENS.where(tokens.c.id == token_id)).first()
    return _token(row) if row else None


def digests_of(tx: Connection, user_id: int) -> dict[str, Token]:
    """Those that have ended too."""
    rows = tx.execute(_TOKENS.where(tokens.c.user_id == user_id))
    return {row.digest: _token(row) for row in rows}


def of_user(tx: Connection, user_id: int | None) -> list[Token]:
    """None lists everyone's."""
    query = _TOKENS if user_id is None else _TOKENS.where(tokens.c.user_id == user_id)
    return [_token(row) for row in tx.execute(query.order_by(tokens.c.id))]


def add(
    tx: Connection,
    user_id: int,
    digest: str,
    label: str,
    now: datetime,
    expires_at: datetime | None,
    origin: TokenOrigin | None = None,
) -> None:
    tx.execute(
        insert(tokens).values(
            user_id=user_id,
            digest=digest,
            label=label,
            created_at=now,
            expires_at=expires_at,
            origin=origin,
        )
    )


def revoke(tx: Connection, token_id: int, now: datetime) -> None:
    live = tokens.c.revoked_at.is_(None)
    tx.execute(update(tokens).where(tokens.c.id == token_id, live).values(revoked_at=now))


def set_expiry(tx: Connection, token_id: int, expires_at: datetime) -> None:
    tx.execute(update(tokens).where(tokens.c.id == token_id).values(expires_at=expires_at))


def revoke_short_lived(tx: Connection, user_id: int, now: datetime) -> None:
    theirs = (tokens.c.user_id == user_id) & tokens.c.origin.is_not(None)
    tx.execute(update(tokens).where(theirs, tokens.c.revoked_at.is_(None)).values(revoked_at=now))


def prune_short_lived(tx: Connection, before: datetime) -> None:
    tx.execute(delete(tokens).where(tokens.c.origin.is_not(None), tokens.c.expires_at < before))
