"""Sign-ins to the console, known only by their digests."""

from datetime import datetime

from sqlalchemy import Connection, delete, insert, select

from querybeat.metastore.tables import sign_ins


def add(
    tx: Connection, digest: str, token_digest: str, expires_at: datetime, *, is_link: bool
) -> None:
    row = {"digest": digest, "token_digest": token_digest, "expires_at": expires_at}
    tx.execute(insert(sign_ins).values(is_link=is_link, **row))


def token_digest_of(tx: Connection, digest: str, now: datetime) -> str | None:
    query = select(sign_ins.c.token_digest).where(
        sign_ins.c.digest == digest, ~sign_ins.c.is_link, sign_ins.c.expires_at > now
    )
    token_digest: str | None = tx.scalar(query)
    return token_digest


def take_link(tx: Connection, digest: str, now: datetime) -> str | None:
    """Its token's digest, for the first to ask."""
    link = delete(sign_ins).where(
        sign_ins.c.digest == digest, sign_ins.c.is_link, sign_ins.c.expires_at > now
    )
    token_digest: str | None = tx.scalar(link.returning(sign_ins.c.token_digest))
    return token_digest


def remove(tx: Connection, digest: str) -> None:
    tx.execute(delete(sign_ins).where(sign_ins.c.digest == digest))


def prune(tx: Connection, now: datetime) -> None:
    tx.execute(delete(sign_ins).where(sign_ins.c.expires_at <= now))
