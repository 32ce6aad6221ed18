"""INTERVAL literals, and arithmetic on dates and timestamps."""

import re
from decimal import Decimal

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.scope import Scope, Translate
from querybeat.warehouse.hiveql.types import (
    DATE,
    DAY_TIME,
    DOUBLE,
    INT,
    TIMESTAMP,
    VOID,
    YEAR_MONTH,
)
from querybeat.warehouse.hiveql.values import Value, build, fill

_MONTHS = {"year": 12, "quarter": 3, "month": 1}
_MICROSECONDS = {
    "week": 7 * 86_400_000_000,
    "day": 86_400_000_000,
    "hour": 3_600_000_000,
    "minute": 60_000_000,
    "second": 1_000_000,
    "millisecond": 1000,
    "microsecond": 1,
}
_SPAN_UNITS = ("year", "month", "day", "hour", "minute", "second")
_WHOLE_DAYS = "to_days("


def unit_named(word: str) -> str:
    unit = word.lower().removesuffix("s")
    if unit not in _MONTHS and unit not in _MICROSECONDS:
        raise unsupported(f"the unit of time {word!r}")
    return unit


def interval(amount: Value, word: str, dialect: Dialect) -> Value:
    """`INTERVAL amount unit`."""
    unit = unit_named(word)
    if unit in _MONTHS:
        months = f"to_months($1 * {_MONTHS[unit]})"
        return fill(months, YEAR_MONTH, convert(amount, INT, dialect))
    if unit in ("day", "week"):
        days = f"{_WHOLE_DAYS}$1 * {7 if unit == 'week' else 1})"
        return fill(days, DAY_TIME, convert(amount, INT, dialect))
    micros = f"to_microseconds(CAST($1 * {_MICROSECONDS[unit]} AS BIGINT))"
    return fill(micros, DAY_TIME, convert(amount, DOUBLE, dialect))


def span(written: str, first: str, last: str) -> Value:
    """The likes of `INTERVAL '1 2:30' DAY TO MINUTE`."""
    first, last = unit_named(first), unit_named(last)
    shape = re.fullmatch(r"\s*([+-]?)(\d+(?:[-: ]\d+)*(?:\.\d+)?)\s*", written)
    amounts = [Decimal(amount) for amount in re.split("[-: ]", shape[2])] if shape else []
    units: tuple[str, ...] = ()
    if first in _SPAN_UNITS and last in _SPAN_UNITS and (first in _MONTHS) == (last in _MONTHS):
        units = _SPAN_UNITS[_SPAN_UNITS.index(first) : _SPAN_UNITS.index(last) + 1]
    if not shape or len(amounts) != len(units):
        raise StatementFailed(
            f"{written!r} is not an interval from {first} to {last}. "
            "Write '1-6' YEAR TO MONTH or '1 12:30:00' DAY TO SECOND."
        )
    sizes = _MONTHS if first in _MONTHS else _MICROSECONDS
    total = int(sum(amount * sizes[unit] for amount, unit in zip(amounts, units, strict=True)))
    if first in _MONTHS:
        return Value(f"to_months({shape[1]}{total})", YEAR_MONTH)
    return Value(f"to_microseconds({shape[1]}{total})", DAY_TIME)


def calculate(operator: str, left: Value, right: Value, dialect: Dialect) -> Value:
    """Arithmetic where a side is a date, a timestamp or an interval."""
    if operator in "+*" and left.type != DATE and _goes_first(right, left):
        left, right = right, left
    if left.type.is_text or left.type == VOID:
        left = convert(left, TIMESTAMP, dialect)
    template = f"($1 {operator} $2)"
    if operator in "+-":
        if left.type.is_time and right.type.is_interval:
            stays_date = left.type == DATE and _keeps_dates(right, dialect)
            return build(template, DATE if stays_date else TIMESTAMP, left, right)
        if left.type == DATE and right.type.is_integer:
            return fill(template, DATE, left, convert(right, INT, dialect))
        if left.type.is_interval and right.type.is_interval:
            return fill(template, left.type if left.type == right.type else DAY_TIME, left, right)
    if operator == "-" and left.type.is_time and (right.type.is_time or right.type.is_text):
        moments = [convert(side, TIMESTAMP, dialect) for side in (left, right)]
        return fill(template, DAY_TIME, *moments)
    if operator == "*" and left.type.is_interval and right.type.is_integer:
        return fill(template, left.type, left, right)
    raise StatementFailed(f"The operator {operator} does not take {left.type} and {right.type}.")


def _goes_first(value: Value, other: Value) -> bool:
    if other.type.is_interval:
        return value.type.is_time or value.type.is_text or value.type == VOID
    return other.type.is_integer


def _keeps_dates(step: Value, dialect: Dialect) -> bool:
    """In Hive a date plus days is a timestamp. In Spark and Presto it is a date."""
    if step.type == YEAR_MONTH:
        return True
    return dialect is not Dialect.HIVE and step.sql.startswith(_WHOLE_DAYS)


def translate(node: exp.Interval, scope: Scope, translate_part: Translate) -> Value:
    unit = node.args.get("unit")
    if isinstance(unit, exp.IntervalSpan):
        return span(node.this.name, unit.this.name, unit.expression.name)
    if not unit:
        raise StatementFailed(f"{node.sql('hive')} needs one unit, as in INTERVAL '1' DAY.")
    if node.this.is_string and not re.fullmatch(r"\s*[+-]?\d+(\.\d+)?\s*", node.this.name):
        raise StatementFailed(f"{node.sql('hive')} needs a number before its unit.")
    return interval(translate_part(node.this, scope), unit.name, scope.dialect)
