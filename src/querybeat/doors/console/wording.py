"""Times, lengths of time and counts, as the pages say them."""

from datetime import UTC, datetime, timedelta, tzinfo

from querybeat.errors import Invalid
from querybeat.model.run import Run
from querybeat.timing.zones import load_zone

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


def local(instant: datetime, zone_name: str, layout: str = "%Y-%m-%d %H:%M:%S %Z") -> str:
    zone: tzinfo
    try:
        zone = load_zone(zone_name)
    except Invalid:
        zone = UTC  # Whoever mends a broken zone needs to see the schedule.
    return instant.astimezone(zone).strftime(layout)


def brief(length: timedelta) -> str:
    """In at most two units: "40 ms", "2.5 s", "3 min 20 s"."""
    seconds = max(length.total_seconds(), 0)
    if seconds < 1:
        return f"{int(seconds * 1000)} ms"
    if seconds < 10:
        return f"{round(seconds, 1):g} s"
    parts: list[str] = []
    rest = round(seconds)
    for unit, size in _UNITS:
        amount, rest = divmod(rest, size)
        if amount or parts:
            parts.append(f"{amount} {unit}" if amount else "")
    return " ".join(parts[:2]).strip()


def ago(instant: datetime, now: datetime) -> str:
    seconds = abs((now - instant).total_seconds())
    for unit, size in _UNITS:
        if seconds >= (2 * size if size > 60 else size):
            amount = f"{round(seconds / size)} {unit}"
            return f"{amount} ago" if instant < now else f"in {amount}"
    return "just now"


def took(run: Run) -> str:
    return brief(run.finished_at - run.started_at) if run.finished_at and run.started_at else ""


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def opening(text: str) -> str:
    """The first line, with a capital."""
    line = text.strip().partition("\n")[0][:300]
    return line[:1].upper() + line[1:]
