"""Copies a SQLite metastore while it is in use."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import cast

from querybeat.errors import QuerybeatError
from querybeat.metastore.store import Metastore


def copy_sqlite(store: Metastore, target: Path) -> None:
    """In one step, which reads one snapshot and keeps no writer waiting."""
    try:
        with store.read() as tx, closing(sqlite3.connect(target)) as copy:
            cast(sqlite3.Connection, tx.connection.driver_connection).backup(copy)
    except sqlite3.Error as error:
        raise QuerybeatError(f"Cannot back up the metastore to {target}: {error}") from None
