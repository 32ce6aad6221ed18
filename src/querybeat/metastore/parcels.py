"""What the console puts aside for a user's next page, when a cookie is too small for it.

A parcel is a row among the request keys, and is pruned with them.
"""

from datetime import datetime

from sqlalchemy import Connection, delete, insert, select

from querybeat.metastore.request_keys import LIFETIME
from querybeat.metastore.tables import request_keys

_PREFIX = "parcel\n"  # No header holds a line break, so no request's key can be a parcel's.
_MOST_PER_USER = 20


def add(tx: Connection, user_name: str, ticket: str, content: bytes, now: datetime) -> None:
    """Makes room by deleting the user's oldest."""
    columns = request_keys.c
    theirs = (columns.user_name == user_name) & columns.key.startswith(_PREFIX)
    newest = select(columns.key).where(theirs).order_by(columns.created_at.desc())
    tx.execute(
        delete(request_keys).where(theirs, columns.key.not_in(newest.limit(_MOST_PER_USER - 1)))
    )
    row = {"user_name": user_name, "key": _PREFIX + ticket, "reply": content, "created_at": now}
    tx.execute(insert(request_keys).values(fingerprint="", node="", **row))


def content_of(tx: Connection, user_name: str, ticket: str, now: datetime) -> bytes | None:
    columns = request_keys.c
    query = select(columns.reply).where(
        columns.user_name == user_name,
        columns.key == _PREFIX + ticket,
        columns.created_at >= now - LIFETIME,
    )
    content: bytes | None = tx.scalar(query)
    return content
