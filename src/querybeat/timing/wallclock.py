"""Whole-second arithmetic between real time and a zone's wall clock.

An *instant* here counts seconds since 1970 in UTC. A *wall* time counts the same way, but from
what a local clock shows, so some wall times never happen and some happen twice.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

MINUTE = 60
HOUR = 60 * MINUTE
DAY = 24 * HOUR

FIRST_YEAR = 1970
LAST_YEAR = 2199

_WALL_EPOCH = datetime(1970, 1, 1, tzinfo=UTC).replace(tzinfo=None)
_SECOND = timedelta(seconds=1)
_STRETCH = 128 * DAY  # How much of a zone is searched for clock changes at a time.


def to_datetime(instant: int) -> datetime:
    return datetime.fromtimestamp(instant, UTC)


def to_wall(local: datetime) -> int:
    return (local - _WALL_EPOCH) // _SECOND


def to_local(wall: int) -> datetime:
    return _WALL_EPOCH + timedelta(0, wall)


def second_of_day(clock: time) -> int:
    return clock.hour * HOUR + clock.minute * MINUTE + clock.second


def offset_at(instant: int, zone: ZoneInfo) -> int:
    """How far the zone's clocks are ahead of UTC."""
    offset = datetime.fromtimestamp(instant, zone).utcoffset()
    return offset // _SECOND if offset else 0


def from_wall(wall: int, zone: ZoneInfo) -> int:
    """The first instant at which the zone's clocks show this time or a later one."""
    span = span_at(wall - DAY, zone)  # No zone is a day from UTC.
    while wall - span.offset >= span.end:
        span = span_at(span.end, zone)
    return max(span.start, wall - span.offset)


def _next_change(after: int, through: int, zone: ZoneInfo) -> int:
    """The instant of the one clock change that lies in (after, through]."""
    before = offset_at(after, zone)
    instants = range(after, through)
    return after + bisect_left(instants, True, key=lambda at: offset_at(at, zone) != before)


@dataclass(frozen=True, slots=True)
class Span:
    """The instants [start, end), through which a zone keeps one offset."""

    start: int
    end: int
    offset: int
    changed_at: int  # The clock change that led to this offset, if it was recent.
    jump: int  # How far that change moved the clocks: forward, back, or 0 if there was none.


def span_at(instant: int, zone: ZoneInfo) -> Span:
    for span in _stretch(instant // _STRETCH, zone):
        if instant < span.end:
            break
    return span


def spans(first: int, last: int, zone: ZoneInfo) -> Iterator[Span]:
    """The spans that cover the instants from `first` to `last`."""
    while first <= last:
        span = span_at(first, zone)
        yield span
        first = span.end


@lru_cache(maxsize=16_384)
def _stretch(number: int, zone: ZoneInfo) -> tuple[Span, ...]:
    """ZoneInfo does not list its clock changes, so look for them. No day has two."""
    start, end = number * _STRETCH, (number + 1) * _STRETCH
    found = []
    span = Span(start, end, offset_at(start - DAY, zone), start, 0)
    for day in range(start, end + 1, DAY):
        offset = offset_at(day, zone)
        if offset != span.offset:
            change = _next_change(day - DAY, day, zone)
            found.append(replace(span, end=change))
            span = Span(max(change, start), end, offset, change, offset - span.offset)
    found.append(span)
    return tuple(span for span in found if span.start < span.end)
