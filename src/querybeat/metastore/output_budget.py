"""The room that finished runs' results and logs take, and their removal before their runs'."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from sqlalchemy import (
    Connection,
    LargeBinary,
    Select,
    Table,
    cast,
    delete,
    func,
    insert,
    select,
    union_all,
    update,
)

from querybeat.metastore import outbox, outputs
from querybeat.metastore.db.batch import among, id_list
from querybeat.metastore.db.prepared import Prepared
from querybeat.metastore.tables import logs, output_sizes, results, runs, schedules
from querybeat.model.result import Result
from querybeat.model.schedule import ScheduleState

BYTES_AT_A_TIME = 8_000_000  # Deleted in one transaction, so that the dispatcher never waits long.
_BATCH = 500
_PAGES_AT_A_TIME = 2048
_STORED = select(output_sizes.c.run_id, output_sizes.c.size).limit(_BATCH)


class Stored(NamedTuple):
    run_id: int
    size: int


def _weighing(dialect: str) -> Prepared:
    """It starts from the outputs, since most runs have none."""

    def sizes(table: Table, column: str) -> Select[int, int]:
        text = table.c[column]
        size = (
            func.length(cast(text, LargeBinary)) if dialect == "sqlite" else func.octet_length(text)
        )
        return select(table.c.run_id, size.label("size")).where(among(table.c.run_id))

    pieces = union_all(sizes(results, "result"), sizes(logs, "text")).subquery()
    totals = select(pieces.c.run_id, func.sum(pieces.c.size).label("size"))
    weighed = totals.group_by(pieces.c.run_id).subquery()
    facts = select(runs.c.id, runs.c.namespace, runs.c.owner, runs.c.schedule_id, weighed.c.size)
    facts = facts.join_from(weighed, runs, runs.c.id == weighed.c.run_id).order_by(runs.c.id)
    columns = ["run_id", "namespace", "owner", "schedule_id", "size"]
    return Prepared(insert(output_sizes).from_select(columns, facts).inline())


_WEIGH = {dialect: _weighing(dialect) for dialect in ("sqlite", "postgresql")}


def weigh(tx: Connection, run_ids: Sequence[int]) -> None:
    """Once, as they end. Until then a run may need its outputs, so they are not counted."""
    if run_ids:
        _WEIGH[tx.dialect.name].rows(tx, ids=id_list(run_ids))


def added_since(tx: Connection, entry: int) -> tuple[int, int]:
    """The bytes of the entries after this one, and the last entry."""
    query = select(func.sum(output_sizes.c.size), func.max(output_sizes.c.id))
    size, last = tx.execute(query.where(output_sizes.c.id > entry)).one()
    return int(size or 0), last or entry


def by_owner(tx: Connection, namespace: str) -> dict[str, int]:
    query = select(output_sizes.c.owner, func.sum(output_sizes.c.size))
    query = query.where(output_sizes.c.namespace == namespace).group_by(output_sizes.c.owner)
    return {owner: int(size) for owner, size in tx.execute(query)}


def oldest_of(tx: Connection, namespace: str, owner: str) -> list[Stored]:
    """One batch. Those that an unsent message needs come only when nothing else is left."""
    own = _STORED.where(output_sizes.c.namespace == namespace, output_sizes.c.owner == owner)
    own = own.order_by(output_sizes.c.id)
    unneeded = own.where(output_sizes.c.run_id.not_in(outbox.runs_to_send()))
    return [Stored(*row) for row in tx.execute(unneeded).all() or tx.execute(own).all()]


def of_dropped(tx: Connection, namespace: str) -> list[Stored]:
    """One batch, without those that an unsent message needs."""
    dropped = select(schedules.c.id).where(
        schedules.c.namespace == namespace,
        schedules.c.name_key.is_(None),
        schedules.c.state == ScheduleState.DROPPED,
    )
    query = _STORED.where(output_sizes.c.schedule_id.in_(dropped))
    query = query.where(output_sizes.c.run_id.not_in(outbox.runs_to_send()))
    return [Stored(*row) for row in tx.execute(query)]


def count_for_one_batch(tx: Connection, run_ids: Sequence[int]) -> int:
    """How many of these runs, from the first, may lose their outputs in one transaction."""
    query = select(output_sizes.c.run_id, output_sizes.c.size)
    sizes = dict(tx.execute(query.where(among(output_sizes.c.run_id, run_ids))).all())
    totals = list(accumulate(sizes.get(run_id, 0) for run_id in run_ids))
    return bisect_left(totals, BYTES_AT_A_TIME) + 1


def remove(tx: Connection, run_ids: Sequence[int], why: str) -> None:
    """Each result and log gives way to a note of `why`, so that none looks empty."""
    entries = delete(output_sizes).where(among(output_sizes.c.run_id, run_ids))
    ours = list(tx.scalars(entries.returning(output_sizes.c.run_id)))  # Not another node's.
    note = Result(removed=f"Its result was removed {why}")
    tx.execute(update(results).where(among(results.c.run_id, ours)).values(result=note))
    tx.execute(delete(logs).where(among(logs.c.run_id, ours)))
    outputs.add_logs(tx, [(run_id, f"Its log was removed {why}\n") for run_id in ours])


def give_back_space(tx: Connection, *, keep_bytes: int) -> bool:
    """Shrink SQLite's file by one batch of free pages. False when there is no more to do."""

    def pragma(name: str) -> int:
        return int(tx.exec_driver_sql(f"PRAGMA {name}").scalar_one())

    if tx.dialect.name != "sqlite" or not pragma("auto_vacuum"):
        return False
    spare = pragma("freelist_count") - keep_bytes // pragma("page_size")
    for _ in range(min(spare, _PAGES_AT_A_TIME)):  # The driver runs it for one page alone.
        tx.exec_driver_sql("PRAGMA incremental_vacuum(1)")
    return spare > _PAGES_AT_A_TIME


def checkpoint(tx: Connection) -> None:
    """Outside a transaction. It cuts SQLite's file to its new size, and holds up nobody."""
    tx.exec_driver_sql("PRAGMA wal_checkpoint(PASSIVE)")
