"""Text as a time: ISO 8601, or by a format of moment's tokens."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

from querybeat.errors import Invalid
from querybeat.macros import dates
from querybeat.macros.formats import EPOCH, TOKEN

_OFFSET = re.compile(r"(?P<sign>[+-])(?P<hours>[01][0-9]|2[0-3]):?(?P<minutes>[0-5][0-9])")

# Each token's field and what it looks like.
_READABLE = {
    "YYYY": ("year", r"[0-9]{1,4}"),
    "YY": ("short_year", r"[0-9]{1,2}"),
    "Q": ("quarter", r"[1-4]"),
    "X": ("unix", r"-?[0-9]{1,12}(\.[0-9]{1,3})?"),
    **dict.fromkeys(("M", "MM"), ("month", r"[0-9]{1,2}")),
    **dict.fromkeys(("MMM", "MMMM"), ("month_name", r"[A-Za-z]+")),
    **dict.fromkeys(("D", "DD"), ("day", r"[0-9]{1,2}")),
    **dict.fromkeys(("DDD", "DDDD"), ("day_of_year", r"[0-9]{1,3}")),
    **dict.fromkeys(("dd", "ddd", "dddd"), ("weekday_name", r"[A-Za-z]+")),
    **dict.fromkeys(("H", "HH", "h", "hh"), ("hour", r"[0-9]{1,2}")),
    **dict.fromkeys(("m", "mm"), ("minute", r"[0-9]{1,2}")),
    **dict.fromkeys(("s", "ss"), ("second", r"[0-9]{1,2}")),
    **dict.fromkeys(("S", "SS", "SSS"), ("fraction", r"[0-9]{1,3}")),
    **dict.fromkeys(("a", "A"), ("half", r"[AaPp][Mm]?")),
    **dict.fromkeys(("Z", "ZZ"), ("offset", r"Z|[+-][0-9]{2}:?[0-9]{2}")),
}


def index_of_name(name: str, names: tuple[str, ...]) -> int:
    """A month or weekday, from its first letters."""
    for index, known in enumerate(names):
        if len(name) >= 2 and known.lower().startswith(name.lower()):
            return index
    raise Invalid(f"{name[:40]!r} is not one of {names[0]} to {names[-1]}.")


def read_offset(text: str) -> tzinfo:
    if text == "Z":
        return UTC
    parts = _OFFSET.fullmatch(text)
    if parts is None:
        raise Invalid(f"{text[:40]!r} is not an offset such as '+05:30'.")
    offset = timedelta(hours=int(parts["hours"]), minutes=int(parts["minutes"]))
    return timezone(-offset if parts["sign"] == "-" else offset)


def read_iso(text: str, zone: tzinfo) -> datetime:
    try:
        instant = datetime.fromisoformat(text.strip())
    except ValueError:
        raise Invalid(
            f"{text[:40]!r} is not an ISO 8601 date. Give its format too: moment(text, format)."
        ) from None
    return instant if instant.tzinfo else instant.replace(tzinfo=zone)


def read_formatted(text: str, pattern: str, today: datetime) -> datetime:
    """As in moment, separators need not match, and leading fields left out are today's."""
    mismatch = Invalid(f"{text[:40]!r} is not a date in the format {pattern[:40]!r}.")
    fields: dict[str, str] = {}
    position = 0
    for match in TOKEN.finditer(pattern):
        if not match["token"]:
            continue
        if match[0] not in _READABLE:
            raise Invalid(f"The token {match[0]} can be written but not read.")
        field, shape = _READABLE[match[0]]
        if found := re.compile(shape).search(text, position):
            fields[field], position = found[0], found.end()
        else:
            break
    if not fields:
        raise mismatch
    try:
        return _assemble(fields, today)
    except ValueError:
        raise mismatch from None


def _assemble(fields: dict[str, str], today: datetime) -> datetime:
    if "unix" in fields:
        return EPOCH + timedelta(seconds=float(fields["unix"]))
    hour = int(fields.get("hour", 0))
    if "half" in fields and hour <= 12:
        hour = hour % 12 + (12 if fields["half"][0] in "Pp" else 0)
    start = datetime(
        *_date(fields, today),
        hour,
        int(fields.get("minute", 0)),
        int(fields.get("second", 0)),
        int(fields.get("fraction", "").ljust(6, "0")),
        tzinfo=read_offset(fields["offset"]) if "offset" in fields else today.tzinfo,
    )
    return start + timedelta(days=int(fields.get("day_of_year", 1)) - 1)


def _date(fields: dict[str, str], today: datetime) -> tuple[int, int, int]:
    year, month, day = (
        int(fields[name]) if name in fields else None for name in ("year", "month", "day")
    )
    if "short_year" in fields:
        year = int(fields["short_year"])
        year += 1900 if year > 68 else 2000
    if "month_name" in fields:
        month = index_of_name(fields["month_name"], dates.MONTHS) + 1
    if "quarter" in fields and month is None:
        month = int(fields["quarter"]) * 3 - 2
    if "day_of_year" in fields:
        month, day = 1, 1
    if day is None:
        day = today.day if year is None and month is None else 1
    if month is None:
        month = today.month if year is None else 1
    return today.year if year is None else year, month, day
