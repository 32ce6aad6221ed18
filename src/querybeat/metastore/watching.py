"""The digest of a schedule's `when_changed` tables that its latest work is known to cover."""

from sqlalchemy import Connection, select, update

from querybeat.metastore.tables import schedules


def covered(tx: Connection, schedule_id: int) -> str | None:
    digest: str | None = tx.scalar(select(schedules.c.watched).where(schedules.c.id == schedule_id))
    return digest


def cover(tx: Connection, schedule_id: int, digest: str | None) -> None:
    """With None, the next run works whatever its tables hold."""
    tx.execute(update(schedules).where(schedules.c.id == schedule_id).values(watched=digest))
