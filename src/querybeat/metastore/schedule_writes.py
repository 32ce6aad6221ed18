"""Writes schedules and their versions, any number in one statement.

Rows are encoded apart from being written, so that a large change can do that before its
transaction begins.
"""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple, get_args, get_type_hints

from sqlalchemy import Connection, exc, update

from querybeat.errors import Conflict
from querybeat.metastore import audit, codecs
from querybeat.metastore.db.batch import Batch
from querybeat.metastore.db.columns import micros
from querybeat.metastore.schedules import name_key
from querybeat.metastore.tables import versions
from querybeat.model.audit import Deed, Doer
from querybeat.model.schedule import Schedule, ScheduleState


class ScheduleRow(NamedTuple):
    """As the table holds it, with instants in microseconds."""

    id: int
    uuid: str
    namespace: str
    name: str
    name_key: str | None
    owner: str
    cluster: str
    state: str
    state_reason: str | None
    broken: str | None
    version: int
    next_slot: int | None
    last_slot: int | None
    sequence: int
    failure_streak: int
    skips_left: int
    deadline_slot: int | None
    deadline_at: int | None
    created_at: int
    updated_at: int

    @classmethod
    def of(cls, schedule: Schedule) -> "ScheduleRow":
        is_dropped = schedule.state is ScheduleState.DROPPED
        return cls(
            id=schedule.id,
            uuid=schedule.uuid,
            namespace=schedule.namespace,
            name=schedule.name,
            name_key=None if is_dropped else name_key(schedule.name),
            owner=schedule.owner,
            cluster=schedule.definition.cluster,
            state=schedule.state.value,
            state_reason=schedule.state_reason,
            broken=schedule.broken,
            version=schedule.version,
            next_slot=_micros(schedule.next_slot),
            last_slot=_micros(schedule.last_slot),
            sequence=schedule.sequence,
            failure_streak=schedule.failure_streak,
            skips_left=schedule.skips_left,
            deadline_slot=_micros(schedule.deadline_slot),
            deadline_at=None if is_dropped else _micros(schedule.deadline_at),
            created_at=micros(schedule.created_at),
            updated_at=micros(schedule.updated_at),
        )


class VersionRow(NamedTuple):
    number: int
    definition: str
    last_slot: int | None
    first_slot: int | None
    renamed_from: str | None
    renamed_to: str | None
    author: str
    created_at: int

    @classmethod
    def of(cls, schedule: Schedule, author: str, renamed_from: str | None = None) -> "VersionRow":
        return cls(
            number=schedule.version,
            definition=codecs.DEFINITION.dump(schedule.definition),
            last_slot=_micros(schedule.last_slot),
            first_slot=_micros(schedule.last_slot and schedule.next_slot),
            renamed_from=renamed_from,
            renamed_to=renamed_from and schedule.name,
            author=author,
            created_at=micros(schedule.updated_at),
        )


def _micros(instant: datetime | None) -> int | None:
    return None if instant is None else micros(instant)


def _columns_of(row: type) -> dict[str, type]:
    """For a `Batch`, in which any column may be NULL."""
    return {name: (*get_args(hint), hint)[0] for name, hint in get_type_hints(row).items()}


_COLUMNS = _columns_of(ScheduleRow)
_GIVEN = ", ".join(name for name in _COLUMNS if name != "id")
_CHANGEABLE = [name for name in _COLUMNS if name not in ("id", "uuid", "namespace", "created_at")]

_INSERT = f"""
    INSERT INTO schedules ({_GIVEN}, pruned_rerun, blocked, due_at)
    SELECT {_GIVEN}, 0, false, CASE WHEN state = 'enabled' THEN next_slot END
    FROM {{batch}} WHERE true
    ON CONFLICT (namespace, name_key) DO NOTHING
    RETURNING uuid, id
"""
_ADD = Batch(_INSERT, **_COLUMNS)
_CREATE_ON_POSTGRES = Batch(
    f"""
    WITH added AS ({_INSERT}),
      versioned AS (
        INSERT INTO schedule_versions
          (schedule_id, number, definition, slots_after, author, created_at)
        SELECT id, 1, :definition, 0, :author, :created_at FROM added),
      logged AS ({audit.APPEND_ONE})
    SELECT id FROM added
    """,
    **_COLUMNS,
)


