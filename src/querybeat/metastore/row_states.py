"""What each schedule with `notify_on = 'rows'` last found, and whom it told."""

from dataclasses import asdict, dataclass, fields
from datetime import datetime

from sqlalchemy import Connection, delete, select

from querybeat.metastore.db.batch import upsert
from querybeat.metastore.tables import row_states


@dataclass(frozen=True, slots=True, kw_only=True)
class RowState:
    # The newest run that gave an answer.
    slot: datetime
    started_at: datetime
    run_id: int
    has_rows: bool
    told: tuple[str, ...]  # The channels that know of those rows, by their names' keys.

    def is_newer_than(self, other: "RowState") -> bool:
        ours = (self.slot, self.started_at, self.run_id)
        return ours > (other.slot, other.started_at, other.run_id)


_SELECT = select(*(row_states.c[field.name] for field in fields(RowState)))


def get(tx: Connection, schedule_id: int) -> RowState | None:
    row = tx.execute(_SELECT.where(row_states.c.schedule_id == schedule_id)).mappings().first()
    return RowState(**row) if row else None


def save(tx: Connection, schedule_id: int, state: RowState) -> None:
    """The schedule is locked."""
    values = asdict(state)
    statement = upsert(tx, row_states).values(schedule_id=schedule_id, **values)
    tx.execute(statement.on_conflict_do_update(index_elements=["schedule_id"], set_=values))


def forget(tx: Connection, schedule_id: int) -> None:
    tx.execute(delete(row_states).where(row_states.c.schedule_id == schedule_id))
