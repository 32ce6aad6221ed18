"""What runs waited for, slots that were marked done, renames, and indexes for looking back."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    _count_waits()
    op.add_column("runs", sa.Column("marked_done", sa.Text(), nullable=True))
    for name in ("renamed_from", "renamed_to", "renamed_after"):
        op.add_column("schedule_versions", sa.Column(name, sa.Text(), nullable=True))
    _index_the_past()


def _count_waits() -> None:
    """Runs that exist keep NULL, since nobody counted their waits."""
    waits = ("waited_for_inputs", "waited_for_place", "waited_for_cluster")
    for name in (*waits, "wait_began_at", "closed_clock"):
        op.add_column("runs", sa.Column(name, sa.BigInteger(), nullable=True))
    op.add_column("schedules", sa.Column("behind_since", sa.BigInteger(), nullable=True))
    op.add_column(
        "clusters", sa.Column("is_full", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column(
        "clusters", sa.Column("closed_for", sa.BigInteger(), nullable=False, server_default="0")
    )
    op.add_column("clusters", sa.Column("closed_since", sa.BigInteger(), nullable=True))
    op.execute("UPDATE clusters SET closed_since = state_since WHERE paused OR state <> 'up'")


def _index_the_past() -> None:
    is_long = "finished_at - started_at >= 300000000"
    indexes = (
        ("runs_long", "runs", ["finished_at", "started_at"], is_long),
        ("slot_spans_skipped", "slot_spans", ["last_time", "schedule_id"], "outcome = 'skipped'"),
    )
    for name, table, columns, condition in indexes:
        where = sa.text(condition)
        op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)
