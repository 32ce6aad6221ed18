"""Functions of dates and timestamps. The warehouse's time zone is UTC."""

from querybeat.model.command import Dialect
from querybeat.warehouse.files.calendars import Calendar
from querybeat.warehouse.hiveql import intervals
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.functions import date_patterns, date_reading
from querybeat.warehouse.hiveql.functions.date_printing import printed
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.functions.truncation import TRUNCATION, leading_date
from querybeat.warehouse.hiveql.functions.zones import ZONES
from querybeat.warehouse.hiveql.number_casts import whole_seconds
from querybeat.warehouse.hiveql.steps import stepwise
from querybeat.warehouse.hiveql.text_to_time import with_any_day
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    BOOLEAN,
    DATE,
    DOUBLE,
    INT,
    STRING,
    TIMESTAMP,
    VOID,
    Kind,
    Type,
)
from querybeat.warehouse.hiveql.values import NULL, Value, boolean, build, fill, typed

DATES = Library(TRUNCATION, ZONES)
define, function = DATES.define, DATES.function

define("current_date() -> date", "timezone('UTC', now())")
define("current_timestamp|now() -> timestamp", "timezone('UTC', now())")
define("unix_timestamp() -> bigint", "floor(epoch(now()))")
define("to_date(date) -> date", "$1")
define("weekofyear(date) -> int", "weekofyear($1)")
define("quarter(date) -> int", "quarter($1)")
define("dayofyear(date) -> int", "dayofyear($1)")
define("datediff(date, date) -> int", "$1 - $2")
define("to_epoch_milli(timestamp) -> bigint", "epoch_ms(date_trunc('millisecond', $1))")


@function("year|month|day|dayofmonth|hour|minute|second", 1)
def _field(call: Call) -> Value:
    unit, value = call.name.removesuffix("ofmonth"), call.args[0]
    if value.type.is_interval:
        return intervals.field(unit, value)
    if unit == "year" and call.dialect is Dialect.HIVE:
        return build(date_patterns.year_of_era("$1"), INT, call.arg(0, DATE))
    if unit in ("year", "month", "day"):
        return build(f"{unit}($1)", INT, call.arg(0, DATE))
    if value.type.is_text:
        value = with_any_day(value)
    return build(f"{unit}($1)", INT, convert(value, TIMESTAMP, call.dialect))


@function("dayofweek", 1)
def _dayofweek(call: Call) -> Value:
    return build("dayofweek($1) + 1", INT, leading_date(call))


@function("date_add|date_sub", 2)
def _date_add(call: Call) -> Value:
    template = "($1 + $2)" if call.name == "date_add" else "($1 - $2)"
    return fill(template, DATE, leading_date(call), call.arg(1, INT))


@function("interval_year_month|interval_day_time", 1)
def _to_interval(call: Call) -> Value:
    to = Type(Kind(call.name))
    if call.args[0].type.is_text:
        return intervals.from_text(call.arg(0, STRING), to)
    return call.arg(0, to)


_YEARS_BETWEEN = f"{date_patterns.year_of_era('$1')} - {date_patterns.year_of_era('$2')}"
_WITHIN_MONTH = "floor(epoch({0} - date_trunc('month', {0})))"
_MONTHS_BETWEEN = f"""12 * ({_YEARS_BETWEEN}) + month($1) - month($2) + if(
    day($1) = day($2) OR (day($1) = day(last_day($1)) AND day($2) = day(last_day($2))), 0,
    ({_WITHIN_MONTH.format("$1")} - {_WITHIN_MONTH.format("$2")}) / (31 * 86400))"""


@function("months_between", 2, 3)
def _months_between(call: Call) -> Value:
    months = build(_MONTHS_BETWEEN, DOUBLE, call.arg(0, TIMESTAMP), call.arg(1, TIMESTAMP))
    rounds = call.arg(2, BOOLEAN) if len(call.args) > 2 else boolean(True)
    if rounds.literal is None and call.args[2].type != VOID:
        raise call.failure("takes TRUE or FALSE as its third argument")
    return fill("round($1, 8)", DOUBLE, months) if rounds.literal else months


def _day(call: Call, template: str, *arguments: Value) -> Value:
    """For the older functions, which in Hive give their date as a string."""
    day = build(template, DATE, *arguments)
    return convert(day, STRING, call.dialect) if call.dialect is Dialect.HIVE else day


