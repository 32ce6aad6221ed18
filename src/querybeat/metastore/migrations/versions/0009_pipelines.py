"""What a run wrote, whether it had anything to do, and what its loads and checks found."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("runs", sa.Column("rows_written", sa.BigInteger(), nullable=True))
    op.add_column(
        "runs", sa.Column("unchanged", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("runs", sa.Column("report", sa.Text(), nullable=True))
    op.add_column("outbox", sa.Column("schedule_id", sa.BigInteger(), nullable=True))
    op.add_column("outbox", sa.Column("run_id", sa.BigInteger(), nullable=True))
    op.create_table(
        "row_states",
        sa.Column("schedule_id", sa.BigInteger(), primary_key=True, autoincrement=False),
        sa.Column("slot", sa.BigInteger(), nullable=False),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("run_id", sa.BigInteger(), nullable=False),
        sa.Column("has_rows", sa.Boolean(), nullable=False),
        sa.Column("told", sa.Text(), nullable=False),
    )
    op.add_column("schedules", sa.Column("watched", sa.Text(), nullable=True))
