"""Functions of dates and timestamps. The warehouse's time zone is UTC."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.functions import date_patterns, numbers
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.types import BIGINT, DATE, INT, STRING, TIMESTAMP
from querybeat.warehouse.hiveql.values import Value, build, fill

DATES = Library()
define, function = DATES.define, DATES.function

DEFAULT_PATTERN = "yyyy-MM-dd HH:mm:ss"

define("current_date() -> date", "timezone('UTC', now())")
define("current_timestamp|now() -> timestamp", "timezone('UTC', now())")
define("unix_timestamp() -> bigint", "floor(epoch(now()))")
define("to_date(date) -> date", "$1")
define("year(date) -> int", "year($1)")
define("quarter(date) -> int", "quarter($1)")
define("month(date) -> int", "month($1)")
define("day|dayofmonth(date) -> int", "day($1)")
define("dayofweek(date) -> int", "dayofweek($1) + 1")
define("dayofyear(date) -> int", "dayofyear($1)")
define("weekofyear(date) -> int", "weekofyear($1)")
define("date_add(date, int) -> date", "$1 + $2")
define("date_sub(date, int) -> date", "$1 - $2")
define("datediff(date, date) -> int", "$1 - $2")
define(
    "months_between(timestamp, timestamp) -> double",
    """round((year($1) - year($2)) * 12 + month($1) - month($2) + if(
        day($1) = day($2) OR (day($1) = day(last_day($1)) AND day($2) = day(last_day($2))), 0,
        (floor(epoch($1 - date_trunc('month', $1))) - floor(epoch($2 - date_trunc('month', $2))))
            / (31 * 86400)), 8)""",
)


@function("hour|minute|second", 1)
def _time_field(call: Call) -> Value:
    moment = call.args[0]
    if moment.type.is_text:  # A time of day alone will do.
        moment = fill(r"regexp_replace($1, '^\d+:', '1970-01-01 \0')", STRING, moment)
    return build(f"{call.name}($1)", INT, convert(moment, TIMESTAMP, call.dialect))


def _day(call: Call, template: str, *arguments: Value) -> Value:
    """For the older functions, which in Hive give their date as a string."""
    day = build(template, DATE, *arguments)
    return convert(day, STRING, call.dialect) if call.dialect is Dialect.HIVE else day


@function("last_day", 1)
def _last_day(call: Call) -> Value:
    return _day(call, "last_day($1)", call.arg(0, DATE))


@function("next_day", 2)
def _next_day(call: Call) -> Value:
    weekday = """list_position(
        list_transform(
            ['monday', 'tuesday', 'wednesday', 'thursday', 'friday', 'saturday', 'sunday'],
            lambda name: lower($2) IN (name, name[:2], name[:3])), TRUE)"""
    ahead = f"CAST(({weekday} - isodow($1) + 6) % 7 + 1 AS INTEGER)"
    return _day(call, f"$1 + {ahead}", call.arg(0, DATE), call.arg(1, STRING))


@function("add_months", 2, 3)
def _add_months(call: Call) -> Value:
    later = "$1 + to_months($2)"
    if call.dialect is Dialect.HIVE:  # The last day of a month stays the last.
        to_month_end = f"to_days(CAST(day(last_day({later})) - day({later}) AS INTEGER))"
        later += f" + if(day($1) = day(last_day($1)), {to_month_end}, to_days(0))"
    if len(call.args) == 2:
        return _day(call, later, call.arg(0, DATE), call.arg(1, INT))
    moment = fill(f"({later})", TIMESTAMP, call.arg(0, TIMESTAMP), call.arg(1, INT))
    return date_patterns.printed(moment, call.constant_text(2))


_TRUNCATIONS = {
    "year": ("year", "yyyy", "yy"),
    "quarter": ("quarter", "q"),
    "month": ("month", "mon", "mm"),
    "week": ("week",),
    "day": ("day", "dd"),
    "hour": ("hour",),
    "minute": ("minute",),
    "second": ("second",),
}


def truncation(call: Call, position: int) -> str:
    """A template that cuts `$1` down to the unit which an argument names."""
    word = call.constant_text(position)
    for unit, spellings in _TRUNCATIONS.items():
        if word.lower() in spellings:
            return f"date_trunc('{unit}', $1)"
    raise call.failure(f"knows no unit {word!r}. The units are {', '.join(_TRUNCATIONS)}")


@function("trunc", 1, 2)
def _trunc(call: Call) -> Value:
    if call.args[0].type.is_number:
        return numbers.rounded(call.args[0], call.constant_int(1), "trunc")
    if len(call.args) == 1:
        raise call.failure("needs a unit after the date, such as 'MM'")
    return _day(call, truncation(call, 1), call.arg(0, DATE))


@function("date_trunc", 2)
def _date_trunc(call: Call) -> Value:
    keeps_date = call.dialect is Dialect.PRESTO and call.args[1].type == DATE
    return build(truncation(call, 0), DATE if keeps_date else TIMESTAMP, call.arg(1, TIMESTAMP))


def _pattern(call: Call) -> str:
    return call.constant_text(1) if len(call.args) > 1 else DEFAULT_PATTERN


@function("date_format", 2)
def date_format(call: Call) -> Value:
    return date_patterns.printed(call.arg(0, TIMESTAMP), _pattern(call))


@function("from_unixtime", 1, 2)
def _from_unixtime(call: Call) -> Value:
    moment = fill("make_timestamp($1 * 1000000)", TIMESTAMP, call.arg(0, BIGINT))
    return date_patterns.printed(moment, _pattern(call))


def read_moment(call: Call) -> Value:
    """The first argument, which if it is text follows the pattern in the second."""
    if call.args[0].type.is_time:
        return call.arg(0, TIMESTAMP)
    return date_patterns.parsed(call.arg(0, STRING), _pattern(call))


@function("unix_timestamp|to_unix_timestamp", 1, 2)
def _unix_timestamp(call: Call) -> Value:
    return convert(read_moment(call), BIGINT, call.dialect)


# ICU knows the named zones. An offset, such as GMT+8 or -05:30, is worked out here.
_OFFSET = r"^(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?$"
_SHIFT = rf"""to_minutes(CAST(regexp_replace($2, '{_OFFSET}', '\11') AS INTEGER) * (
    CAST(regexp_extract($2, '{_OFFSET}', 2) AS INTEGER) * 60
    + CAST('0' || regexp_extract($2, '{_OFFSET}', 3) AS INTEGER)))"""
_FROM_UTC = "timezone($2, timezone('UTC', $1))"
# A wall time that comes twice is taken the first time. ICU alone would take the second.
_EARLIER = "(timezone($2, $1 - to_hours(3)) + to_hours(3))"
_TO_UTC = f"timezone('UTC', if(timezone($2, {_EARLIER}) = $1, {_EARLIER}, timezone($2, $1)))"


@function("from_utc_timestamp|to_utc_timestamp", 2)
def _change_zone(call: Call) -> Value:
    sign, by_name = ("+", _FROM_UTC) if call.name.startswith("from") else ("-", _TO_UTC)
    template = f"if(regexp_matches($2, '{_OFFSET}'), $1 {sign} {_SHIFT}, {by_name})"
    return fill(template, TIMESTAMP, call.arg(0, TIMESTAMP), call.arg(1, STRING))
