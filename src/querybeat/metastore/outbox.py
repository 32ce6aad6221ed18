"""The alerts that await delivery, and who was told of which outage."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

from querybeat.metastore.db.batch import upsert
from querybeat.metastore.db.store import wake_on_commit
from querybeat.metastore.tables import channels, outages, outbox, schedules
from querybeat.model.alert import Alert, AlertKind
from querybeat.model.channel import name_key
from querybeat.model.schedule import ScheduleRef

# After this many tries an entry lets others go first, in case the channel refuses only that one.
TRIES_IN_A_ROW = 5

_UNSENT = outbox.c.sent_at.is_(None)
_CHANGES = (AlertKind.ROWS, AlertKind.CLEARED)


@dataclass(frozen=True, slots=True)
class Posting:
    channel_id: int
    alert: Alert
    digest_at: datetime | None = None  # None goes out at once.


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    channel_id: int
    alert: Alert
    for_digest: bool
    due_at: datetime
    attempts: int


@dataclass(frozen=True, slots=True)
class Tally:
    schedule_name: str | None
    kind: AlertKind
    count: int


class HeldUp(NamedTuple):
    channel: str
    results: int
    error: str


class OutageKey(NamedTuple):
    namespace: str
    cluster: str
    channel_id: int


@dataclass(frozen=True, slots=True)
class Outage:
    channel_id: int
    told_at: datetime
    late_slots: int


@dataclass(frozen=True, slots=True)
class Backlog:
    pending: int  # Alerts that are due and not delivered. One held for a digest is not due.
    oldest_age: timedelta
    failing: int  # Channels whose latest send failed.


def add(tx: Connection, postings: Sequence[Posting], now: datetime) -> None:
    rows = [
        {
            "channel_id": posting.channel_id,
            "alert": posting.alert,
            "kind": posting.alert.kind,
            "schedule_name": posting.alert.schedule_name,
            "schedule_id": posting.alert.schedule_id if posting.alert.summary else None,
            "run_id": posting.alert.run_id if posting.alert.summary else None,
            "for_digest": posting.digest_at is not None,
            "attempts": 0,
            "created_at": now,
            "due_at": posting.digest_at or now,
        }
        for posting in postings
    ]
    if rows:
        tx.execute(insert(outbox), rows)
    if any(posting.digest_at is None for posting in postings):
        wake_on_commit(tx)


def ready_times(tx: Connection) -> dict[int, datetime]:
    """For each channel that has something to send, when a courier may next take it."""
    first_due = select(func.min(outbox.c.due_at)).where(
        outbox.c.channel_id == channels.c.id, _UNSENT
    )
    rows = tx.execute(select(channels.c.id, channels.c.held_until, first_due.scalar_subquery()))
    return {channel_id: max(due, held or due) for channel_id, held, due in rows if due}


def next_due(tx: Connection, channel_id: int, now: datetime) -> Entry | None:
    statement = (
        select(
            outbox.c.id,
            outbox.c.channel_id,
            outbox.c.alert,
            outbox.c.for_digest,
            outbox.c.due_at,
            outbox.c.attempts,
        )
        .where(outbox.c.channel_id == channel_id, _UNSENT, outbox.c.due_at <= now)
        .where(outbox.c.kind.not_in(_CHANGES) | ~_follows_unsent_change())
        .order_by(outbox.c.attempts // TRIES_IN_A_ROW, outbox.c.id)
        .limit(1)
    )
    row = tx.execute(statement).first()
    return Entry(*row) if row else None


def _follows_unsent_change() -> ColumnElement[bool]:
    """A schedule's "has rows" and "is clear" never change places: the last one is believed."""
    earlier = outbox.alias("earlier")
    return exists().where(
        earlier.c.channel_id == outbox.c.channel_id,
        earlier.c.sent_at.is_(None),
        earlier.c.schedule_id == outbox.c.schedule_id,
        earlier.c.kind.in_(_CHANGES),
        earlier.c.id < outbox.c.id,
    )


def gather_digest(tx: Connection, leader: Entry) -> None:
    """Fix which entries the digest holds, so that a latecomer is not marked as sent with it."""
    tx.execute(
        update(outbox)
        .where(outbox.c.channel_id == leader.channel_id, _UNSENT)
        .where(outbox.c.due_at == leader.due_at, outbox.c.for_digest)
        .values(digest_id=leader.id)
    )


def digest_tallies(tx: Connection, leader: Entry) -> list[Tally]:
    groups = (outbox.c.schedule_name, outbox.c.kind)
    statement = select(*groups, func.count()).where(_sent_with(leader)).group_by(*groups)
    return [Tally(*row) for row in tx.execute(statement)]


