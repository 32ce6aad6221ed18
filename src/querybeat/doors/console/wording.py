"""Times, lengths of time, counts and SQL, as the pages show them."""

import re
from datetime import UTC, datetime, timedelta, tzinfo

from markupsafe import Markup, escape

from querybeat.errors import Invalid
from querybeat.model.run import Run
from querybeat.sql import splitter
from querybeat.sql.quoting import Quoting
from querybeat.timing.zones import load_zone

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))
_LONGEST = 50_000
_KEYWORDS = """
    after all alter and as between by case cast create cron delete disabled distinct drop else
    enabled end ending every executed exists from group having in insert into is join left like
    limit materialized merge not null on or order overwrite partition query rebuild scheduled script
    select set starting steps table then union update using values view when where with
"""
_KEYWORD = re.compile(rf"\b({'|'.join(_KEYWORDS.split())})\b", re.IGNORECASE)
_COLOURED = Markup('<span class="sql-{}">{}</span>')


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


def highlighted(sql: str) -> Markup:
    pieces: list[Markup] = []
    done = 0
    for kind, start, end in splitter.spans(sql[:_LONGEST], Quoting.HIVE):
        if kind != "semicolon":
            pieces += (_with_keywords(sql[done:start]), _COLOURED.format(kind, sql[start:end]))
            done = end
    return Markup().join([*pieces, _with_keywords(sql[done:_LONGEST]), sql[_LONGEST:]])


def _with_keywords(code: str) -> Markup:
    """No entity that `escape` writes is a keyword."""
    return Markup(_KEYWORD.sub(_COLOURED.format("keyword", r"\1"), str(escape(code))))