@function("last_day", 1)
def _last_day(call: Call) -> Value:
    return _day(call, "last_day($1)", call.arg(0, DATE))


@function("next_day", 2)
def _next_day(call: Call) -> Value:
    is_named = "lambda name: word IN (name, name[:2], name[:3])"
    position = f"list_position(list_transform({date_reading.WEEKDAYS.split()}, {is_named}), TRUE)"
    weekday = stepwise([{"word": f"lower({call.arg(1, STRING).sql})"}], position, INT)
    ahead = "CAST(($2 - isodow($1) + 6) % 7 + 1 AS INTEGER)"
    return _day(call, f"$1 + {ahead}", call.arg(0, DATE), weekday)


@function("add_months", 2, 3)
def _add_months(call: Call) -> Value:
    later = "$1 + to_months($2)"
    if call.dialect is not Dialect.HIVE and len(call.args) == 2:
        return build(later, DATE, call.arg(0, DATE), call.arg(1, INT))
    if call.dialect is Dialect.HIVE:  # The last day of a month stays the last.
        to_month_end = f"to_days(CAST(day(last_day({later})) - day({later}) AS INTEGER))"
        later += f" + if(day($1) = day(last_day($1)), {to_month_end}, to_days(0))"
    moment = fill(f"({later})", TIMESTAMP, call.arg(0, TIMESTAMP), call.arg(1, INT))
    has_pattern = len(call.args) > 2 and call.args[2].type != VOID
    pattern = call.constant_text(2) if has_pattern else "yyyy-MM-dd"
    return printed(moment, date_patterns.simple_fields(pattern))


@function("datetime_legacy_hybrid_calendar", 1)
def _hybrid_calendar(call: Call) -> Value:
    value = call.args[0]
    if not value.type.is_time:
        raise call.failure(f"takes a date or a timestamp, not {value.type}")
    calendar = Calendar(julian_dates=True, julian_timestamps=True)
    template = calendar.date("$1") if value.type == DATE else calendar.timestamp("$1")
    return build(template, value.type, value)


def _pattern(call: Call) -> str | None:
    if len(call.args) == 1:
        return date_reading.DEFAULT_PATTERN
    return (
        None if call.args[1].sql in (NULL.sql, typed(NULL, STRING).sql) else call.constant_text(1)
    )


def _by_pattern(call: Call, moment: Value) -> Value:
    pattern = _pattern(call)
    if pattern is None:
        return typed(NULL, STRING)
    return printed(moment, date_patterns.fields(pattern, call.dialect))


@function("date_format", 2)
def date_format(call: Call) -> Value:
    try:
        return _by_pattern(call, call.arg(0, TIMESTAMP))
    except date_patterns.InvalidPattern:
        if call.dialect is not Dialect.HIVE:
            raise
        return typed(NULL, STRING)


@function("from_unixtime", 1, 2)
def _from_unixtime(call: Call) -> Value:
    too_far = "error('from_unixtime() takes seconds since 1970, and ' || $1 || ' is too many.')"
    seconds = f"if($1 NOT BETWEEN -9e12 AND 9e12, {too_far}, $1)"
    if call.args[0].type == INT:
        seconds = "$1"
    moment = fill(f"make_timestamp({seconds} * 1000000)", TIMESTAMP, call.arg(0, BIGINT))
    return _by_pattern(call, moment)


def read_moment(call: Call) -> Value:
    """The first argument, which if it is text follows the pattern in the second."""
    if call.args[0].type.is_time:
        return call.arg(0, TIMESTAMP)
    pattern = _pattern(call)
    if pattern is None:
        return typed(NULL, TIMESTAMP)
    if call.dialect is not Dialect.HIVE:
        return date_patterns.parsed(call.arg(0, STRING), pattern)
    if len(call.args) == 1:
        return date_reading.read(call.arg(0, STRING))
    try:
        return date_reading.read(call.arg(0, STRING), pattern)
    except date_patterns.InvalidPattern:
        return typed(NULL, TIMESTAMP)


@function("unix_timestamp|to_unix_timestamp", 1, 2)
def _unix_timestamp(call: Call) -> Value:
    return whole_seconds(read_moment(call))
