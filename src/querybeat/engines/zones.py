"""Engines whose sessions read a time without an offset in a zone of their own."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, runtime_checkable

from querybeat.engines import probes
from querybeat.engines.protocol import Session
from querybeat.model.built_in_macros import bare


@dataclass(frozen=True, slots=True)
class ZoneSql:
    name: str  # An expression for the name of the session's zone.
    seconds: str  # One for the Unix time that the bare time `{}` stands for.
    with_offset: str | None  # How to write the ISO 8601 time `{}`, where there is a way.


POSTGRES = ZoneSql("current_setting('TimeZone')", "extract(epoch FROM timestamptz '{}')", "'{}'")
TRINO = ZoneSql("current_timezone()", "to_unixtime(TIMESTAMP '{}')", "from_iso8601_timestamp('{}')")
MYSQL = ZoneSql(
    "IF(@@time_zone = 'SYSTEM', @@system_time_zone, @@time_zone)", "UNIX_TIMESTAMP('{}')", None
)


@runtime_checkable
class HasSessionZone(Protocol):
    @property
    def zone_sql(self) -> ZoneSql | None: ...


def misreading_zone(session: Session, sql: ZoneSql, times: Sequence[datetime]) -> str | None:
    """The session's zone, if it takes any of these for another instant once its offset is gone.

    The engine is asked to read them, since its zone need not have a name that we know.
    """
    readings = ", ".join(sql.seconds.format(bare(time)) for time in times)
    name, *seconds = probes.ask(session, f"SELECT {sql.name}, {readings}")[0]
    pairs = zip(times, seconds, strict=True)
    differs = any(read is not None and float(read) != time.timestamp() for time, read in pairs)
    return str(name) if differs else None
