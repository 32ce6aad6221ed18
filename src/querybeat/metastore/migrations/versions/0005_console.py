"""The console's sign-ins, and the indexes of its overview."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("token_digest", sa.Text(), nullable=False),
        sa.Column("is_link", sa.Boolean(), nullable=False),
        sa.Column("expires_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("digest"),
    )
    unmended = sa.text("outcome IN ('failed', 'lost')")
    op.create_index(
        "slot_spans_unmended",
        "slot_spans",
        ["after_time"],
        sqlite_where=unmended,
        postgresql_where=unmended,
    )
    ailing = sa.text("(failure_streak > 0 OR broken IS NOT NULL)")
    op.create_index(
        "schedules_ailing",
        "schedules",
        ["namespace", "id"],
        sqlite_where=ailing,
        postgresql_where=ailing,
    )
