"""Tables, migrations and every metastore query. A query takes the transaction as `tx`."""

from sqlalchemy import Connection as Transaction

from querybeat.metastore.db.clock import Clock
from querybeat.metastore.db.store import Metastore

__all__ = ["Clock", "Metastore", "Transaction"]
