"""Moves timestamps between UTC and other time zones."""

import re
from functools import cache

import duckdb

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.types import DAY_TIME, STRING, TIMESTAMP
from querybeat.warehouse.hiveql.values import Value, fill, listed, text

ZONES = Library()

# ICU knows the regions. An offset is worked out here, from a sign, hours and minutes.
_OFFSET = r"(?i)^(?:GMT|UTC?)?([+-])([01]?\d|2[0-3]):?([0-5]\d)?$"
_SHIFT = f"""to_minutes(if(regexp_extract($1, '{_OFFSET}', 1) = '-', -1, 1) * (
    CAST('0' || regexp_extract($1, '{_OFFSET}', 2) AS INTEGER) * 60
    + CAST('0' || regexp_extract($1, '{_OFFSET}', 3) AS INTEGER)))"""
_FROM_UTC = "timezone($2, timezone('UTC', $1))"
# A wall time that comes twice is taken the first time. ICU alone would take the second.
_EARLIER = "(timezone($2, $1 - to_hours(3)) + to_hours(3))"
_TO_UTC = f"timezone('UTC', if(timezone($2, {_EARLIER}) = $1, {_EARLIER}, timezone($2, $1)))"

# In a date's text. What others, such as BST, stand for depends on the version of Java.
_ABBREVIATIONS = {
    "UTC": "UTC UT GMT Z",
    "America/New_York": "EST EDT",
    "America/Chicago": "CST CDT",
    "America/Denver": "MST MDT",
    "America/Los_Angeles": "PST PDT",
    "Europe/Paris": "CET CEST",
    "Asia/Kolkata": "IST",
    "Asia/Tokyo": "JST",
}
_OTHER_NAMES = "(?i)[a-z]{2,4}t|ms[kd]|wib|wita|.* time"
_NOT_IN_JAVA = ("ROC", "Factory", "US/Pacific-New", "Canada/East-Saskatchewan")


@cache
def _regions() -> tuple[str, ...]:
    with duckdb.connect() as connection:
        names = connection.execute("SELECT name FROM pg_timezone_names()").fetchall()
    return tuple(sorted(name for (name,) in names if name not in _NOT_IN_JAVA))


def _regions_like(zone: Value) -> str:
    """A list in SQL of the regions that `zone` might be."""
    names = _regions()
    if isinstance(zone.literal, str):
        names = tuple(name for name in names if name.lower() == zone.literal.lower())
    return f"CAST([{listed(*map(text, names))}] AS VARCHAR[])"


def _is_region_in_any_case(zone: Value) -> str:
    lowered = f"list_transform({_regions_like(zone)}, lambda region: lower(region))"
    return f"list_contains({lowered}, lower($1))"


def _shift(zone: Value) -> Value:
    """Nothing, for a zone that is no offset."""
    return fill(_SHIFT, DAY_TIME, zone)


def _region(zone: Value, dialect: Dialect) -> Value:
    """UTC, for an offset. Hive also takes any name that Java does not know for UTC."""
    if dialect is Dialect.HIVE:
        return fill(f"if(NOT {_is_region_in_any_case(zone)}, 'UTC', $1)", STRING, zone)
    template = f"""CASE WHEN regexp_matches($1, '{_OFFSET}') THEN 'UTC'
        WHEN $1 IS NULL OR {_is_region_in_any_case(zone)} THEN $1
        ELSE error('There is no time zone ''' || $1 || '''. Write one like Europe/Paris.') END"""
    return fill(template, STRING, zone)


def _to_utc(moment: Value, region: Value, shift: Value) -> Value:
    return fill(f"({_TO_UTC} - $3)", TIMESTAMP, moment, region, shift)


@ZONES.function("from_utc_timestamp|to_utc_timestamp", 2)
def _change_zone(call: Call) -> Value:
    moment, zone = call.arg(0, TIMESTAMP), call.arg(1, STRING)
    shift = _shift(zone)
    if re.match(_OFFSET, str(zone.literal)):  # Far quicker without ICU.
        sign = "-" if call.name == "to_utc_timestamp" else "+"
        return fill(f"($1 {sign} $2)", TIMESTAMP, moment, shift)
    region = _region(zone, call.dialect)
    if call.name == "to_utc_timestamp":
        return _to_utc(moment, region, shift)
    return fill(f"({_FROM_UTC} + $3)", TIMESTAMP, moment, region, shift)


def written_region(zone: Value) -> Value:
    """For the text that the letter z of a pattern has read, if any. NULL if it names no zone."""
    abbreviated = " ".join(
        f"WHEN list_contains({names.split()}, upper($1)) THEN '{region}'"
        for region, names in _ABBREVIATIONS.items()
    )
    refusal = (
        "error('The embedded engine does not support the time zone ''' || $1 || ''' in a date. "
        "Write an offset or a region, or run this statement on a Hive cluster.')"
    )
    template = f"""CASE {abbreviated}
        WHEN $1 = '' OR regexp_matches($1, '{_OFFSET}') THEN 'UTC'
        WHEN regexp_full_match($1, '{_OTHER_NAMES}') THEN {refusal}
        WHEN {_is_region_in_any_case(zone)} THEN $1 END"""
    return fill(template, STRING, zone)


def from_written_zone(moment: Value, zone: Value, region: Value) -> Value:
    return _to_utc(moment, region, _shift(zone))
