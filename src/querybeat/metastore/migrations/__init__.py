"""Brings a metastore up to this release's schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import Connection, exc

from querybeat.errors import Invalid
from querybeat.metastore.db.store import Metastore

_MIGRATION_LOCK = 0x71626561  # Any number that other programs are unlikely to use.


def _config() -> Config:
    config = Config()
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    return config


def is_current(tx: Connection) -> bool:
    """Raises Invalid if it is ahead of this release."""
    known = [each.revision for each in ScriptDirectory.from_config(_config()).walk_revisions()]
    current = MigrationContext.configure(tx).get_current_revision()
    if current and current not in known:
        raise Invalid(
            f"The metastore was written by a newer release (schema {current}). "
            "Upgrade Querybeat on this node."
        )
    return current == known[0]


def upgrade(store: Metastore) -> None:
    with upgrading(store):
        pass


@contextmanager
def upgrading(store: Metastore) -> Iterator[Connection]:
    """In one transaction with the block, and one node at a time."""
    config = _config()
    try:
        with store.write() as tx:
            if store.is_postgres:
                tx.exec_driver_sql("SET LOCAL lock_timeout = 0")
                tx.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = '1min'")
                tx.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
            if not is_current(tx):
                config.attributes["connection"] = tx
                command.upgrade(config, "head")
            yield tx
    except exc.DatabaseError as error:
        cause = str(error.orig).partition("\n")[0]
        raise Invalid(
            f"The metastore cannot be set up: {cause}. "
            "Give Querybeat a database of its own in which it may create tables."
        ) from error
