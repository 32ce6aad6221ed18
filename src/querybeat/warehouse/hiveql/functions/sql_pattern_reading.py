"""Reads text by a pattern of SQL:2016. Text that does not fit gives NULL.

Hive takes as much as it can for each token, and never goes back. So each token's regular
expression may match nothing, which keeps it from going back too, and is checked afterwards.
"""

from dataclasses import dataclass

from querybeat.warehouse.hiveql.functions.date_reading import (
    DIGITS,
    MONTHS,
    WEEKDAYS,
    escaped,
    named,
)
from querybeat.warehouse.hiveql.functions.sql_patterns import SEPARATORS, Pattern, Role, Token
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.steps import stepwise
from querybeat.warehouse.hiveql.types import INT, STRING, TIMESTAMP
from querybeat.warehouse.hiveql.values import Value, fill, text

_TODAY = "timezone('UTC', now())"
_FIRST_MONDAY = "CAST(date_trunc('week', make_date(iso_years, 1, 4)) AS DATE)"
_FITS = "if({}, 0, NULL)"


@dataclass(frozen=True, slots=True)
class Reading:
    shape: str  # A regular expression without groups.
    meaning: str  # A template of what `shape` matched. It gives NULL if that will not do.
    name: str = ""


# By field: the name of what it gives, the least value and the greatest.
_NUMBERS = {
    "mm": ("months", 1, 12),
    "dd": ("days", 1, 31),
    "ddd": ("year_day", 1, 366),
    "iw": ("iso_week", 1, 53),
    "id": ("weekday", 1, 7),
    "hh24": ("hours", 0, 23),
    "mi": ("minutes", 0, 59),
    "ss": ("seconds", 0, 59),
    "sssss": ("day_seconds", 0, 86_399),
    "tzm": ("zone_minutes", 0, 59),
}
_WORDS = {
    "mon": named("months", MONTHS, 3),
    "month": named("months", MONTHS),
    "dy": named("weekday", WEEKDAYS, 3),
    "day": named("weekday", WEEKDAYS),
}
_MICROSECONDS = {
    "half_day": 12 * 3_600_000_000,
    "half_day_hours": 3_600_000_000,
    "hours": 3_600_000_000,
    "minutes": 60_000_000,
    "seconds": 1_000_000,
    "day_seconds": 1_000_000,
    "fraction": 1,
}


@dataclass(frozen=True, slots=True)
class Calendar:
    """One way to name a day."""

    names: frozenset[str]
    day: str
    is_real: str  # Of `whole_date`, which `day` gives.


_CALENDARS = (
    Calendar(
        frozenset({"years", "months", "days"}),
        "make_date(years, months, 1) + (days - 1)",
        "day(whole_date) = days",
    ),
    Calendar(
        frozenset({"years", "year_day"}),
        "make_date(years, 1, 1) + (year_day - 1)",
        "year(whole_date) = years",
    ),
    Calendar(
        frozenset({"iso_years", "iso_week", "weekday"}),
        f"{_FIRST_MONDAY} + (iso_week * 7 + weekday - 8)",
        "isoyear(whole_date) = iso_years",
    ),
)
_RIVALS = (
    {"hours", "half_day"},
    {"hours", "half_day_hours"},
    *({"day_seconds", other} for other in ("hours", "half_day_hours", "minutes", "seconds")),
)


def read(written: Value, pattern: Pattern) -> Value:
    readings = [_reading(token, pattern) for token in pattern.tokens]
    readings.append(Reading(".*", _FITS.format("$1 = ''")))
    names = [each.name or f"text{place}" for place, each in enumerate(readings)]
    calendar = _checked(names, pattern)
    shape = "(?is)^" + "".join(f"({each.shape})" for each in readings)
    found = fill(f"regexp_extract($1, $2, {names})", STRING, written, text(shape))
    numbers = {
        name: fill(each.meaning, INT, Value(f"found['{name}']", STRING)).sql
        for name, each in zip(names, readings, strict=True)
    }
    # Hive reads a zone, and leaves the time as it is written.
    terms = [f"CAST({name} AS BIGINT) * {_MICROSECONDS.get(name, 0)}" for name in names]
    parts = {"whole_date": calendar.day, "micros": " + ".join(terms)}
    outcome = f"CASE WHEN {calendar.is_real} THEN whole_date + to_microseconds(micros) END"
    return stepwise([{"found": found.sql}, numbers, parts], outcome, TIMESTAMP)


