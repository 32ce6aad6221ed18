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