def digest_troubles(tx: Connection, leader: Entry, limit: int) -> list[Alert]:
    """Newest first, but each schedule's newest comes before any schedule's second."""
    turn = func.row_number().over(partition_by=outbox.c.schedule_name, order_by=outbox.c.id.desc())
    statement = (
        select(outbox.c.alert)
        .where(_sent_with(leader), outbox.c.kind != AlertKind.SUCCEEDED)
        .order_by(turn, outbox.c.id.desc())
        .limit(limit)
    )
    return list(tx.scalars(statement))


def mark_sent(tx: Connection, entry: Entry, now: datetime) -> None:
    tx.execute(update(outbox).where(_sent_with(entry)).values(sent_at=now))


def mark_tried(tx: Connection, entry: Entry) -> None:
    tx.execute(update(outbox).where(_sent_with(entry)).values(attempts=outbox.c.attempts + 1))


def _sent_with(entry: Entry) -> ColumnElement[bool]:
    return outbox.c.digest_id == entry.id if entry.for_digest else outbox.c.id == entry.id


def open_outage(tx: Connection, key: OutageKey, now: datetime) -> bool:
    """False if the channel was told already. The key makes racing nodes agree on that."""
    statement = (
        upsert(tx, outages)
        .on_conflict_do_nothing()
        .values(**key._asdict(), told_at=now, late_slots=0)
    )
    return tx.scalar(statement.returning(outages.c.channel_id)) is not None


def count_late(tx: Connection, key: OutageKey, slots: int) -> bool:
    """False if the channel knows of no outage to count them under."""
    statement = (
        update(outages).filter_by(**key._asdict()).values(late_slots=outages.c.late_slots + slots)
    )
    return tx.execute(statement).rowcount == 1


def close_outage(tx: Connection, namespace: str, cluster: str) -> list[Outage]:
    statement = (
        delete(outages)
        .where(outages.c.namespace == namespace, outages.c.cluster == cluster)
        .returning(outages.c.channel_id, outages.c.told_at, outages.c.late_slots)
    )
    return [Outage(*row) for row in tx.execute(statement)]


def unsent_counts(tx: Connection) -> dict[int, int]:
    """By channel, with those held for a digest."""
    statement = select(outbox.c.channel_id, func.count()).where(_UNSENT)
    rows = tx.execute(statement.group_by(outbox.c.channel_id))
    return dict(rows.all())


def runs_to_send() -> Select[int]:
    """The ids of the runs whose results have yet to go out."""
    return select(outbox.c.run_id).where(_UNSENT, outbox.c.run_id.is_not(None))


def unsent_results(tx: Connection, channel_name: str) -> set[ScheduleRef]:
    """Whose results wait for this channel, each with the owner that its run had."""
    statement = (
        select(schedules.c.id, schedules.c.name, outbox.c.alert)
        .join_from(outbox, schedules, schedules.c.id == outbox.c.schedule_id)
        .join(channels, channels.c.id == outbox.c.channel_id)
        .where(_UNSENT, channels.c.name_key == name_key(channel_name))
    )
    return {ScheduleRef(row.id, row.name, row.alert.owner) for row in tx.execute(statement)}


def held_up_results(tx: Connection, schedule_id: int) -> list[HeldUp]:
    """For each failing channel that has some of the schedule's."""
    statement = (
        select(channels.c.name, func.count(), channels.c.last_error)
        .join_from(channels, outbox, outbox.c.channel_id == channels.c.id)
        .where(_UNSENT, outbox.c.schedule_id == schedule_id, channels.c.failures > 0)
        .group_by(channels.c.name, channels.c.last_error)
        .order_by(channels.c.name)
    )
    return [HeldUp(*row) for row in tx.execute(statement)]


def backlog(tx: Connection, now: datetime) -> Backlog:
    due = (
        select(func.count(), func.min(outbox.c.due_at))
        .join_from(channels, outbox, outbox.c.channel_id == channels.c.id)
        .where(_UNSENT, outbox.c.due_at <= now)
    )
    pending, oldest = tx.execute(due).one()
    failing = tx.execute(select(func.count()).where(channels.c.failures > 0)).scalar_one()
    return Backlog(pending, now - (oldest or now), failing)


def prune(tx: Connection, before: datetime, limit: int = 10_000) -> int:
    """Forget up to `limit` delivered alerts. One that is undelivered stays, however old."""
    old = select(outbox.c.id).where(outbox.c.sent_at < before).limit(limit)
    return tx.execute(delete(outbox).where(outbox.c.id.in_(old))).rowcount
