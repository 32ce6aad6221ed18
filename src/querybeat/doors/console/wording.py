"""Times, lengths of time, counts and SQL, as the pages show them."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

from markupsafe import Markup, escape

from querybeat.model.run import Run
from querybeat.sql import splitter
from querybeat.sql.quoting import Quoting
from querybeat.timing.zones import zone_or_utc

_UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))
_LONGEST = 50_000
_KEYWORDS = """
    after all alter and as between by case cast create cron delete disabled distinct drop else
    enabled end ending every executed exists from group having in insert into is join left like
    limit materialized merge not null on or order overwrite partition query rebuild scheduled script
    select set starting steps table then union update using values view when where with
"""
_KEYWORD = re.compile(rf"\b({'|'.join(_KEYWORDS.split())})\b", re.IGNORECASE)
_STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ"
_TIME_AS_WORD = re.compile(rf"(?<!\S){_STAMP}(?=[,.;:]?(?:\s|$))")
_FRAMING_LINE = re.compile(rf"^(?:{_STAMP} Run \d+ |It runs on the window of ).*", re.MULTILINE)
_COLOURED = Markup('<span class="sql-{}">{}</span>')


def local(instant: datetime, zone_name: str, layout: str = "%Y-%m-%d %H:%M:%S %Z") -> str:
    return instant.astimezone(zone_or_utc(zone_name)).strftime(layout)


def to_the_minute(instant: datetime, zone_name: str) -> str:
    """With seconds only if it has some."""
    return local(instant, zone_name, f"{_layout(instant)} %Z")


def as_typed(instant: datetime, zone_name: str) -> str:
    """For a field. Without its offset, an hour that the clock repeats would mean the first."""
    is_repeated = instant.astimezone(zone_or_utc(zone_name)).fold
    return local(instant, zone_name, _layout(instant) + ("%z" if is_repeated else ""))


def retyped(text: str, zone_name: str) -> str:
    """One of our UTC stamps, for a field. Any other text stays as it was typed."""
    if re.fullmatch(_STAMP, text):
        with suppress(ValueError, OverflowError):  # It only looked like a time.
            return as_typed(datetime.fromisoformat(text), zone_name)
    return text


def _layout(instant: datetime) -> str:
    return "%Y-%m-%d %H:%M:%S" if instant.second else "%Y-%m-%d %H:%M"


def in_zone(sentence: str, zone_name: str) -> str:
    """The service writes its times in UTC. One that is part of a path stays as it is."""
    return _TIME_AS_WORD.sub(lambda found: _moved(found[0], zone_name), sentence)


def log_in_zone(log: str, zone_name: str) -> str:
    """Only the lines that frame a run's log. What its command printed stays as it is."""
    return _FRAMING_LINE.sub(lambda found: in_zone(found[0], zone_name), log)


def _moved(stamp: str, zone_name: str) -> str:
    try:
        return local(datetime.fromisoformat(stamp), zone_name)
    except (ValueError, OverflowError):  # It only looked like a time.
        return stamp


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
