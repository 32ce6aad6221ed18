"""Lengths of time as text with units, such as '90 seconds' or '1 hour 30 minutes'."""

import re
from datetime import timedelta
from decimal import Decimal

from querybeat import limits
from querybeat.errors import Invalid
from querybeat.timing.wallclock import DAY, HOUR, MINUTE

# Slots are whole seconds, so moving a bound by this much takes one slot in or leaves it out.
MICROSECOND = timedelta(microseconds=1)
LONGEST_DAYS = 36_600  # Keeps all arithmetic far from the ends of `datetime`.

_UNITS = {
    **dict.fromkeys(["s", "sec", "secs", "second", "seconds"], 1),
    **dict.fromkeys(["m", "min", "mins", "minute", "minutes"], MINUTE),
    **dict.fromkeys(["h", "hr", "hrs", "hour", "hours"], HOUR),
    **dict.fromkeys(["d", "day", "days"], DAY),
    **dict.fromkeys(["w", "week", "weeks"], 7 * DAY),
}
_PART = r"(\d{1,12}(?:\.\d{1,12})?)\s*+([a-z]++)[\s,]*+"


def parse_duration(text: str, *, field: str) -> timedelta:
    plain = text.strip().lower()
    parts = re.findall(_PART, plain) if re.fullmatch(f"(?:{_PART}){{1,8}}", plain) else []
    if not parts or any(unit not in _UNITS for _, unit in parts):
        raise Invalid(
            f"Cannot read '{text[:80]}' as a duration for {field}. Give a number with its unit "
            "(seconds, minutes, hours, days or weeks), such as '90 seconds' or '2 hours'.",
            field=field,
        )
    seconds = sum(Decimal(amount) * _UNITS[unit] for amount, unit in parts)
    limits.check(int(seconds // DAY), LONGEST_DAYS, f"days in {field}", field=field)
    return timedelta(microseconds=round(seconds * 1_000_000))


def format_duration(duration: timedelta) -> str:
    """Text that `parse_duration` reads back. Under two days it counts in hours: '36 hours'."""
    if duration < timedelta(0):
        return "-" + format_duration(-duration)
    days = duration.days if duration.days >= 2 else 0
    hours, rest = divmod((duration.days - days) * DAY + duration.seconds, HOUR)
    minutes, seconds = divmod(rest, MINUTE)
    exact_seconds = f"{seconds}.{duration.microseconds:06}".rstrip("0").rstrip(".")
    amounts = {
        "day": str(days),
        "hour": str(hours),
        "minute": str(minutes),
        "second": exact_seconds,
    }
    parts = [plural(amount, unit) for unit, amount in amounts.items() if amount != "0"]
    return " ".join(parts) or "0 seconds"


def plural(amount: int | str, unit: str) -> str:
    return f"{amount} {unit}" if str(amount) == "1" else f"{amount} {unit}s"