def _checked(names: list[str], pattern: Pattern) -> Calendar:
    given = set(names)
    if len(given) < len(names) or any(rivals <= given for rivals in _RIVALS):
        raise pattern.failure("gives a part of the date or the time twice")
    if "half_day" in given and "half_day_hours" not in given:
        raise pattern.failure("has AM or PM, which needs HH12")
    if "zone_minutes" in given and "zone_hours" not in given:
        raise pattern.failure("has TZM, which needs TZH")
    of_dates = {name for calendar in _CALENDARS for name in calendar.names} & given
    for calendar in _CALENDARS:
        if calendar.names == of_dates:
            return calendar
    raise pattern.failure(
        "must name a day in one way: by YYYY, MM and DD, by YYYY and DDD, or by IYYY, IW and ID"
    )


def _reading(token: Token, pattern: Pattern) -> Reading:
    if token.role is Role.TEXT:
        return Reading(f"(?:{escaped(token.written)})?", _FITS.format("$1 <> ''"))
    if token.role is Role.SEPARATOR:
        test = f"$1 = {text(token.written).sql}" if pattern.is_exact else "$1 <> ''"
        return Reading(f"{SEPARATORS}*", _FITS.format(test))
    if words := _WORDS.get(token.field):
        return Reading(f"{words.shape}|", words.meaning, words.name)
    if token.field.startswith("ff"):
        return Reading(_digits(token), "CAST(rpad($1, 6, '0') AS INTEGER)", "fraction")
    if token.field == "tzh":
        if pattern.is_exact:
            raise unsupported(f"FX together with TZH in the FORMAT {pattern.written!r}")
        return Reading(r"[+-]?\d{0,2}", _FITS.format(f"abs({DIGITS}) <= 15"), "zone_hours")
    reading = _number(token, pattern)
    if not pattern.is_exact or token.is_unpadded or token.field == "tzm":
        return reading
    meaning = f"if(length($1) = {token.width}, {reading.meaning}, NULL)"
    return Reading(reading.shape, meaning, reading.name)


def _digits(token: Token) -> str:
    return rf"\d{{0,{token.width}}}"


def _number(token: Token, pattern: Pattern) -> Reading:
    field = token.field
    if field in _NUMBERS:
        name, least, greatest = _NUMBERS[field]
        meaning = f"if({DIGITS} BETWEEN {least} AND {greatest}, {DIGITS}, NULL)"
        return Reading(_digits(token), meaning, name)
    if field in ("hh", "hh12"):
        meaning = f"if($1 <> '0' AND {DIGITS} <= 12, {DIGITS} % 12, NULL)"
        return Reading(_digits(token), meaning, "half_day_hours")
    if field[0] in "ap":  # Whatever does not start with an A is PM.
        meaning = "if(length($1) > 1, CAST(lower($1[1]) <> 'a' AS INTEGER), NULL)"
        return Reading(".m|.{0,4}", meaning, "half_day")
    if field[0] in "yri":
        return Reading(_digits(token), _year(field), "iso_years" if field[0] == "i" else "years")
    raise pattern.failure(f"has {token.written}, which can be printed but not read")


def _year(field: str) -> str:
    """Missing digits are this year's. With RR, two digits turn the century at 50."""
    now = f"{'isoyear' if field[0] == 'i' else 'year'}({_TODAY})"
    filled = f"CAST(left(CAST({now} AS VARCHAR), 4 - length($1)) || $1 AS INTEGER)"
    if field[0] != "r":
        return filled
    nearest = f"({now} + 50) // 100 * 100 + {DIGITS} - {DIGITS} // 50 * 100"
    return f"if(length($1) = 2, CAST({nearest} AS INTEGER), {filled})"