def create(tx: Connection, row: ScheduleRow, version: VersionRow, doer: Doer, deed: Deed) -> int:
    """Adds one schedule, its first version and its audit entry, in one round trip to a server."""
    if tx.dialect.name != "postgresql":
        [schedule_id] = add(tx, [row])
        add_versions(tx, [(schedule_id, version)])
        audit.append_all(tx, doer, [deed])
        return schedule_id
    added = _CREATE_ON_POSTGRES.execute(
        tx, [row], **version._asdict(), **audit.parameters_of(doer, deed)
    )
    if not added:
        raise _name_taken(row)
    return int(added[0][0])


def add(tx: Connection, rows: Sequence[ScheduleRow]) -> list[int]:
    """Ignores their ids, and returns the new ones. Follow with `add_versions`."""
    if not rows:
        return []
    ids: dict[str, int] = dict(_ADD.execute(tx, rows))
    for row in rows:
        if row.uuid not in ids:
            raise _name_taken(row)
    return [ids[row.uuid] for row in rows]


# The planner looks again at once only at a schedule that waited for more than its next slot.
# Thousands of needless looks would be ahead of every run that falls due meanwhile.
_SAVE = Batch(
    f"""
    UPDATE schedules
    SET {", ".join(f"{name} = batch.{name}" for name in _CHANGEABLE)},
        due_at = CASE
          WHEN batch.state = 'dropped' THEN NULL
          WHEN schedules.blocked OR schedules.broken IS NOT NULL
            OR schedules.due_at <= batch.updated_at
            OR schedules.due_at <> coalesce(schedules.next_slot, 0) THEN batch.updated_at
          WHEN batch.state <> 'enabled' THEN NULL
          WHEN batch.next_slot < batch.updated_at THEN batch.updated_at
          ELSE batch.next_slot
        END
    FROM {{batch}} WHERE schedules.id = batch.id
    """,
    **_COLUMNS,
)


def save(tx: Connection, schedule: Schedule) -> None:
    """Write back a locked schedule."""
    save_all(tx, [ScheduleRow.of(schedule)])


def save_all(tx: Connection, rows: Sequence[ScheduleRow]) -> None:
    """They are locked. One that takes another name must be the only one."""
    if rows:
        try:
            _SAVE.execute(tx, rows)
        except exc.IntegrityError:
            raise _name_taken(rows[0]) from None


def _name_taken(row: ScheduleRow) -> Conflict:
    return Conflict(
        f"Scheduled query with name: {row.name}@{row.namespace} already exists. "
        "Choose another name, or use CREATE OR REPLACE."
    )


_STORED = Batch(
    f"SELECT schedules.id, {_GIVEN} FROM {{batch}} CROSS JOIN schedules WHERE id = batch.wanted",
    wanted=int,
)


def outdated(tx: Connection, rows: Collection[ScheduleRow]) -> list[int]:
    """The ids of those that are no longer stored like this. It decodes nothing."""
    if not rows:
        return []
    stored = set(_STORED.execute(tx, [(row.id,) for row in rows]))
    return [row.id for row in rows if row not in stored]


# A backfill can run slots before the planner has reached any. With no slot at all, `slots_after`
# is 0, since NULL means "not recorded".
_ADD_VERSIONS = Batch(
    """
    INSERT INTO schedule_versions (
        schedule_id, number, definition, slots_after,
        first_slot, renamed_from, renamed_to, author, created_at)
    SELECT schedule_id, number, definition,
        coalesce(
          last_slot,
          CASE WHEN number > 1 THEN (
            SELECT max(nominal_time) FROM runs
            WHERE runs.schedule_id = batch.schedule_id AND rerun_number IS NOT NULL) END,
          0),
        first_slot, renamed_from, renamed_to, author, created_at
    FROM {batch}
    """,
    schedule_id=int,
    **_columns_of(VersionRow),
)


def add_versions(tx: Connection, new: Sequence[tuple[int, VersionRow]]) -> None:
    """Each after its schedule's id."""
    if new:
        _ADD_VERSIONS.execute(tx, [(schedule_id, *version) for schedule_id, version in new])


def amend_version(tx: Connection, schedule: Schedule) -> None:
    """For what a definition holds beside its meaning, such as the digests of its scripts."""
    it = (versions.c.schedule_id == schedule.id) & (versions.c.number == schedule.version)
    stored = codecs.DEFINITION.dump(schedule.definition)
    tx.execute(update(versions).where(it).values(definition=stored))
