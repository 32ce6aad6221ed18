"""Waits, slots that were marked done, renames, indexes for looking back, and worksheets."""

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
    _keep_sheets()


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


def _keep_sheets() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "sheets",
        sa.Column("number", serial, primary_key=True),
        sa.Column("id", sa.Text(), nullable=False, unique=True),
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("owner", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("cancelled_by", sa.Text(), nullable=True),
        sa.Column("started_at", sa.BigInteger(), nullable=False),
        sa.Column("finished_at", sa.BigInteger(), nullable=True),
        sa.Column("setup", sa.Text(), nullable=False),
        sa.Column("sql", sa.Text(), nullable=False),
        sa.Column("progress", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sqlite_autoincrement=True,
    )
    op.create_index("sheets_owner", "sheets", ["owner", "number"])
    of_its_sheet = sa.ForeignKey("sheets.id", ondelete="CASCADE")
    op.create_table(
        "sheet_rows",
        sa.Column("id", serial, primary_key=True),
        sa.Column("sheet_id", sa.Text(), of_its_sheet, nullable=False),
        sa.Column("statement", sa.Integer(), nullable=False),
        sa.Column("batch", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sqlite_autoincrement=True,
    )
    place = ["sheet_id", "statement", "batch"]
    op.create_index("sheet_rows_place", "sheet_rows", place, unique=True)
