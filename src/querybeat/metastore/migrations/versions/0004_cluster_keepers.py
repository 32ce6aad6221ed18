"""Which node keeps each cluster that sleeps or scales."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "cluster_keepers",
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("cluster", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=True),
        sa.Column("visited_at", sa.BigInteger(), nullable=True),
        sa.PrimaryKeyConstraint("namespace", "cluster"),
    )
