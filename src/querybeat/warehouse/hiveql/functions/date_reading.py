"""Reads text by a Java pattern: plainly if it can, or else as Hive does, with java.time.

There the text must fit the pattern to the letter. A day past the end of its month is the month's
last. Without a whole date the result is NULL, and without a whole time of day it is midnight.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.hiveql.functions import date_patterns, zones
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.steps import stepwise
from querybeat.warehouse.hiveql.text_to_time import exact_timestamp
from querybeat.warehouse.hiveql.types import INT, STRING, TIMESTAMP
from querybeat.warehouse.hiveql.values import NULL, Value, fill, text, typed

DEFAULT_PATTERN = "uuuu-MM-dd HH:mm:ss"
DIGITS = "TRY_CAST($1 AS INTEGER)"
MONTHS = "january february march april may june july august september october november december"
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"


@dataclass(frozen=True, slots=True)
class Part:
    name: str
    shape: str  # A regular expression without groups.
    meaning: str = DIGITS  # A template of what `shape` matched.
    is_fixed_number: bool = False
    is_open_number: bool = False  # It takes as many digits as there are.


def named(name: str, words: str, letters: int | None = None) -> Part:
    """A part that is one of the words, or its first letters. They count from 1."""
    choices = [word[:letters] for word in words.split()]
    return Part(name, "|".join(choices), f"list_position({choices}, lower($1))")


# By letter: the name, the valid pairs of digits, and the meaning.
_SMALL_NUMBERS = {
    "M": ("months", "0[1-9]|1[0-2]", DIGITS),
    "d": ("days", r"0[1-9]|[12]\d|3[01]", DIGITS),
    "H": ("hours", r"[01]\d|2[0-4]", DIGITS),
    "k": ("hours", r"[01]\d|2[0-4]", f"{DIGITS} % 24"),
    "h": ("half_day_hours", r"0\d|1[0-2]", f"{DIGITS} % 12"),
    "K": ("half_day_hours", r"0\d|1[01]", DIGITS),
    "m": ("minutes", r"[0-5]\d", DIGITS),
    "s": ("seconds", r"[0-5]\d", DIGITS),
}
_HOURS, _SIXTY = r"[+-](?:0\d|1[0-8])", r"[0-5]\d"
_OFFSETS = (
    f"{_HOURS}(?:{_SIXTY})?",
    f"{_HOURS}{_SIXTY}",
    f"{_HOURS}:{_SIXTY}",
    f"{_HOURS}{_SIXTY}(?:{_SIXTY})?",
    f"{_HOURS}:{_SIXTY}(?::{_SIXTY})?",
)
_OFFSET_SECONDS = """if($1[1] = '-', -1, 1) * invoke(
    lambda digits: digits // 10000 * 3600 + digits // 100 % 100 * 60 + digits % 100,
    CAST(rpad(replace($1[2:], ':', ''), 6, '0') AS INTEGER))"""
_ZONE = Part("zone", rf"(?:GMT|UTC?)?{_OFFSETS[2]}|[a-z][\w/+-]*(?:(?: [a-z]+)* time)?", "$1")
_PARTS = {
    **dict.fromkeys(("E", "EE", "EEE"), named("weekday", WEEKDAYS, 3)),
    **dict.fromkeys(("z", "zz", "zzz", "zzzz", "VV"), _ZONE),
    "EEEE": named("weekday", WEEKDAYS),
    "MMM": named("months", MONTHS, 3),
    "MMMM": named("months", MONTHS),
    "a": named("half_day", "am pm"),
    "D": Part("year_day", r"\d{1,9}", is_open_number=True),
    "DD": Part("year_day", r"\d{2,3}", is_open_number=True),
    "DDD": Part("year_day", r"\d{3}", is_fixed_number=True),
}
_NAMES = (
    *("years", "months", "days", "year_day", "weekday", "half_day", "half_day_hours"),
    *("hours", "minutes", "seconds", "fraction", "offset_seconds"),
)
_NO_MOMENT = typed(NULL, TIMESTAMP)
_WHOLE_DATES = ({"years", "months", "days"}, {"years", "year_day"})
_RIVALS = ({"hours", "half_day_hours"}, {"years", "week_years"}, {"zone", "offset_seconds"})
_NEEDS = {"seconds": "minutes", "fraction": "seconds"}

_PLAIN_SHAPES = {
    **dict.fromkeys(("yyyy", "uuuu"), r"\d{4}"),
    **dict.fromkeys(("z", "zzz"), "(?:UTC|GMT|EST|MST)"),  # ICU takes BST for Bangladesh's time.
}
_PLAIN_NUMBERS = ("yyyy", "uuuu", "yy", "uu", "MM", "dd", "HH", "hh", "mm", "ss")
_OPEN_NUMBERS = ("M", "d", "H", "h", "m", "s")
_PLAIN_LETTERS = {"u": "y", "h": "H", "D": "Md", "X": "Z", "z": "Z"}  # By what they read.

_FIRST = "make_date(years, months, 1)"
_IN_YEAR = "year_day BETWEEN 1 AND dayofyear(make_date(years, 12, 31))"
_BY_YEAR_DAY = f"CASE WHEN {_IN_YEAR} THEN make_date(years, 1, 1) + (year_day - 1) END"
_BY_MONTH = f"least({_FIRST} + (days - 1), last_day({_FIRST}))"
_DATE = (
    f"CASE WHEN days IS NOT NULL AND months IS NOT NULL THEN {_BY_MONTH} ELSE {_BY_YEAR_DAY} END"
)
_TIME = """CASE
    WHEN (minutes IS NULL AND seconds IS NOT NULL) OR (seconds IS NULL AND fraction IS NOT NULL)
    THEN NULL
    ELSE coalesce(hours, half_day_hours + 12 * (half_day - 1)) * 3600
        + coalesce(minutes, 0) * 60 + coalesce(seconds, 0) END"""
_CONTRADICTS = """weekday <> isodow(whole_date) OR year_day <> dayofyear(whole_date)
    OR months <> month(whole_date) OR half_day - 1 <> hours % 24 // 12
    OR time_of_day > 86400 OR (time_of_day = 86400 AND fraction > 0)"""


def read(written: Value, pattern: str | None = None) -> Value:
    """As a timestamp in UTC. Only its whole seconds are right."""
    given = Value("given", STRING)
    plain = _read_plainly(given, DEFAULT_PATTERN if pattern is None else pattern)
    try:
        moment = exact_timestamp(given) if pattern is None else _read(given, pattern)
    except StatementFailed:
        if not plain:
            raise
        moment = _NO_MOMENT
    if plain:
        moment = fill("coalesce($1, $2)", TIMESTAMP, plain, moment)
    return stepwise([{"given": written.sql}], moment.sql, TIMESTAMP)


def _read_plainly(written: Value, pattern: str) -> Value | None:
    """Several times quicker than java.time's way, and takes '2020-2-3' or a month alone too."""
    tokens = date_patterns.tokens(pattern)
    fields = [token[0] for token in tokens if date_patterns.is_letters(token)]
    letters = "".join(_PLAIN_LETTERS.get(letter, letter) for letter in fields)
    if not letters or len(set(letters)) < len(letters):
        return None
    if any(
        first in _OPEN_NUMBERS and second in _PLAIN_NUMBERS for first, second in pairwise(tokens)
    ):
        return None  # DuckDB would take 430 in Hmm for 43 and 0.
    try:
        parsed = date_patterns.parsed(written, pattern)
    except StatementFailed:
        return None
    template = "CASE WHEN regexp_full_match($1, $2) THEN $3 END"
    return fill(template, TIMESTAMP, written, text(_plain_shape(tokens)), parsed)


