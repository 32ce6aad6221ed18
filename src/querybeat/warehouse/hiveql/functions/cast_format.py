"""CAST with FORMAT, whose patterns are SQL:2016's and not Java's."""

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.functions import sql_pattern_reading
from querybeat.warehouse.hiveql.functions.date_printing import Field, printed, verbatim
from querybeat.warehouse.hiveql.functions.sql_patterns import Pattern, Role, Token, taken_apart
from querybeat.warehouse.hiveql.types import STRING, TIMESTAMP, VOID, Type
from querybeat.warehouse.hiveql.values import Value

_NUMBERS = {
    **dict.fromkeys(("yyyy", "yyy", "yy", "y", "rrrr", "rr"), "year(moment)"),
    **dict.fromkeys(("iyyy", "iyy", "iy", "i"), "isoyear(moment)"),
    **dict.fromkeys(("hh", "hh12"), "(hour(moment) + 11) % 12 + 1"),
    "q": "quarter(moment)",
    "mm": "month(moment)",
    "ww": "(dayofyear(moment) + 6) // 7",
    "w": "(day(moment) + 6) // 7",
    "iw": "weekofyear(moment)",
    "ddd": "dayofyear(moment)",
    "dd": "day(moment)",
    "d": "dayofweek(moment) + 1",
    "id": "isodow(moment)",
    "hh24": "hour(moment)",
    "mi": "minute(moment)",
    "ss": "second(moment)",
    "sssss": "hour(moment) * 3600 + minute(moment) * 60 + second(moment)",
}
_SPECIFIERS = {"yyyy": "%Y", "mm": "%m", "dd": "%d", "hh24": "%H", "mi": "%M", "ss": "%S"}
_NAMES = {"mon": "monthname", "month": "monthname", "dy": "dayname", "day": "dayname"}
_NANOSECONDS = "strftime(moment, '%f000')"


def formatted(value: Value, to: Type, pattern: str) -> Value:
    source = value.type
    if to.is_text and (source.is_time or source == VOID):
        parts = taken_apart(pattern)
        fields = [_field(token, parts) for token in parts.tokens]
        result = printed(convert(value, TIMESTAMP, Dialect.HIVE), fields)
    elif to.is_time and (source.is_text or source == VOID):
        written = convert(value, STRING, Dialect.HIVE)
        result = sql_pattern_reading.read(written, taken_apart(pattern))
    else:
        raise StatementFailed(
            "A CAST with FORMAT goes between text and a date or a timestamp, "
            f"not from {source} to {to}."
        )
    return convert(result, to, Dialect.HIVE)


def _field(token: Token, pattern: Pattern) -> Field:
    if token.role is not Role.FIELD:
        return verbatim(token.written)
    if token.field in _NUMBERS:
        return _number(token)
    if token.field in _NAMES:
        return Field(sql=_name(token))
    if token.field == "ff":
        return Field(sql=rf"regexp_replace({_NANOSECONDS}, '(.)0*$', '\1')")
    if token.field.startswith("ff"):
        return Field(sql=f"left({_NANOSECONDS}, {token.width})")
    if token.field.startswith("tz"):
        raise pattern.failure(f"has {token.written}, but a date or a timestamp has no time zone")
    halves = "['am', 'pm']" if token.width == 2 else "['a.m.', 'p.m.']"
    half = f"{halves}[hour(moment) // 12 + 1]"
    return Field(sql=f"upper({half})" if token.written[0].isupper() else half)


def _number(token: Token) -> Field:
    digits = f"right('0000' || ({_NUMBERS[token.field]}), {token.width})"
    if token.is_unpadded:
        return Field(sql=rf"regexp_replace({digits}, '^0*(.)', '\1')")
    return Field(_SPECIFIERS.get(token.field, ""), digits)


def _name(token: Token) -> str:
    """In the case of the token's first two letters."""
    fitted = "left({}, {})" if token.is_unpadded else "rpad({}, {}, ' ')"
    name = fitted.format(f"{_NAMES[token.field]}(moment)", token.width)
    if token.written[0].islower():
        return f"lower({name})"
    return f"upper({name})" if token.written[1].isupper() else name
