"""Which rows a query on information_schema or sys needs, from every namespace."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import Enum, auto
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select, text

from querybeat.metastore import schedules as schedule_rows
from querybeat.metastore import skipped
from querybeat.metastore.db.batch import among
from querybeat.metastore.tables import LEASED, clusters, runs, schedules
from querybeat.model.ledger import SkippedSlots
from querybeat.model.run import RunState
from querybeat.model.schedule import Schedule, ScheduleRef
from querybeat.model.time_range import TimeRange

MayRead = Callable[[str, ScheduleRef], bool]  # By namespace and schedule.


class Key(Enum):
    """What runs can be bounded and ordered by. All but the id are times."""

    ID = auto()
    NOMINAL = auto()
    STARTED = auto()
    FINISHED = auto()
    STARTED_OR_FINISHED = auto()  # An execution's start, since a run can end without one.


class Bound(NamedTuple):
    key: Key
    value: int | datetime
    is_start: bool  # A start is included, and an end is not.


@dataclass(slots=True)
class Narrowing:
    """What a query's WHERE clause demands. None is no demand."""

    names: Collection[str] | None = None
    schedule_ids: Collection[int] | None = None
    run_ids: Collection[int] | None = None
    states: Collection[RunState] | None = None
    bounds: list[Bound] = field(default_factory=list)


class Listed(NamedTuple):
    name: str
    namespace: str


@dataclass(frozen=True, slots=True)
class Selection:
    wanted: Narrowing
    may_read: MayRead
    schedules: dict[int, Listed]  # By id: those that are wanted, and that the reader may read.
    has_every_schedule: bool

    @classmethod
    def of(cls, tx: Connection, wanted: Narrowing, may_read: MayRead) -> "Selection":
        every = select(schedules.c.id, schedules.c.name, schedules.c.owner, schedules.c.namespace)
        rows = tx.execute(every.where(*_of_schedules(wanted))).all()
        readable = {
            number: Listed(name, namespace)
            for number, name, owner, namespace in rows
            if may_read(namespace, ScheduleRef(number, name, owner))
        }
        is_unfiltered = wanted.names is None and wanted.schedule_ids is None
        return cls(wanted, may_read, readable, is_unfiltered and len(readable) == len(rows))

    @property
    def namespaces(self) -> set[str]:
        return {each.namespace for each in self.schedules.values()}

    def within(self, bound: Bound) -> "Selection":
        return replace(self, wanted=replace(self.wanted, bounds=[*self.wanted.bounds, bound]))


def _of_schedules(wanted: Narrowing) -> list[ColumnElement[bool]]:
    conditions: list[ColumnElement[bool]] = [schedules.c.name_key.is_not(None)]
    if wanted.names is not None:
        # The index of names starts with the namespace, and each namespace in use has a cluster.
        conditions.append(schedules.c.namespace.in_(select(clusters.c.namespace)))
        conditions.append(schedules.c.name_key.in_([*map(schedule_rows.name_key, wanted.names)]))
    if wanted.schedule_ids is not None:
        conditions.append(among(schedules.c.id, wanted.schedule_ids))
    return conditions


def skipped_slots(tx: Connection, selection: Selection) -> Iterator[SkippedSlots]:
    found = skipped.newest_first(tx, _of_schedules(selection.wanted), TimeRange())
    return (each for each in found if each.schedule.id in selection.schedules)


def scheduled_queries(
    tx: Connection, selection: Selection
) -> Iterator[tuple[Schedule, int | None]]:
    """Each schedule with its oldest live run, in the order of their ids."""
    # Not grouped in SQL, where SQLite would walk the whole history to spare itself a sort.
    live = tx.execute(select(runs.c.id, runs.c.schedule_id).where(text(LEASED))).all()
    active = {schedule_id: run_id for run_id, schedule_id in sorted(live, reverse=True)}
    rows = tx.execute(schedule_rows.SELECT.where(*_of_schedules(selection.wanted))).all()
    for row in sorted(rows, key=lambda row: row.id):
        if row.id in selection.schedules:
            yield schedule_rows.from_row(row), active.get(row.id)
