"""Claims apart from attempts, backfills that resume, repeated requests, outages by namespace."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    for name in ("claims", "worked_ms"):
        op.add_column("runs", sa.Column(name, sa.Integer(), nullable=False, server_default="0"))
    for name in ("attempt_open", "partly_committed", "restored"):
        op.add_column(
            "runs", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())
        )
    for name in ("slots_after", "first_slot"):
        op.add_column("schedule_versions", sa.Column(name, sa.BigInteger(), nullable=True))
    op.create_table(
        "backfill_parts",
        sa.Column("id", ID, nullable=False),
        sa.Column("backfill_id", sa.BigInteger(), nullable=False),
        sa.Column("schedule_id", sa.BigInteger(), nullable=False),
        sa.Column("seen_run_id", sa.BigInteger(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("reruns", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "request_keys",
        sa.Column("user_name", sa.Text(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("fingerprint", sa.Text(), nullable=False),
        sa.Column("node", sa.Text(), nullable=False),
        sa.Column("status", sa.Integer(), nullable=True),
        sa.Column("reply", sa.LargeBinary(), nullable=True),
        sa.Column("created_at", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("user_name", "key"),
    )
    op.create_index("request_keys_age", "request_keys", ["created_at"])
    _key_outages_by_namespace()
    _index_health()


def _index_health() -> None:
    op.drop_index("schedules_ailing", "schedules")
    op.drop_index("slot_spans_unmended", "slot_spans")
    to_mend = (
        "(outcome IN ('failed', 'lost') AND reason <> 'cancelled'"
        " OR reason = 'missed, which leaves a gap in its windows')"
    )
    indexes = (
        ("schedules_broken", "schedules", ["id"], "broken IS NOT NULL"),
        ("schedules_auto_disabled", "schedules", ["namespace", "id"], "state = 'auto_disabled'"),
        ("slot_spans_to_mend", "slot_spans", ["schedule_id", "after_time"], to_mend),
        ("runs_manual", "runs", ["schedule_id", "id"], "kind = 'manual'"),
    )
    for name, table, columns, condition in indexes:
        where = sa.text(condition)
        op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)


def _key_outages_by_namespace() -> None:
    """An open outage goes to each namespace in which that cluster is not up."""
    op.create_table(
        "cluster_outages",
        sa.Column("namespace", sa.Text(), nullable=False),
        sa.Column("cluster", sa.Text(), nullable=False),
        sa.Column("channel_id", sa.BigInteger(), nullable=False),
        sa.Column("told_at", sa.BigInteger(), nullable=False),
        sa.Column("late_slots", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("namespace", "cluster", "channel_id"),
    )
    op.execute(
        """
        INSERT INTO cluster_outages (namespace, cluster, channel_id, told_at, late_slots)
        SELECT clusters.namespace, outages.cluster, channel_id, told_at, late_slots
        FROM outages JOIN clusters ON clusters.name = outages.cluster AND clusters.state <> 'up'
        """
    )
    op.drop_table("outages")