def _plain_shape(tokens: list[str]) -> str:
    """A year needs all its digits, and so do numbers with nothing between them."""
    shape = ""
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token in _PLAIN_SHAPES:
            shape += _PLAIN_SHAPES[token]
        elif token in _PLAIN_NUMBERS:
            is_packed = before in _PLAIN_NUMBERS or after in _PLAIN_NUMBERS
            shape += r"\d\d" if is_packed else r"\s*\d\d?"
        elif date_patterns.is_letters(token):
            shape += r"[\w:+-]+"
        else:
            shape += r"\s+" if token.isspace() else escaped(date_patterns.unquoted(token))
    return rf"\s*{shape}\s*"


def _read(written: Value, pattern: str) -> Value:
    shape, parts = _compiled(pattern)
    names = [part.name for part in parts]
    if not any(needed <= set(names) for needed in _WHOLE_DATES):
        return _NO_MOMENT
    _refuse_odd(names, pattern)
    found = fill(f"regexp_extract($1, $2, {names})", STRING, written, text(shape))
    numbers = dict.fromkeys(_NAMES, typed(NULL, INT).sql)
    for part in parts:
        numbers[part.name] = fill(part.meaning, INT, Value(f"found['{part.name}']", STRING)).sql
    moment = Value(
        "(whole_date + to_seconds(time_of_day - coalesce(offset_seconds, 0)))", TIMESTAMP
    )
    resolved, fails = {"whole_date": _DATE, "time_of_day": _TIME}, _CONTRADICTS
    if _ZONE in parts:
        zone = Value("zone", STRING)
        resolved["place"] = zones.written_region(zone).sql
        moment = zones.from_written_zone(moment, zone, Value("place", STRING))
        fails += " OR place IS NULL"
    outcome = f"""CASE WHEN {fails} THEN NULL
        WHEN time_of_day IS NULL THEN CAST(whole_date AS TIMESTAMP) ELSE {moment.sql} END"""
    return stepwise([{"found": found.sql}, numbers, resolved], outcome, TIMESTAMP)


