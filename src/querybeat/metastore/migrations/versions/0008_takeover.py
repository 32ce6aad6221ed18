"""What a node needs to take over another's live query."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column(
        "runs", sa.Column("unsent", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("runs", sa.Column("takeovers", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("runs", sa.Column("bookmark", sa.Text(), nullable=True))
    op.create_table(
        "run_pages",
        sa.Column("run_id", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("page", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("run_id", "number"),
    )
