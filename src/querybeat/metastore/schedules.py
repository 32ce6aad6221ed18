"""Schedules and their versions, as users read and change them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    Connection,
    Select,
    bindparam,
    case,
    delete,
    exc,
    func,
    insert,
    select,
    text,
    update,
)

from querybeat.caching import MEGABYTE, Cache, cached
from querybeat.errors import Conflict
from querybeat.limits import MAX_ID
from querybeat.metastore import codecs, health
from querybeat.metastore.db.batch import among
from querybeat.metastore.tables import links, runs, schedules, versions
from querybeat.model.definition import Definition
from querybeat.model.filters import ScheduleFilter
from querybeat.model.run import RunKind
from querybeat.model.schedule import Schedule, ScheduleRef, ScheduleState, Version
from querybeat.model.trigger_history import Edit, TriggerHistory

_FIELDS = [field.name for field in fields(Schedule) if field.name != "definition"]
CURRENT_VERSION = (versions.c.schedule_id == schedules.c.id) & (
    versions.c.number == schedules.c.version
)
SELECT = select(*(schedules.c[name] for name in _FIELDS), versions.c.definition).join_from(
    schedules, versions, CURRENT_VERSION
)
_BY_NAME = SELECT.where(
    schedules.c.namespace == bindparam("namespace"), schedules.c.name_key == bindparam("key")
)
ANY_NAME = func.coalesce(schedules.c.name_key, func.lower(schedules.c.name))
_INSERT = insert(schedules).returning(schedules.c.id)
_INSERT_VERSION = insert(versions)
_NO_SLOT = datetime(1970, 1, 1, tzinfo=UTC)  # As `slots_after`, where NULL means "not recorded".
_LINKS_LOCK = 0x71626C6B  # Any number that other programs are unlikely to use.


@cached(Cache(32 * MEGABYTE, codecs.weight_of_job))
def definition_from(stored: str) -> Definition:
    return codecs.load_or_unreadable(codecs.DEFINITION, stored)


def name_key(name: str) -> str:
    return name.casefold()


def from_row(row: Sequence[Any]) -> Schedule:
    values = dict(zip(_FIELDS, row, strict=False))
    return Schedule(**values, definition=definition_from(row[len(_FIELDS)]))


def get(tx: Connection, schedule_id: int) -> Schedule | None:
    if not 0 < schedule_id <= MAX_ID:
        return None
    row = tx.execute(SELECT.where(schedules.c.id == schedule_id)).first()
    return from_row(row) if row else None


def lock(tx: Connection, schedule_id: int) -> Schedule | None:
    """Every writer locks a schedule before its runs, which keeps writers from deadlocking."""
    # Not one statement: after waiting for the lock, a join would miss a new version.
    tx.execute(select(schedules.c.id).where(schedules.c.id == schedule_id).with_for_update())
    return get(tx, schedule_id)


def named(tx: Connection, namespace: str, name: str) -> Schedule | None:
    row = tx.execute(_BY_NAME, {"namespace": namespace, "key": name_key(name)}).first()
    return from_row(row) if row else None


def several(tx: Connection, ids: Iterable[int]) -> list[Schedule]:
    rows = tx.execute(SELECT.where(among(schedules.c.id, ids)).order_by(schedules.c.id))
    return [from_row(row) for row in rows]


def matching(
    tx: Connection, wanted: ScheduleFilter, *, offset: int = 0, limit: int | None = None
) -> list[Schedule]:
    """In the order of their ids, but for `name_first`."""
    # Written as an expression, the namespace cannot draw SQLite to the index of names, which
    # would have it sort every schedule to find one page.
    namespace = schedules.c.namespace + ""
    page = filtered(select(schedules.c.id).where(namespace == wanted.namespace), wanted)
    if wanted.name_first:
        key = name_key(wanted.name_first)
        closeness = case((schedules.c.name_key == key, 0), (ANY_NAME.in_([key]), 1), else_=2)
        page = page.order_by(closeness)
    page = page.order_by(schedules.c.id).offset(min(offset, MAX_ID)).limit(limit)
    ids = tx.scalars(page).all()
    found = {schedule.id: schedule for schedule in several(tx, ids)}
    return [found[each] for each in ids if each in found]


def count(tx: Connection, wanted: ScheduleFilter) -> int:
    # An expression, so that SQLite starts from the few that are unwell and not from every name.
    unwell = wanted.failing or wanted.to_mend
    namespace = schedules.c.namespace + "" if unwell else schedules.c.namespace
    in_namespace = select(func.count()).where(namespace == wanted.namespace)
    return tx.execute(filtered(in_namespace, wanted)).scalar_one()


def filtered(query: Select[int], wanted: ScheduleFilter) -> Select[int]:
    """By all but the namespace."""
    column = schedules.c
    if wanted.states is None:
        query = query.where(column.state != ScheduleState.DROPPED)
    else:
        query = query.where(column.state.in_(wanted.states))
    if wanted.name:
        query = query.where(ANY_NAME.in_([name_key(wanted.name)]))
    if wanted.name_contains:
        query = query.where(ANY_NAME.contains(name_key(wanted.name_contains), autoescape=True))
    if wanted.owner:
        query = query.where(column.owner == wanted.owner)
    if wanted.cluster:
        query = query.where(column.cluster == wanted.cluster)
    if wanted.ended is not None:
        ended = column.next_slot.is_(None)
        query = query.where(ended if wanted.ended else ~ended)
    if wanted.done is not None:
        under_way = select(runs.c.id).where(
            runs.c.schedule_id == column.id,
            runs.c.kind == RunKind.SLOT,
            runs.c.finished_at.is_(None),
        )
        done = column.next_slot.is_(None) & ~under_way.exists()
        query = query.where(done if wanted.done else ~done)
    conditions = {health.IS_FAILING: wanted.failing, health.HAS_SLOTS_TO_MEND: wanted.to_mend}
    for condition, holds in conditions.items():
        if holds is not None:
            query = query.where(text(condition if holds else f"NOT {condition}"))
    if wanted.hidden:
        query = query.where(~among(column.id, wanted.hidden))
    return query


def references(tx: Connection, namespace: str) -> list[ScheduleRef]:
    query = select(schedules.c.id, schedules.c.name, schedules.c.owner)
    return [
        ScheduleRef(*row) for row in tx.execute(query.where(schedules.c.namespace == namespace))
    ]


def names_by_uuid(tx: Connection, uuids: Collection[str]) -> dict[str, str]:
    """Also of dropped ones, until retention has removed them."""
    query = select(schedules.c.uuid, schedules.c.name).where(schedules.c.uuid.in_(uuids))
    return {row.uuid: row.name for row in tx.execute(query)}


def names_near(tx: Connection, namespace: str, name: str) -> list[str]:
    """The names that sort beside this one, to suggest one of them for a misspelling."""
    key = schedules.c.name_key
    query = select(schedules.c.name).where(schedules.c.namespace == namespace).limit(100)
    before = tx.scalars(query.where(key < name_key(name)).order_by(key.desc()))
    after = tx.scalars(query.where(key >= name_key(name)).order_by(key))
    return [*before, *after]


def add(tx: Connection, schedule: Schedule, author: str) -> int:
    """Ignores `schedule.id` and returns the new one."""
    row = _columns(schedule) | {"pruned_rerun": 0, "blocked": False}
    row["due_at"] = schedule.next_slot if schedule.enabled else None
    try:
        schedule_id: int = tx.execute(_INSERT, row).scalar_one()
    except exc.IntegrityError:
        raise name_taken(schedule.namespace, schedule.name) from None
    add_version(tx, schedule_id, schedule, author)
    return schedule_id


def add_version(
    tx: Connection,
    schedule_id: int,
    schedule: Schedule,
    author: str,
    renamed_from: str | None = None,
) -> None:
    version = {
        "schedule_id": schedule_id,
        "number": schedule.version,
        "definition": codecs.DEFINITION.dump(schedule.definition),
        "slots_after": schedule.last_slot or _newest_backfilled(tx, schedule_id, schedule),
        "first_slot": schedule.last_slot and schedule.next_slot,
        "renamed_from": renamed_from,
        "renamed_to": renamed_from and schedule.name,
        "author": author,
        "created_at": schedule.updated_at,
    }
    tx.execute(_INSERT_VERSION, version)


def amend_version(tx: Connection, schedule: Schedule) -> None:
    """For what a definition holds beside its meaning, such as the digests of its scripts."""
    it = (versions.c.schedule_id == schedule.id) & (versions.c.number == schedule.version)
    stored = codecs.DEFINITION.dump(schedule.definition)
    tx.execute(update(versions).where(it).values(definition=stored))


def _newest_backfilled(tx: Connection, schedule_id: int, schedule: Schedule) -> datetime:
    """A backfill can run slots before the planner has reached any."""
    if schedule.version == 1:
        return _NO_SLOT
    of_slots = (runs.c.schedule_id == schedule_id) & runs.c.rerun_number.is_not(None)
    return tx.scalar(select(func.max(runs.c.nominal_time)).where(of_slots)) or _NO_SLOT


def save(tx: Connection, schedule: Schedule) -> None:
    """Write back a locked schedule, and have the planner look at it again."""
    due_at = None if schedule.state is ScheduleState.DROPPED else schedule.updated_at
    change = update(schedules).where(schedules.c.id == schedule.id)
    try:
        tx.execute(change, _columns(schedule) | {"due_at": due_at})
    except exc.IntegrityError:
        raise name_taken(schedule.namespace, schedule.name) from None


def _columns(schedule: Schedule) -> dict[str, Any]:
    row = {name: getattr(schedule, name) for name in _FIELDS if name != "id"}
    dropped = schedule.state is ScheduleState.DROPPED
    row["name_key"] = None if dropped else name_key(schedule.name)
    row["cluster"] = schedule.definition.cluster
    row["deadline_at"] = None if dropped else schedule.deadline_at
    return row


def name_taken(namespace: str, name: str) -> Conflict:
    return Conflict(
        f"Scheduled query with name: {name}@{namespace} already exists. "
        "Choose another name, or use CREATE OR REPLACE."
    )


def pause_owned_by(tx: Connection, owner: str, reason: str, now: datetime) -> int:
    enabled = (schedules.c.owner == owner) & (schedules.c.state == ScheduleState.ENABLED)
    return _pause(tx, enabled, reason, now)


def pause_all(tx: Connection, reason: str, now: datetime) -> int:
    return _pause(tx, schedules.c.state == ScheduleState.ENABLED, reason, now)


def _pause(tx: Connection, which: Any, reason: str, now: datetime) -> int:
    paused = {"state": ScheduleState.PAUSED, "state_reason": reason, "updated_at": now}
    return tx.execute(update(schedules).where(which).values(paused)).rowcount


def history(tx: Connection, schedule_id: int) -> list[Version]:
    """Newest first."""
    query = select(versions).where(versions.c.schedule_id == schedule_id)
    return [
        Version(
            row.number,
            definition_from(row.definition),
            row.author,
            row.created_at,
            row.renamed_from,
            row.renamed_to,
        )
        for row in tx.execute(query.order_by(versions.c.number.desc()))
    ]


def trigger_history(tx: Connection, schedule_id: int) -> TriggerHistory:
    return trigger_histories(tx, [schedule_id])[schedule_id]


def trigger_histories(tx: Connection, ids: Collection[int]) -> dict[int, TriggerHistory]:
    if not ids:
        return {}
    query = select(versions).where(among(versions.c.schedule_id, ids))
    edits: dict[int, list[Edit]] = defaultdict(list)
    for row in tx.execute(query.order_by(versions.c.number.desc())):
        slots_after = row.slots_after or row.created_at  # Missing before revision 0007.
        edit = Edit(definition_from(row.definition), slots_after, row.first_slot)
        edits[row.schedule_id].append(edit)
    return {each: TriggerHistory(edits[each]) for each in ids}


def former_names(tx: Connection, ids: Collection[int]) -> dict[str, int]:
    """By the key of each name that one of these schedules has given up, the last to do so."""
    query = select(versions.c.renamed_from, versions.c.schedule_id).where(
        among(versions.c.schedule_id, ids), versions.c.renamed_from.is_not(None)
    )
    return {
        name_key(name): each for name, each in tx.execute(query.order_by(versions.c.created_at))
    }


def with_renamed(names: Iterable[str], old: str, new: str) -> tuple[str, ...]:
    return tuple(new if name_key(name) == name_key(old) else name for name in names)


def lock_links(tx: Connection) -> None:
    """One change of links at a time, or two could each add half of a cycle."""
    if tx.dialect.name == "postgresql":
        tx.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_LINKS_LOCK})")


def set_upstreams(tx: Connection, schedule_id: int, upstream_ids: Collection[int]) -> None:
    tx.execute(delete(links).where(links.c.schedule_id == schedule_id))
    for upstream_id in upstream_ids:
        tx.execute(insert(links).values(schedule_id=schedule_id, upstream_id=upstream_id))


def upstreams(tx: Connection, schedule_id: int) -> list[Schedule]:
    ids = select(links.c.upstream_id).where(links.c.schedule_id == schedule_id)
    return several(tx, tx.scalars(ids))


def dependants(tx: Connection, schedule_id: int) -> list[Schedule]:
    ids = select(links.c.schedule_id).where(links.c.upstream_id == schedule_id)
    return several(tx, tx.scalars(ids))
