"""Java's date patterns, such as `yyyy-MM-dd`. `date_reading` reads text as Hive does."""

import re
from collections.abc import Iterator

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.functions.date_printing import Field, padded, verbatim
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import STRING, TIMESTAMP
from querybeat.warehouse.hiveql.values import Value, fill, text

_TOKEN = re.compile(r"'(?:[^']|'')*'|([A-Za-z])\1*|.", re.DOTALL)
# The runs of letters that java.time takes.
_JAVA_TIME = re.compile(
    r"[yuYAgnN]{1,19}|S{1,9}|[GMLQqEeXxZ]{1,5}|z{1,4}|D{1,3}|[dHhKkmsw]{1,2}|[WFac]|c{3,5}"
    r"|VV|[Ov]|OOOO|vvvv|B|B{4,5}|p+"
)
# Beside `_SPECIFIERS`. Presto's patterns are Joda's, where the likes of x and e mean other things.
_IN_ALL_DIALECTS = re.compile("[SYwWkKD]+|QQ?|z|zzz|Z|X{1,3}")
# To java.time, u is the year, brackets print nothing, and the others spoil the pattern.
_AS_BEFORE_JAVA_TIME = ("u", "aa", "[", "]", "#", "{", "}")
_SPECIFIERS = {
    "y": "%Y", "yy": "%y", "yyy": "%Y", "yyyy": "%Y", "uu": "%y", "uuuu": "%Y",
    "M": "%-m", "MM": "%m", "MMM": "%b", "MMMM": "%B",
    "d": "%-d", "dd": "%d", "D": "%-j", "DDD": "%j",
    "E": "%a", "EE": "%a", "EEE": "%a", "EEEE": "%A", "u": "%u",
    "H": "%-H", "HH": "%H", "h": "%-I", "hh": "%I", "a": "%p", "aa": "%p",
    "m": "%-M", "mm": "%M", "s": "%-S", "ss": "%S", "SSS": "%g", "SSSSSS": "%f",
}  # fmt: skip
_ZONES = {"z": "%Z", "zzz": "%Z", "Z": "%z", "X": "%z", "XX": "%z", "XXX": "%z"}
_UTC_NAMES = {
    "UTC": "z zz zzz v VV",
    "Coordinated Universal Time": "zzzz vvvv",
    "GMT": "O OOOO ZZZZ",
    "Z": "X XX XXX XXXX XXXXX ZZZZZ",
    "+00": "x",
    "+0000": "xx xxxx Z ZZ ZZZ",
    "+00:00": "xxx xxxxx",
}
_UTC = {token: name for name, tokens in _UTC_NAMES.items() for token in tokens.split()}


def year_of_era(moment: str) -> str:
    """Java's calendars count up from 1 BC, which is the year 0."""
    return f"greatest(year({moment}), 1 - year({moment}))"


# Java's American weeks start on Sunday, and belong to the year of their Saturday.
_SATURDAY = "(CAST(moment AS DATE) + CAST(6 - dayofweek(moment) AS INTEGER))"
_MICROS_OF_DAY = "epoch_us(CAST(moment AS TIME))"
_YEARS = {
    "y": year_of_era("moment"),
    "u": "year(moment)",
    "Y": f"year({_SATURDAY})",
}
_NUMBERS = {
    "M": "month(moment)",
    "Q": "quarter(moment)",
    "w": f"(dayofyear({_SATURDAY}) + 6) // 7",
    "W": "(day(moment) - dayofweek(moment) + 12) // 7",
    "d": "day(moment)",
    "D": "dayofyear(moment)",
    "e": "dayofweek(moment) + 1",
    "F": "(day(moment) - 1) % 7 + 1",
    "g": "CAST(moment AS DATE) - DATE '1858-11-17'",  # The modified Julian day.
    "H": "hour(moment)",
    "h": "(hour(moment) + 11) % 12 + 1",
    "k": "(hour(moment) + 23) % 24 + 1",
    "K": "hour(moment) % 12",
    "m": "minute(moment)",
    "s": "second(moment)",
    "A": f"{_MICROS_OF_DAY} // 1000",
    "N": f"{_MICROS_OF_DAY} * 1000",
    "n": "microsecond(moment) % 1000000 * 1000",
}
_SIMPLE_NUMBERS = {letter: _NUMBERS[letter] for letter in "MwWdDHhkKms"} | {
    "y": _YEARS["y"],
    "Y": _YEARS["Y"],
    "u": "isodow(moment)",
    "F": "(day(moment) + 6) // 7",
    "S": "millisecond(moment) % 1000",
}
_ERA = "['BC', 'AD'][1 + CAST(year(moment) > 0 AS INTEGER)]"
_WORDS = {
    **dict.fromkeys(("G", "GG", "GGG"), _ERA),
    "GGGG": "['Before Christ', 'Anno Domini'][1 + CAST(year(moment) > 0 AS INTEGER)]",
    "GGGGG": f"left({_ERA}, 1)",
    "QQQ": "'Q' || quarter(moment)",
    "QQQQ": "['1st', '2nd', '3rd', '4th'][quarter(moment)] || ' quarter'",
    "QQQQQ": "CAST(quarter(moment) AS VARCHAR)",
    "MMMMM": "left(monthname(moment), 1)",
    "EEEEE": "left(dayname(moment), 1)",
}


class InvalidPattern(StatementFailed):
    """Java itself would not take it. Some of Hive's functions then give NULL."""


