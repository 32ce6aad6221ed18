"""Hears other nodes' changes through PostgreSQL's LISTEN."""

import logging
import threading

import psycopg

from querybeat.metastore.store import CHANGES_CHANNEL, Metastore

log = logging.getLogger(__name__)


def listen(store: Metastore, stop: threading.Event) -> None:
    """Runs until `stop`. The scheduler's slow poll covers whatever is missed meanwhile."""
    _, parameters = store.engine.dialect.create_connect_args(store.engine.url)
    while not stop.is_set():
        try:
            with psycopg.connect(**parameters, autocommit=True) as connection:
                connection.execute(f"LISTEN {CHANGES_CHANNEL}")
                while not stop.is_set():
                    for _ in connection.notifies(timeout=1):
                        store.changed()
        except psycopg.Error as error:
            log.debug("Not listening for changes: %s", error)
            stop.wait(1)
