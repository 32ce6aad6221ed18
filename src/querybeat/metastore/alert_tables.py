"""Channels, the alerts on their way to them, and the outages that they were told of."""

from sqlalchemy import BigInteger, Boolean, Column, Connection, Index, Integer, Table, Text
from sqlalchemy.dialects import postgresql, sqlite

from querybeat.metastore.schema import Codec, Id, Instant, Json, Word, metadata
from querybeat.metastore.tables import partial_index
from querybeat.model.alert import Alert, AlertKind

UNSENT = "sent_at IS NULL"

channels = Table(
    "channels",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("name", Text, nullable=False),
    Column("name_key", Text, nullable=False),
    Column("url", Text, nullable=False),
    Column("service", Text, nullable=False),
    Column("fallback", Boolean, nullable=False),
    Column("fallback_user", Text),
    Column("failures", Integer, nullable=False),
    Column("last_error", Text),
    Column("last_sent_at", Instant),
    Column("courier", Text),  # The one that is delivering to it.
    Column("held_until", Instant),  # The end of that courier's lease, or of a back-off.
    Index("channels_name", "name_key", unique=True),
)

outbox = Table(
    "outbox",
    metadata,
    Column("id", Id, primary_key=True),
    Column("channel_id", BigInteger, nullable=False),
    Column("alert", Json(Codec(Alert)), nullable=False),
    Column("kind", Word(AlertKind), nullable=False),  # Copied from the alert, for a digest's sums.
    Column("schedule_name", Text),  # Likewise.
    Column("for_digest", Boolean, nullable=False),
    Column("digest_id", BigInteger),  # The id of the entry that leads its digest.
    Column("attempts", Integer, nullable=False),
    Column("created_at", Instant, nullable=False),
    Column("due_at", Instant, nullable=False),
    Column("sent_at", Instant),
    partial_index("outbox_unsent", "channel_id", "due_at", where=UNSENT),
    partial_index("outbox_digest", "digest_id", where="digest_id IS NOT NULL"),
    partial_index("outbox_sent", "sent_at", where="sent_at IS NOT NULL"),
    sqlite_autoincrement=True,
)

outages = Table(
    "outages",
    metadata,
    Column("cluster", Text, primary_key=True),
    Column("channel_id", BigInteger, primary_key=True),
    Column("told_at", Instant, nullable=False),
    Column("late_slots", Integer, nullable=False),
)


def insert_if_new(tx: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    if tx.dialect.name == "postgresql":
        return postgresql.insert(table).on_conflict_do_nothing()
    return sqlite.insert(table).on_conflict_do_nothing()
