"""Time zones, and instants as people write them."""

import re
from datetime import UTC, datetime
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from querybeat.errors import Invalid
from querybeat.timing.wallclock import FIRST_YEAR, LAST_YEAR, from_wall, to_datetime, to_wall
from querybeat.timing.zone_hints import zone_hint

_INSTANT = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d)"
    r"(?:(?:T|\s+)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d)?)(?:(?<=:\d\d:\d\d)[.,]\d+)?"
    r"\s*(?P<offset>Z|UTC|[+-]\d\d(?::?[0-5]\d(?::[0-5]\d)?)?)?)?",
    re.ASCII,
)


@cache
def _zone_names() -> dict[str, str]:
    """Each zone's name by its lower case. "localtime" would differ from node to node."""
    return {name.lower(): name for name in available_timezones() - {"localtime", "Factory"}}


def load_zone(name: str) -> ZoneInfo:
    """The zone of an IANA name in any case. Its `key` is the name's proper spelling."""
    known = _zone_names().get(name.strip().lower())
    if known is None:
        hint = zone_hint(name[:80], _zone_names().values())
        raise Invalid(f"Unknown time_zone '{name[:80]}'. {hint}", field="time_zone")
    return _zone(known)


def zone_or_utc(name: str) -> ZoneInfo:
    """For a stored name. A schedule whose zone no longer loads must still be shown and reported."""
    try:
        return load_zone(name)
    except Invalid:
        return load_zone("UTC")


@cache
def _zone(name: str) -> ZoneInfo:
    # ZoneInfo itself keeps only a few zones alive, and reads the others from disk again.
    return ZoneInfo(name)


def to_instant(local: datetime, zone: ZoneInfo) -> datetime:
    """A missing local time becomes the end of its gap, and a repeated one its first pass."""
    return to_datetime(from_wall(to_wall(local), zone))


def parse_as_written(text: str, *, field: str) -> datetime:
    """A date and time in whole seconds. It is naive unless the text has an offset."""
    match = _INSTANT.fullmatch(text.strip().upper())
    problem = f"Cannot read '{text[:80]}' as a time for {field}"
    if match is None:
        raise Invalid(
            f"{problem}. Write it like '2027-01-01', '2027-01-01 02:00' or '2027-01-01T02:00:00Z'.",
            field=field,
        )
    clock = f"{match['hour'] or '0':0>2}{match['rest'] or ':00'}"
    offset = (match["offset"] or "").replace("UTC", "Z")
    try:
        written = datetime.fromisoformat(f"{match['date']}T{clock}{offset}")
    except ValueError as error:
        raise Invalid(f"{problem}: {error}.", field=field) from None
    if not FIRST_YEAR <= written.year <= LAST_YEAR:
        raise Invalid(f"{problem}: the year must be {FIRST_YEAR} to {LAST_YEAR}.", field=field)
    return written


def resolve_instant(written: datetime, zone_name: str) -> datetime:
    """The instant that a time means in a zone. An offset of its own wins."""
    zone = load_zone(zone_name)
    return written.astimezone(UTC) if written.tzinfo else to_instant(written, zone)


def parse_instant(text: str, zone_name: str, *, field: str) -> datetime:
    """An instant, read in the zone unless the text has an offset of its own."""
    return resolve_instant(parse_as_written(text, field=field), zone_name)


def format_local(instant: datetime, zone_name: str) -> str:
    local = instant.astimezone(load_zone(zone_name))
    return local.replace(tzinfo=None).isoformat(" ", "seconds")


def format_utc(instant: datetime) -> str:
    return instant.astimezone(UTC).replace(tzinfo=None).isoformat("T", "seconds") + "Z"
