"""A moment given as a time, or as a distance from now."""

import re
from datetime import datetime, timedelta

from querybeat.timing.durations import parse_duration
from querybeat.timing.zones import parse_instant


def time_or_duration(text: str, *, field: str) -> datetime | timedelta:
    """A time is in UTC unless it has an offset."""
    if re.match(r"\s*\d+[-/]", text):
        return parse_instant(text, "UTC", field=field)
    return parse_duration(text, field=field)
