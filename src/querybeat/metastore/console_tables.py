"""The console's sign-ins, and the indexes of its overview, which no success ever enters."""

from sqlalchemy import Boolean, Column, Table, Text

from querybeat.metastore.schema import Instant, metadata
from querybeat.metastore.tables import partial_index, schedules, spans

UNMENDED = "outcome IN ('failed', 'lost')"
AILING = "(failure_streak > 0 OR broken IS NOT NULL)"

sign_ins = Table(
    "sign_ins",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("token_digest", Text, nullable=False),  # So that it ends with its token.
    Column("is_link", Boolean, nullable=False),  # It can only be traded for a sign-in, once.
    Column("expires_at", Instant, nullable=False),
)

spans.append_constraint(partial_index("slot_spans_unmended", "after_time", where=UNMENDED))
schedules.append_constraint(partial_index("schedules_ailing", "namespace", "id", where=AILING))
