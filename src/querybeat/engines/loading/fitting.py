"""Whether a value arrives unchanged in a column of some type, as DuckDB's SQL over a spool.

A value is unchanged if it reads back as the same number, text, bytes or time. Engines round, cut
and drop a zone without a word, so no target is left to find that out for itself.
"""

from collections.abc import Callable
from typing import NamedTuple

from querybeat.engines.loading.types import NESTED, NUMBERS, TIMES, Family, Kind, ValueType
from querybeat.sql.quoting import duckdb_literal

_EXTREME_NUMBER = r"(?i)nan|[+-]?inf(inity)?"
_NUMBER = r"-?(0|[1-9]\d*)?(\.\d+)?([eE][+-]?\d+)?"  # As a number, '007' would lose its zeros.
_CLOCK = r"[ T]([01]\d|2[0-3]):\d\d(:[0-5]\d(\.\d+)?)?"
_OFFSET = r"(Z|[+-]\d\d(:?\d\d){0,2})"
_FLOATING = {Kind.FLOAT: "FLOAT", Kind.DOUBLE: "DOUBLE"}
_WORDY = frozenset({Kind.TEXT, Kind.JSON, Kind.OTHER})  # Their text may spell any kind of value.
_MOST_DIGITS = 38
_MICROSECONDS = 6


class Fit(NamedTuple):
    """Both are about a value that is not NULL."""

    holds: str  # A condition. NULL counts as false.
    value: str  # What to give to the target, if it holds. It prints as a spool spells it.


def fit(text: str, source: ValueType, target: ValueType) -> Fit:
    """`text` is the expression for a spooled value. See `nested` for those kinds."""
    fitted = _RULES[target.kind](text, source, target)
    if target.family is Family.POSTGRES:
        return fitted._replace(holds=f"{fitted.holds} AND NOT contains({text}, chr(0))")
    return fitted


def is_sure(source: ValueType, target: ValueType) -> bool:
    """Whether the target reads the spooled text exactly or else refuses it, so needs no test."""
    if source.kind is Kind.OTHER and source.parts and target.kind is Kind.ARRAY:
        return is_sure(source.parts[0], target.parts[0])  # An array, as PostgreSQL spells it.
    if target.family is Family.OTHER or target.kind in NESTED:
        return False
    if target.family is Family.POSTGRES and source == target:
        return True
    match target.kind:
        case Kind.TEXT | Kind.JSON:
            return source.kind not in (Kind.BINARY, Kind.BOOLEAN) and target.size is None
        case Kind.BOOLEAN | Kind.INTEGER | Kind.DATE | Kind.BINARY | Kind.FLOAT:
            return source.kind is target.kind
        case Kind.DOUBLE:
            return source.kind in _FLOATING
        case Kind.DECIMAL if target.scale is None:
            return source.kind in NUMBERS
        case Kind.DECIMAL:
            return source.kind in (Kind.INTEGER, Kind.DECIMAL) and _keeps_fraction(source, target)
        case Kind.TIMESTAMP | Kind.INSTANT:
            # DuckDB would read PostgreSQL's `BC` as the name of a zone, and ignore it.
            is_alike = source.kind is target.kind and target.family is Family.POSTGRES
            return is_alike and _keeps_fraction(source, target)
    return False


def _keeps_fraction(source: ValueType, target: ValueType) -> bool:
    scale = 0 if source.kind in (Kind.INTEGER, Kind.DATE) else source.scale
    return target.scale is None or (scale is not None and scale <= target.scale)


def _matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {duckdb_literal(pattern)})"


def _has_digits_past(text: str, scale: int) -> str:
    pattern = rf"\.\d{{{scale}}}\d*[1-9]"
    return f"regexp_matches({text}, {duckdb_literal(pattern)})"


def _never(text: str) -> Fit:
    return Fit("false", text)


def _is_true(text: str) -> str:
    return f"(lower({text}) IN ('t', 'true', '1'))"


def _boolean(text: str, source: ValueType, target: ValueType) -> Fit:
    if source.kind not in {Kind.BOOLEAN, Kind.INTEGER} | _WORDY:
        return _never(text)
    return Fit(f"lower({text}) IN ('t', 'true', '1', 'f', 'false', '0')", _is_true(text))


def _plain_digits(text: str, source: ValueType, scale: int) -> str:
    """The number without an exponent, where that can be had within `scale`."""
    if source.kind is Kind.BOOLEAN:
        return f"{_is_true(text)}::INTEGER::VARCHAR"
    if source.kind not in _FLOATING:
        return text
    scale = min(max(scale, 0), _MOST_DIGITS - 1)
    plain = f"TRY_CAST({text} AS DECIMAL({_MOST_DIGITS}, {scale}))::VARCHAR"
    is_same = f"contains(lower({text}), 'e') AND {plain}::DOUBLE = TRY_CAST({text} AS DOUBLE)"
    return f"(CASE WHEN {is_same} THEN {plain} ELSE {text} END)"


def _spells_numbers(source: ValueType) -> bool:
    return source.kind in NUMBERS | _WORDY or source.kind is Kind.BOOLEAN


def _integer(text: str, source: ValueType, target: ValueType) -> Fit:
    if not _spells_numbers(source):
        return _never(text)
    digits = _plain_digits(text, source, 0)
    value = f"TRY_CAST({digits} AS HUGEINT)"
    is_whole = _matches(digits, r"-?((0|[1-9]\d*)(\.0*)?|\.0+)")
    within = "BETWEEN {} AND {}".format(*target.bounds) if target.bounds else "IS NOT NULL"
    return Fit(f"{is_whole} AND {value} {within}", value)