def tokens(pattern: str) -> list[str]:
    return [found[0] for found in _TOKEN.finditer(pattern)]


def is_letters(token: str) -> bool:
    return token.isascii() and token.isalpha()


def unquoted(token: str) -> str:
    return (token[1:-1].replace("''", "'") or "'") if token.startswith("'") else token


def java_time_tokens(pattern: str) -> Iterator[str]:
    """Checked, with one spelling for letters that mean the same in English."""
    depth = 0
    for token in tokens(pattern):
        depth += {"[": 1, "]": -1}.get(token, 0)
        if depth < 0:
            raise _invalid(token, pattern)
        yield _java_time_token(token, pattern)


def _java_time_token(token: str, pattern: str) -> str:
    is_unknown = is_letters(token) and not _JAVA_TIME.fullmatch(token)
    if is_unknown or token in ("'", "#", "{", "}"):
        raise _invalid(token, pattern)
    letter = {"L": "M", "q": "Q", "c": "e"}.get(token[0], token[0])
    if letter == "e" and len(token) > 2:
        letter = "E"
    return letter * len(token) if is_letters(token) else token


def _invalid(token: str, pattern: str) -> InvalidPattern:
    return InvalidPattern(
        f"The date pattern {pattern!r} is not valid at {token}. Put plain text between single "
        "quotes, as in \"yyyy-MM-dd'T'HH:mm:ss\"."
    )


def unsupported_token(token: str, pattern: str) -> StatementFailed:
    return unsupported(f"{token} in the date pattern {pattern!r}")


def fields(pattern: str, dialect: Dialect) -> list[Field]:
    """For printing as java.time does."""
    if dialect is not Dialect.HIVE:
        return [_lenient_field(token, pattern) for token in tokens(pattern)]
    return [_hive_field(token, pattern) for token in tokens(pattern)]


def _hive_field(token: str, pattern: str) -> Field:
    is_too_wide = _IN_ALL_DIALECTS.fullmatch(token) and not _JAVA_TIME.fullmatch(token)
    if is_too_wide or token in _AS_BEFORE_JAVA_TIME:
        return _lenient_field(token, pattern)
    return _field(_java_time_token(token, pattern), pattern)


def _lenient_field(token: str, pattern: str) -> Field:
    if token in _SPECIFIERS:
        return Field(_SPECIFIERS[token])
    if token == "'" or (is_letters(token) and not _IN_ALL_DIALECTS.fullmatch(token)):
        raise unsupported_token(token, pattern)
    return _field(token, pattern)


def _field(token: str, pattern: str) -> Field:
    letter, width = token[0], len(token)
    if not is_letters(token):
        return verbatim(unquoted(token))
    if letter in _YEARS:
        return Field(_SPECIFIERS.get(token, "") if width % 2 == 0 else "", _year(letter, width))
    if token in _SPECIFIERS:
        return Field(_SPECIFIERS[token])
    if token in _UTC:
        return verbatim(_UTC[token])
    if token in _WORDS:
        return Field(sql=_WORDS[token])
    if letter == "S":
        return Field(sql=f"rpad(strftime(moment, '%f'), {width}, '0')")
    if letter in _NUMBERS:
        return Field(sql=padded(_NUMBERS[letter], width))
    raise unsupported_token(token, pattern)


def _year(letter: str, width: int) -> str:
    year = _YEARS[letter]
    if width == 2:
        return padded(f"abs({year}) % 100", 2)
    plus = f"if({year} >= 1e{width}, '+', '')" if width > 3 else "''"
    return f"if({year} < 0, '-', {plus}) || {padded(f'abs({year})', width)}"


def simple_fields(pattern: str) -> list[Field]:
    """For printing as Java's older SimpleDateFormat does."""
    return [_simple_field(token, pattern) for token in tokens(pattern)]


def _simple_field(token: str, pattern: str) -> Field:
    letter, width = token[0].replace("L", "M"), len(token)
    if token in ("yy", "YY") or (not is_letters(token) and token != "'"):
        return _field(token, pattern)
    if letter in "Ez" or (letter == "M" and width > 2):
        return _field(letter * min(width, 4), pattern)
    if letter in "GaZ" or (letter == "X" and width < 4):
        return _field(letter, pattern)
    if letter not in _SIMPLE_NUMBERS:
        raise _invalid(token, pattern)
    specifier = _SPECIFIERS[token] if token in ("yyyy", "MM", "dd") else ""
    return Field(specifier, padded(_SIMPLE_NUMBERS[letter], width))


def parsed(written: Value, pattern: str) -> Value:
    """A timestamp in UTC, or NULL if the text does not fit. Missing fields take their least."""
    specifiers = "".join(_parsing_specifier(token, pattern) for token in tokens(pattern))
    if "%z" in specifiers:
        written = fill("regexp_replace($1, 'Z$', '+00')", STRING, written)
    moment = fill("try_strptime($1, $2)", TIMESTAMP, written, text(specifiers))
    if "%z" in specifiers.lower():
        return fill("timezone('UTC', $1)", TIMESTAMP, moment)
    return moment


def _parsing_specifier(token: str, pattern: str) -> str:
    if token[0] == "S":
        return "%f"
    if specifier := _ZONES.get(token) or _SPECIFIERS.get(token):
        return specifier
    if token == "'" or is_letters(token):
        raise unsupported_token(token, pattern)
    return verbatim(unquoted(token)).specifier
