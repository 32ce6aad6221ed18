"""Reads dates and timestamps in text. DuckDB alone would take 'epoch', '2020/01/01' or 24:00."""

import re
from contextlib import suppress
from datetime import datetime

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.types import DATE, STRING, TIMESTAMP, Type
from querybeat.warehouse.hiveql.values import Value, fill, try_cast

# Stands in the SQL beside a constant that lost digits, so that running it can leave a notice.
CUT_TO_MICROSECONDS = "/* cut to microseconds */"
NANOSECONDS = r":\d\d?\.\d{6}\d{0,2}[1-9]"

_BLANKS = r"[\x00- ]*"  # What Java's `trim` removes.
_DAY = r"-?\d{1,4}-\d\d?-\d\d?"
_FULL_DAY = r"\d{4}-\d\d-\d\d"
_HOUR_MINUTE = r"(?:[01]\d|2[0-3]):[0-5]\d"
_CLOCK = rf"{_HOUR_MINUTE}:[0-5]\d(?:\.\d+)?"
_ZONED_CLOCK = rf"(?:{_CLOCK}|24:00:00)"
_OFFSET = r"[+-](?:0?\d|1[0-8]):[0-5]\d"
_REGION = r"(?:A(?:frica|merica|ntarctica|sia|tlantic|ustralia)|E(?:urope|tc)|Indian|Pacific|US)"
_ZONE = rf"Z|(?:UTC?|GMT)(?:{_OFFSET})?|{_OFFSET}|{_REGION}/[\w/+-]+|[CEMW]ET"

# Hive tries these forms in turn. The group of each is what counts of it.
_USUAL = rf"{_FULL_DAY}(?: {_CLOCK})?"
_LOOSE = r"(-?\d{1,6}-\d\d?-\d\d? (?:[01]?\d|2[0-3]):[0-5]?\d:[0-5]?\d(?:\.\d+)?)"
_ISO = rf"({_FULL_DAY}[Tt]{_HOUR_MINUTE}(?::[0-5]\d(?:\.\d*)?)?)"
_ISO_NANOSECONDS = rf"({_FULL_DAY}[Tt]{_HOUR_MINUTE}:[0-5]\d\.\d{{9}})\S+"
_ZONED = rf"({_FULL_DAY} {_ZONED_CLOCK}) ?(?:{_ZONE})"
_LEADING_DAY = rf"({_DAY})(?:\D.*)?"

_SPARK_DAY = r"\d{4}-\d\d?-\d\d?"
_SPARK_DATE = rf"^\s*({_SPARK_DAY})(?:[ T].*)?\s*$"
_SPARK_CLOCK = r"\d\d?:\d\d?(?::\d\d?(?:\.\d*)?(?:Z|[+-][\d:]+)?)?"
_SPARK_TIMESTAMP = rf"^\s*({_SPARK_DAY}(?:[ T]{_SPARK_CLOCK})?)\s*$"
_IN_UTC = f"timezone('UTC', TRY_CAST(regexp_extract($1, '{_SPARK_TIMESTAMP}', 1) AS TIMESTAMPTZ))"
_TIME_ALONE = (
    r"^\s*(24:00:00|(?:[01]?\d|2[0-3]):[0-5]?\d(?::[0-5]?\d(?:\.\d*)?(?:Z|[+-][\d:]+)?)?)\s*$"
)


def read_time(text: Value, to: Type, dialect: Dialect) -> Value:
    """What a CAST to a date or a timestamp gives in Hive or Spark."""
    time = _constant(text, to) or _read(text, to, dialect)
    is_cut = to == TIMESTAMP and re.search(NANOSECONDS, str(text.literal))
    return noting_cut(time) if is_cut else time


def leading_date(text: Value) -> Value:
    """Hive's `Date.valueOf`: the date that the text begins with, whatever follows it."""
    # With no CASE round it, DuckDB reads each distinct text of a column only once.
    day = rf"regexp_extract($1, '^{_BLANKS}({_DAY})(?:\D|$)', 1)"
    return _constant(text, DATE) or try_cast(fill(day, STRING, text), DATE)