def _compiled(pattern: str) -> tuple[str, list[Part]]:
    """A regular expression, and the part that each of its groups is."""
    shape, depth, is_in_open_number = "", 0, False
    parts: list[Part] = []
    tokens = list(date_patterns.java_time_tokens(pattern))
    for token in tokens:
        if not date_patterns.is_letters(token):
            depth += {"[": 1, "]": -1}.get(token, 0)
            shape += {"[": "(?:", "]": ")?"}.get(token) or escaped(date_patterns.unquoted(token))
            is_in_open_number = False
            continue
        part = _part(token)
        if not part:
            raise date_patterns.unsupported_token(token, pattern)
        if is_in_open_number and part.is_open_number:
            return "", []  # The first leaves no digits for the second.
        is_in_open_number = part.is_open_number or (is_in_open_number and part.is_fixed_number)
        shape += f"({part.shape})"
        parts.append(part)
    return f"(?i)^{shape}{')?' * depth}$", parts


def _refuse_odd(names: list[str], pattern: str) -> None:
    given = set(names)
    if len(given) < len(names) or any(rivals <= given for rivals in _RIVALS):
        raise unsupported(f"the date pattern {pattern!r}, which reads one thing twice")
    if any(small in given and large not in given for small, large in _NEEDS.items()):
        raise unsupported(f"the date pattern {pattern!r}, which skips the minutes or the seconds")


def escaped(words: str) -> str:
    return re.sub(r"[!-/:-@\[-^`{-~]", r"\\\g<0>", words)


def _part(token: str) -> Part | None:
    letter, width = token[0], len(token)
    if token in _PARTS:
        return _PARTS[token]
    if letter in "yuY":
        return _year(letter, width)
    if letter == "S":
        return Part("fraction", rf"\d{{{width}}}", is_fixed_number=True)
    if letter in _SMALL_NUMBERS and width <= 2:
        name, pairs, meaning = _SMALL_NUMBERS[letter]
        if width == 2:
            return Part(name, pairs, meaning, is_fixed_number=True)
        digit = "[1-9]" if letter in "Md" else r"\d"
        return Part(name, f"0*(?:{pairs})|{digit}", meaning, is_open_number=True)
    if letter in "XxZ" and token != "ZZZZ":
        offset = _OFFSETS[1 if letter == "Z" and width < 4 else width - 1]
        takes_z = letter == "X" or token == "ZZZZZ"
        return Part("offset_seconds", f"Z|{offset}" if takes_z else offset, _OFFSET_SECONDS)
    return None


def _year(letter: str, width: int) -> Part:
    # Y is the year of a week, which makes no date with a month and a day.
    name = "week_years" if letter == "Y" else "years"
    if width == 2:
        return Part(name, r"\d\d", f"2000 + {DIGITS}", is_fixed_number=True)
    shape = rf"\d{{{width},5}}" if width < 4 else rf"\d{{{width}}}|\+\d{{5}}"
    meaning = DIGITS if letter == "u" else f"nullif({DIGITS}, 0)"
    return Part(name, shape, meaning, is_open_number=True)
