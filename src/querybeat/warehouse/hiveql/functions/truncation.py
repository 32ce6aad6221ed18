"""Cuts dates and timestamps down to a unit of time, and numbers to a decimal place."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import text_to_time
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.steps import stepwise
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    DATE,
    DOUBLE,
    MAX_PRECISION,
    STRING,
    TIMESTAMP,
    Kind,
    Type,
    decimal,
)
from querybeat.warehouse.hiveql.values import Value, build, fill, integer, try_cast, typed

TRUNCATION = Library()
function = TRUNCATION.function

_UNITS = {
    "year": ("YEAR", "YYYY", "YY"),
    "quarter": ("QUARTER", "Q"),
    "month": ("MONTH", "MON", "MM"),
    "week": ("WEEK",),
    "day": ("DAY", "DD"),
    "hour": ("HOUR",),
    "minute": ("MINUTE",),
    "second": ("SECOND",),
}
_EXACT_POWERS_OF_TEN = 22
_KNOWN_PLACES = (
    "if($1 IS NOT NULL AND $2 IS NULL, error('trunc() was given NULL places, for which Hive takes "
    "those of the row before. Say what you mean with coalesce().'), $2)"
)


@function("|".join(f"floor_{unit}" for unit in _UNITS), 1)
def _floor(call: Call) -> Value:
    result = call.args[0].type if call.args[0].type.is_local else TIMESTAMP
    unit = call.name.removeprefix("floor_")
    return build(f"date_trunc('{unit}', $1)", result, call.arg(0, result))


def _to_unit(call: Call, position: int) -> str:
    """A template that cuts `$1` down to the unit which an argument names."""
    word = call.constant_text(position)
    for unit, spellings in _UNITS.items():
        if word.upper() in spellings:
            return f"date_trunc('{unit}', $1)"
    raise call.failure(f"knows no unit {word!r}. The units are {', '.join(_UNITS)}")


@function("date_trunc", 2)
def _date_trunc(call: Call) -> Value:
    keeps_date = call.dialect is Dialect.PRESTO and call.args[1].type == DATE
    return build(_to_unit(call, 0), DATE if keeps_date else TIMESTAMP, call.arg(1, TIMESTAMP))


def leading_date(call: Call) -> Value:
    """The first argument, for the functions that read text more strictly than a cast does."""
    if call.dialect is Dialect.HIVE and call.args[0].type.is_text:
        return text_to_time.leading_date(call.arg(0, STRING))
    return call.arg(0, DATE)


@function("trunc", 1, 2)
def _trunc(call: Call) -> Value:
    if call.args[0].type.is_number:
        return _trunc_number(call)
    if len(call.args) == 1:
        raise call.failure("needs a unit after the date, such as 'MM'")
    day = leading_date(call)
    if call.dialect is not Dialect.HIVE:
        return build(_to_unit(call, 1), DATE, day)
    choices = [
        f"WHEN list_contains({list(spellings)}, upper($2)) THEN date_trunc('{unit}', $1)"
        for unit, spellings in _UNITS.items()
    ]
    first_day = build(f"CASE {' '.join(choices)} END", DATE, day, call.arg(1, STRING))
    return convert(first_day, STRING, call.dialect)


def _trunc_number(call: Call) -> Value:
    value = call.args[0]
    given = call.args[1] if len(call.args) > 1 else integer(0)
    if not given.type.is_integer:
        raise call.failure(f"takes a whole number of places after a number, not {given.type}")
    constant = given.literal if isinstance(given.literal, int) else None
    places = convert(given, BIGINT, call.dialect)
    if constant is None:
        places = fill(_KNOWN_PLACES, BIGINT, value, places)
    if value.type.is_floating and call.dialect is not Dialect.HIVE and constant is not None:
        return build(f"trunc($1, {constant})", value.type, value)
    if value.type.is_floating:
        cut = _cut_floating(typed(value, DOUBLE), places, constant)
        return build("($1 + 0)", value.type, cut)  # There is no -0.0.
    result = _truncated_type(value.type, constant or 0)
    if constant is not None and abs(constant) <= MAX_PRECISION:
        return try_cast(fill(f"trunc($1, {constant})", value.type, value), result)
    return try_cast(_cut(typed(value, STRING), places), result)


def _cut_floating(value: Value, places: Value, constant: int | None) -> Value:
    """Hive cuts the number as it is stored, so 0.3, which is a little less, gives 0.2."""
    if constant == 0:
        return fill("trunc($1)", DOUBLE, value)
    stored = "printf('%.80f', {})"
    if constant is None or not 0 < constant <= _EXACT_POWERS_OF_TEN:
        return typed(_cut(fill(stored.format("$1"), STRING, value), places), DOUBLE)
    # Only a whole product may have been rounded up to what it is.
    exact = typed(_cut(Value(stored.format("given"), STRING), places), DOUBLE)
    scaled = f"given * 1e{constant}"
    outcome = f"if({scaled} = trunc({scaled}), {exact.sql}, trunc({scaled}) / 1e{constant})"
    return stepwise([{"given": value.sql}], outcome, DOUBLE)


def _truncated_type(source: Type, places: int) -> Type:
    if source.kind is not Kind.DECIMAL:
        return source
    whole_digits = source.precision - source.scale
    scale = min(max(places, 0), MAX_PRECISION - whole_digits)
    return decimal(max(whole_digits + scale, 1), scale)


def _cut(digits: Value, places: Value) -> Value:
    """The text of a number, without what follows a decimal place."""
    steps = [
        {"digits": digits.sql, "places": places.sql},
        {"whole": "split_part(digits, '.', 1)"},
    ]
    outcome = """CASE
        WHEN digits IS NULL OR places IS NULL THEN NULL
        WHEN regexp_matches(digits, 'inf|nan') OR places > length(digits) THEN digits
        WHEN places > 0 THEN left(digits, length(whole) + 1 + places)
        WHEN places <= -length(ltrim(whole, '-')) THEN '0'
        ELSE left(whole, length(whole) + places) || repeat('0', -places) END"""
    return stepwise(steps, outcome, STRING)
