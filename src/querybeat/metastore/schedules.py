"""Schedules and their versions, as users read them. `schedule_writes` stores them."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from datetime import datetime
from typing import Any

from sqlalchemy import (
    Connection,
    Select,
    bindparam,
    case,
    func,
    select,
    text,
    update,
)

from querybeat.caching import MEGABYTE, Cache, cached
from querybeat.limits import MAX_ID
from querybeat.metastore import codecs, health
from querybeat.metastore.db.batch import Batch, among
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


def all_named(tx: Connection, namespace: str, names: Iterable[str]) -> list[Schedule]:
    ids = [each.id for each in references_named(tx, namespace, names).values() if each.id]
    return several(tx, ids) if ids else []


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


# Not a join, for which PostgreSQL would read the whole namespace for each name if it was small
# when last analyzed.
_REFERENCES = Batch(
    """
    SELECT name_key, id, name, owner FROM schedules WHERE id IN (
      SELECT (SELECT id FROM schedules WHERE namespace = :namespace AND name_key = batch.wanted)
      FROM {batch})
    """,
    wanted=str,
)


def references_named(
    tx: Connection, namespace: str, names: Iterable[str]
) -> dict[str, ScheduleRef]:
    """By the keys of those names that a schedule has."""
    keys = [(key,) for key in set(map(name_key, names))]
    rows = _REFERENCES.execute(tx, keys, namespace=namespace) if keys else ()
    return {key: ScheduleRef(*reference) for key, *reference in rows}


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


def upstreams(tx: Connection, schedule_id: int) -> list[Schedule]:
    ids = select(links.c.upstream_id).where(links.c.schedule_id == schedule_id)
    return several(tx, tx.scalars(ids))


def dependants(tx: Connection, schedule_id: int) -> list[Schedule]:
    ids = select(links.c.schedule_id).where(links.c.upstream_id == schedule_id)
    return several(tx, tx.scalars(ids))
