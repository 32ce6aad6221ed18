"""Java's date patterns, such as `yyyy-MM-dd`, as DuckDB's."""

import re

from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import STRING, TIMESTAMP
from querybeat.warehouse.hiveql.values import Value, fill, text

_TOKEN = re.compile(r"'(?:[^']|'')*'|([A-Za-z])\1*|.", re.DOTALL)

_SPECIFIERS = {
    "y": "%Y", "yy": "%y", "yyy": "%Y", "yyyy": "%Y", "uu": "%y", "uuuu": "%Y",
    "M": "%-m", "MM": "%m", "MMM": "%b", "MMMM": "%B",
    "d": "%-d", "dd": "%d", "D": "%-j", "DDD": "%j",
    "E": "%a", "EE": "%a", "EEE": "%a", "EEEE": "%A", "u": "%u",
    "H": "%-H", "HH": "%H", "h": "%-I", "hh": "%I", "a": "%p", "aa": "%p",
    "m": "%-M", "mm": "%M", "s": "%-S", "ss": "%S", "SSS": "%g", "SSSSSS": "%f",
}  # fmt: skip
_UTC = {"z": "UTC", "zzz": "UTC", "Z": "+0000", "X": "Z", "XX": "Z", "XXX": "Z"}

# Java's American weeks start on Sunday, and belong to the year of their Saturday.
_SATURDAY = "(CAST($1 AS DATE) + CAST(6 - dayofweek($1) AS INTEGER))"
_NUMBERS = {
    "Y": f"year({_SATURDAY})",
    "w": f"(dayofyear({_SATURDAY}) + 6) // 7",
    "W": "(day($1) - dayofweek($1) + 12) // 7",
    "Q": "quarter($1)",
    "k": "(hour($1) + 23) % 24 + 1",
    "K": "hour($1) % 12",
    "D": "dayofyear($1)",
}


def printed(moment: Value, pattern: str) -> Value:
    pieces, plain = [], ""
    for token in _tokens(pattern):
        if computed := _computed(token):
            pieces += [_strftime(moment, plain), fill(computed, STRING, moment)]
            plain = ""
        else:
            plain += _UTC.get(token) or _specifier(token, pattern)
    pieces.append(_strftime(moment, plain))
    return Value(f"({' || '.join(piece.sql for piece in pieces)})", STRING)


def parsed(written: Value, pattern: str) -> Value:
    """A timestamp in UTC, or NULL if the text does not fit."""
    specifiers = "".join(_parsing_specifier(token, pattern) for token in _tokens(pattern))
    if "%z" in specifiers:
        written = fill("regexp_replace($1, 'Z$', '+00')", STRING, written)
    moment = fill("try_strptime($1, $2)", TIMESTAMP, written, text(specifiers))
    if "%z" in specifiers.lower():
        return fill("timezone('UTC', $1)", TIMESTAMP, moment)
    return moment


def _tokens(pattern: str) -> list[str]:
    return [found[0] for found in _TOKEN.finditer(pattern)]


def _strftime(moment: Value, specifiers: str) -> Value:
    return fill("strftime($1, $2)", STRING, moment, text(specifiers)) if specifiers else text("")


def _computed(token: str) -> str | None:
    """The template for a field that `strftime` lacks."""
    if token in _SPECIFIERS:
        return None
    if token[0] == "S":
        return f"rpad(strftime($1, '%f'), {len(token)}, '0')"
    if token == "YY":
        return f"strftime({_SATURDAY}, '%y')"
    if token[0] in _NUMBERS and token not in ("QQQ", "QQQQ"):
        return f"printf('%0{len(token)}d', {_NUMBERS[token[0]]})"
    return None


def _parsing_specifier(token: str, pattern: str) -> str:
    if token in _UTC:
        return "%Z" if token[0] == "z" else "%z"
    return "%f" if token[0] == "S" else _specifier(token, pattern)


def _specifier(token: str, pattern: str) -> str:
    if token in _SPECIFIERS:
        return _SPECIFIERS[token]
    if token == "'" or (token.isascii() and token.isalpha()):
        raise unsupported(f"{token} in the date pattern {pattern!r}")
    if token.startswith("'"):
        token = token[1:-1].replace("''", "'") or "'"
    return token.replace("%", "%%")