def exact_timestamp(text: Value) -> Value:
    """Hive's `Timestamp.valueOf`: a date with a time, and nothing else."""
    return try_cast(fill(_first_form(_LOOSE, _ISO), STRING, text), TIMESTAMP)


def with_any_day(text: Value) -> Value:
    """Gives a time of day alone a date, so that it can be read as a timestamp."""
    return fill(rf"regexp_replace($1, '{_TIME_ALONE}', '1970-01-01 \1')", STRING, text)


def is_usual_time(text: Value) -> bool:
    return _constant(text, TIMESTAMP) is not None


def noting_cut(timestamp: Value) -> Value:
    return Value(f"({timestamp.sql} {CUT_TO_MICROSECONDS})", timestamp.type)


def _constant(text: Value, to: Type) -> Value | None:
    """Short SQL for the usual constant, so that DuckDB can skip blocks by it."""
    if isinstance(text.literal, str) and re.fullmatch(_USUAL, text.literal, re.ASCII):
        with suppress(ValueError):
            moment = datetime.fromisoformat(text.literal)
            return Value(f"CAST('{moment.date() if to == DATE else moment}' AS {to.sql})", to)
    return None


def _read(text: Value, to: Type, dialect: Dialect) -> Value:
    if dialect is not Dialect.HIVE:
        return _as_in_spark(text, to)
    if to.is_local:
        return _instant(text, to)
    if to == DATE:
        return leading_date(text)
    form = _first_form(_LOOSE, _ISO, _ISO_NANOSECONDS, _ZONED, _LEADING_DAY)
    # Hive would drop the offset of '2020-01-01 10:20:30+01:00', and the time of '2020-01-01 10:20'.
    template = f"""CASE WHEN regexp_full_match($1, '{_USUAL}') THEN TRY_CAST($1 AS TIMESTAMP)
        ELSE coalesce({_IN_UTC}, TRY_CAST({form} AS TIMESTAMP)) END"""
    return fill(template, to, text)


def _first_form(*forms: str) -> str:
    """A template for the group of the first form that fits. It is empty if none does."""
    groups = "".join(rf"\{number}" for number in range(1, len(forms) + 1))
    pattern = f"(?s)^{_BLANKS}(?:{'|'.join(forms)}){_BLANKS}$|.*"
    return f"upper(regexp_replace($1, '{pattern}', '{groups}'))"


def _instant(text: Value, to: Type) -> Value:
    """Here a zone counts, where a plain timestamp drops it."""
    pattern = rf"^{_BLANKS}(-?{_FULL_DAY})( {_ZONED_CLOCK})? ?({_ZONE})?{_BLANKS}$"
    day, clock, zone = (f"regexp_extract($1, '{pattern}', {group})" for group in (1, 2, 3))
    offset = rf"regexp_replace({zone}, '^(?:UTC?|GMT)?([+-])0?(\d):', '\10\2:')"
    for_duckdb = rf"regexp_replace(regexp_replace({offset}, '^(UTC?|GMT)', ''), '^\w\w', ' \0')"
    day = _within_month(day)
    written = f"{day} || coalesce(nullif({clock}, ''), ' 00:00:00') || {for_duckdb}"
    return fill(f"timezone('UTC', TRY_CAST({written} AS TIMESTAMPTZ))", to, text)


def _within_month(day: str) -> str:
    """With a zone, Hive takes February 30 for the last of that month."""
    month_end = f"last_day(TRY_CAST(regexp_replace({day}, '(29|3[01])$', '01') AS DATE))"
    return f"coalesce(CAST(coalesce(TRY_CAST({day} AS DATE), {month_end}) AS VARCHAR), '')"


def _as_in_spark(text: Value, to: Type) -> Value:
    # Spark also reads a year or a month alone, as its first day.
    first_day = r"regexp_replace(regexp_replace($1, '^\d{4}$', '\0-1'), '^\d{4}-\d+$', '\0-1')"
    text = fill(first_day, STRING, text)
    if to == DATE:
        return try_cast(fill(f"regexp_extract($1, '{_SPARK_DATE}', 1)", STRING, text), to)
    return fill(_IN_UTC, to, text)