def _decimal(text: str, source: ValueType, target: ValueType) -> Fit:
    if not _spells_numbers(source):
        return _never(text)
    if target.size is None or target.scale is None:
        digits = _plain_digits(text, source, 0) if source.kind is Kind.BOOLEAN else text
        holds = _matches(digits, _NUMBER)
    else:
        digits = _plain_digits(text, source, target.scale)
        holds = _matches(digits, _decimal_pattern(target.size, target.scale))
    holds += f" AND regexp_matches({digits}, '[0-9]')"
    return Fit(_or_extreme(holds, text, target), digits)


def _decimal_pattern(size: int, scale: int) -> str:
    if scale < 0:  # PostgreSQL then rounds to tens, hundreds and so on.
        return rf"-?(0|[1-9]\d{{0,{size - 1}}}0{{{-scale}}})(\.0*)?"
    whole = rf"(0|[1-9]\d{{0,{size - scale - 1}}})?" if size > scale else "0?"
    return rf"-?{whole}(\.\d{{0,{scale}}}0*)?"


def _or_extreme(holds: str, text: str, target: ValueType) -> str:
    return f"({holds} OR {_matches(text, _EXTREME_NUMBER)})" if target.has_extremes else holds


def _floating(text: str, source: ValueType, target: ValueType) -> Fit:
    if source.kind not in NUMBERS | _WORDY:
        return _never(text)
    holds = _matches(text, _NUMBER)
    if source.kind not in (Kind.FLOAT, target.kind):
        read_back = f"TRY_CAST({text} AS {_FLOATING[target.kind]})::VARCHAR"
        holds += f" AND {_significant_digits(text)} = {_significant_digits(read_back)}"
    return Fit(_or_extreme(holds, text, target), text)


def _significant_digits(number: str) -> str:
    return f"trim(regexp_replace({number}, '[eE].*|[-.]', '', 'g'), '0')"


def _text(text: str, source: ValueType, target: ValueType) -> Fit:
    if source.kind is Kind.BINARY:
        return _never(text)
    if source.kind is Kind.BOOLEAN:
        text = f"{_is_true(text)}::VARCHAR"
    if target.is_padded:
        text = f"rtrim({text}, ' ')"
    return Fit("true" if target.size is None else f"length({text}) <= {target.size}", text)


def _binary(text: str, source: ValueType, target: ValueType) -> Fit:
    if source.kind is Kind.TEXT:
        text = f"('\\x' || hex(encode({text})))"
    elif source.kind is not Kind.BINARY:
        return _never(text)
    if target.size is None:
        return Fit("true", text)
    return Fit(f"length({text}) {'=' if target.is_padded else '<='} {2 + 2 * target.size}", text)


def _time(text: str, source: ValueType, target: ValueType) -> Fit:
    """A time with a zone goes into a column without one as UTC, and the other way likewise."""
    if source.kind not in TIMES | _WORDY:
        return _never(text)
    in_utc = _in_utc(text, source)
    year = r"\d{4,6}" if target.has_extremes else r"\d{4}"
    pattern = rf"{year}-\d\d-\d\d({_CLOCK}{_OFFSET}?)?"
    holds = _matches(text, f"{pattern}|-?infinity" if target.has_extremes else pattern)
    holds += f" AND {in_utc} IS NOT NULL"
    if target.kind is Kind.DATE:
        is_midnight = f"{in_utc} = {in_utc}::DATE AND NOT {_has_digits_past(text, 0)}"
        return Fit(f"{holds} AND {is_midnight}", f"{in_utc}::DATE")
    scale = _MICROSECONDS if target.scale is None else target.scale
    if source.kind is target.kind:
        value = text
    else:
        scale = min(scale, _MICROSECONDS)
        value = in_utc if target.kind is Kind.TIMESTAMP else f"timezone('UTC', {in_utc})"
    if source.kind not in TIMES or source.scale is None or source.scale > scale:
        holds += f" AND NOT {_has_digits_past(text, scale)}"
    return Fit(holds, value)


def _in_utc(text: str, source: ValueType) -> str:
    plain = f"TRY_CAST({text} AS TIMESTAMP)"  # It would ignore an offset.
    zoned = f"timezone('UTC', TRY_CAST({text} AS TIMESTAMPTZ))"
    if source.kind in TIMES:
        return zoned if source.kind is Kind.INSTANT else plain
    return f"(CASE WHEN {_matches(text, f'.*{_CLOCK}{_OFFSET}')} THEN {zoned} ELSE {plain} END)"


def _other(text: str, source: ValueType, target: ValueType) -> Fit:
    holds, text = _text(text, source, target)
    if target.scale is not None:  # A time of day, or an interval.
        holds += f" AND NOT {_has_digits_past(text, target.scale)}"
    if target.family is Family.DUCKDB:
        holds += f" AND TRY_CAST({text} AS {target.name}) IS NOT NULL"
    return Fit(holds, text)


_RULES: dict[Kind, Callable[[str, ValueType, ValueType], Fit]] = {
    Kind.BOOLEAN: _boolean,
    Kind.INTEGER: _integer,
    Kind.DECIMAL: _decimal,
    Kind.FLOAT: _floating,
    Kind.DOUBLE: _floating,
    Kind.TEXT: _text,
    Kind.BINARY: _binary,
    Kind.DATE: _time,
    Kind.TIMESTAMP: _time,
    Kind.INSTANT: _time,
    Kind.JSON: _other,
    Kind.OTHER: _other,
}
