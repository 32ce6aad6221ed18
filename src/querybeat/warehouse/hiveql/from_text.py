"""Reads text as another type. What cannot be read is NULL."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.text_to_time import is_usual_time, read_time
from querybeat.warehouse.hiveql.to_text import padded
from querybeat.warehouse.hiveql.types import BOOLEAN, STRING, TIMESTAMP, Kind, Type
from querybeat.warehouse.hiveql.values import Value, fill, try_cast

# DuckDB reads more than Hive does, such as '1_000' and '0x1F'.
_BLANKS = r"[\x00- ]*"  # What Java's `trim` removes.
_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)"
_FLOATING = rf"^{_BLANKS}(?:({_NUMBER}(?:[eE][+-]?\d+)?)[dDfF]?|([+-]?(?:Infinity|NaN))){_BLANKS}$"
_DECIMAL = rf"^[\s\v\0]*({_NUMBER}(?:[eE][+-]?0*\d\d?)?)[\s\v\0]*$"
_SPACES = r"[\t-\r\x1c- ]*"  # Java's white space.
_UNUSUAL_INTEGER = {
    Dialect.HIVE: (
        rf"if(regexp_full_match($1, '{_SPACES}[+-]?\.\d+{_SPACES}'), '0', "
        rf"regexp_extract($1, '^{_SPACES}([+-]?\d+)(?:\.\d*)?{_SPACES}$', 1))"
    ),
    Dialect.SPARK: r"regexp_extract($1, '^\s*([+-]?\d+)(?:\.\d*)?\s*$', 1)",
}
_PARTS = r"'^([+-]?)(\d*)\.?(\d*)[eE]([+-]?\d+)$'"
_SIGN, _WHOLE, _FRACTION, _EXPONENT = (f"regexp_extract($1, {_PARTS}, {n})" for n in range(1, 5))
_SHIFTED = f"""{_SIGN} || invoke(
    lambda digits, point: if(
        point > 0,
        rpad(digits, point, '0') || '.' || substr(digits, point + 1),
        '0.' || repeat('0', -point) || digits),
    {_WHOLE} || {_FRACTION},
    CAST(length({_WHOLE}) AS INTEGER) + TRY_CAST({_EXPONENT} AS SMALLINT))"""
_TO_BOOLEAN = {
    Dialect.HIVE: "(lower($1) NOT IN ('false', 'off', 'no', '0', ''))",
    Dialect.SPARK: (
        "CASE WHEN lower(trim($1)) IN ('true', 't', 'yes', 'y', '1') THEN TRUE "
        "WHEN lower(trim($1)) IN ('false', 'f', 'no', 'n', '0') THEN FALSE END"
    ),
}


def from_text(text: Value, to: Type, dialect: Dialect) -> Value | None:
    if to.kind is Kind.BINARY:
        return fill("encode($1)", to, padded(text))
    if to.is_interval:
        return None
    if dialect is Dialect.PRESTO and not (to.is_time and is_usual_time(text)):
        return _as_in_presto(text, to)
    if to == BOOLEAN:
        return fill(_TO_BOOLEAN[dialect], to, text)
    if to.is_time:
        return read_time(text, to, dialect)
    if to.is_integer:
        return _number(text, r"-?\d+", _UNUSUAL_INTEGER[dialect], to)
    if to.is_floating:
        return _number(text, _NUMBER, rf"regexp_replace($1, '(?s){_FLOATING}|.*', '\1\2')", to)
    found = f"regexp_extract($1, '{_DECIMAL}', 1)"
    plain = without_exponent(Value("number", STRING))
    return _number(text, _NUMBER, f"invoke(lambda number: {plain.sql}, {found})", to)


def without_exponent(digits: Value) -> Value:
    """With an exponent, DuckDB may not round a decimal, or may find no room for it."""
    return fill(f"if(contains(lower($1), 'e'), {_SHIFTED}, $1)", STRING, digits)


def _number(text: Value, usual: str, otherwise: str, to: Type) -> Value:
    """Matching costs far less than extracting, so text in the usual form is cast as it is."""
    if isinstance(text.literal, str) and text.literal.isascii() and text.literal.isdigit():
        return try_cast(text, to)
    template = f"CASE WHEN regexp_full_match($1, '{usual}') THEN $1 ELSE {otherwise} END"
    return try_cast(fill(template, STRING, text), to)


def _as_in_presto(text: Value, to: Type) -> Value:
    attempt = f"TRY_CAST($1 AS {to.sql})"
    if to.is_integer:
        attempt = rf"CASE WHEN regexp_full_match($1, '\s*[+-]?\d+\s*') THEN {attempt} END"
    elif to == TIMESTAMP:
        attempt = "timezone('UTC', TRY_CAST($1 AS TIMESTAMPTZ))"
    return fill(attempt, to, text)
