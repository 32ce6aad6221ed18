"""A short name that is the same for all the nodes of a metastore, and differs for any other."""

import hashlib

from sqlalchemy import Connection, select, text

from querybeat.metastore.tables import tokens

_PLACE = {
    "sqlite": "SELECT file FROM pragma_database_list WHERE name = 'main'",
    "postgresql": "SELECT current_database()",
}


def identity(tx: Connection) -> str:
    """The first token is random and is never deleted. The place tells a copy from its original."""
    first_token = tx.scalar(select(tokens.c.digest).order_by(tokens.c.id).limit(1))
    place = tx.scalar(text(_PLACE[tx.dialect.name]))
    return hashlib.sha256(f"{first_token}:{place}".encode()).hexdigest()[:10]
