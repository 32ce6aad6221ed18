"""INTERVAL literals, and arithmetic on dates and timestamps.

In Hive's dialect an interval of days is held as microseconds alone. DuckDB's `greatest` would
compare the days of two intervals before their microseconds, however many those are.
"""

import re
from decimal import Decimal

from sqlglot import exp

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.scope import Scope, Translate
from querybeat.warehouse.hiveql.steps import stepwise
from querybeat.warehouse.hiveql.types import (
    DATE,
    DAY_TIME,
    INT,
    STRING,
    TIMESTAMP,
    VOID,
    YEAR_MONTH,
    Type,
    decimal,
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
_AMOUNT = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)\s*")

# Before 1970, Hive rounds a timestamp's seconds up and still adds its fraction.
_AS_SUBTRACTED = "if($1 < '1970-01-01' AND millisecond($1) % 1000 > 0, $1 + to_seconds(1), $1)"

_YEAR_MONTH_TEXT = r"^\s*([+-]?)(\d+)-0*(1[01]|\d)\s*$"
_DAY_TIME_TEXT = r"^\s*([+-]?)(\d+) 0*(2[0-3]|1?\d):0*([1-5]?\d):(\d+)(?:\.(\d+))?\s*$"
_ALL_MONTHS = "(year($1) * 12 + month($1))"
_FIELDS = {
    (YEAR_MONTH, "year"): f"{_ALL_MONTHS} // 12",
    (YEAR_MONTH, "month"): f"{_ALL_MONTHS} % 12",
    (DAY_TIME, "day"): f"epoch_us($1) // {_MICROSECONDS['day']}",
    (DAY_TIME, "hour"): f"epoch_us($1) // {_MICROSECONDS['hour']} % 24",
    (DAY_TIME, "minute"): f"epoch_us($1) // {_MICROSECONDS['minute']} % 60",
    (DAY_TIME, "second"): f"epoch_us($1) // {_MICROSECONDS['second']} % 60",
}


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
        days = f"$1 * {7 if unit == 'week' else 1}"
        made = (
            f"to_hours(24::BIGINT * {days})" if dialect is Dialect.HIVE else f"{_WHOLE_DAYS}{days})"
        )
        return fill(made, DAY_TIME, convert(amount, INT, dialect))
    micros = f"CAST(trunc($1 * {_MICROSECONDS[unit]}) AS HUGEINT)"  # So that an overflow is named.
    made = f"to_microseconds(CAST({micros} AS BIGINT))"
    return fill(made, DAY_TIME, convert(amount, decimal(27, 9), dialect))


def from_text(written: Value, to: Type) -> Value:
    """From `1-6` or `1 12:30:00.5`. Any other text gives NULL."""
    if to == YEAR_MONTH:
        shape, sizes, made = _YEAR_MONTH_TEXT, {"year": 12, "month": 1}, "to_months"
    else:
        sizes = {unit: _MICROSECONDS[unit] for unit in _SPAN_UNITS[2:]}
        shape, made = _DAY_TIME_TEXT, "to_microseconds"
    groups = ["sign", *sizes]
    whole = "INTEGER" if to == YEAR_MONTH else "BIGINT"
    terms = [f"TRY_CAST(found['{unit}'] AS {whole}) * {size}" for unit, size in sizes.items()]
    if to == DAY_TIME:
        groups.append("fraction")
        terms.append("CAST(rpad(found['fraction'], 6, '0') AS INTEGER)")
    total = f"if(found['sign'] = '-', -1, 1) * ({' + '.join(terms)})"
    found = fill(f"regexp_extract($1, '{shape}', {groups})", STRING, written)
    return stepwise([{"found": found.sql}], f"{made}({total})", to)


def field(unit: str, value: Value) -> Value:
    """The likes of `hour(interval)`. Each field has the sign of the whole."""
    if (value.type, unit) not in _FIELDS:
        raise StatementFailed(f"A value of type {value.type} has no {unit}.")
    return build(_FIELDS[value.type, unit], INT, value)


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
    if total >= (2**31 if first in _MONTHS else 2**63):
        raise StatementFailed(f"The interval {written!r} is too long.")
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
        moments = [_subtracted(side, dialect) for side in (left, right)]
        return fill("to_microseconds(epoch_us($1) - epoch_us($2))", DAY_TIME, *moments)
    if operator == "*" and left.type.is_interval and right.type.is_integer:
        return fill(template, left.type, left, right)
    raise StatementFailed(f"The operator {operator} does not take {left.type} and {right.type}.")


def _subtracted(value: Value, dialect: Dialect) -> Value:
    moment = convert(value, TIMESTAMP, dialect)
    if dialect is not Dialect.HIVE or value.type == DATE:
        return moment
    return fill(_AS_SUBTRACTED, TIMESTAMP, moment)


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
    unit, amount = node.args.get("unit"), node.this.unnest()
    if not unit:
        raise StatementFailed(f"{node.sql('hive')} needs one unit, as in INTERVAL '1' DAY.")
    if isinstance(unit, exp.IntervalSpan):
        first, last = unit.this.name, unit.expression.name
        if isinstance(amount, exp.Literal):
            return span(amount.name, first, last)
        written = convert(translate_part(node.this, scope), STRING, scope.dialect)
        return from_text(written, _span_type(first, last))
    if isinstance(amount, exp.Literal):
        _check_amount(amount.name, unit_named(unit.name), scope.dialect)
    return interval(translate_part(node.this, scope), unit.name, scope.dialect)


def _span_type(first: str, last: str) -> Type:
    spans = {("year", "month"): YEAR_MONTH, ("day", "second"): DAY_TIME}
    if found := spans.get((unit_named(first), unit_named(last))):
        return found
    raise unsupported(f"an interval from {first} to {last} that is not a quoted text")


def _check_amount(written: str, unit: str, dialect: Dialect) -> None:
    if not _AMOUNT.fullmatch(written):
        raise StatementFailed(f"An interval needs a number before its unit, not {written!r}.")
    must_be_whole = dialect is Dialect.HIVE and unit in (*_MONTHS, "week", "day")
    if must_be_whole and Decimal(written) != int(Decimal(written)):
        raise StatementFailed(f"An interval needs a whole number of {unit}s, not {written}.")
