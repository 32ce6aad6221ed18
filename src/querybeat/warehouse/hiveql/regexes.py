"""Java's regular expressions for RE2, which DuckDB uses. The two agree on nearly everything."""

import re

from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import STRING
from querybeat.warehouse.hiveql.values import Value, fill, text

_TOKEN = re.compile(
    r"\\Q.*?(?:\\E|$)|\\u[0-9a-fA-F]{4}|\\[pP]\{\w+\}|\\.|\(\?<?[=!]|\(\?[<>]|[*+?}]\+|&&|\[\^?\]?|.",
    re.DOTALL,
)
_POSIX = re.compile(
    r"\\([pP])\{(Lower|Upper|ASCII|Alpha|Digit|Alnum|Punct|Graph|Print|Blank|Cntrl|XDigit|Space)\}"
)
_BEYOND_RE2 = {
    "a lookahead or lookbehind": re.compile(r"\(\?<?[=!]"),
    "a backreference": re.compile(r"\\[1-9k]"),
    "a possessive quantifier or atomic group": re.compile(r"[*+?}]\+|\(\?>"),
}
_REPLACEMENT = r"""array_to_string(list_transform(
    regexp_extract_all($1, '(?s)[$]\d|\\.|.'),
    lambda piece: CASE
        WHEN length(piece) = 1 OR piece = '\\' THEN piece
        WHEN piece[1] = '\' THEN piece[2]
        ELSE '\' || piece[2] END), '')"""


def pattern(java: Value) -> Value:
    """A pattern that is computed goes as it is, and DuckDB refuses what RE2 cannot read."""
    if not isinstance(java.literal, str):
        return java
    pieces, in_class = [], False
    for token in _TOKEN.findall(java.literal):
        feature = _missing_feature(token, in_class)
        if feature:
            raise unsupported(f"{feature} in the regular expression {java.literal!r}")
        pieces.append(_respelled(token, in_class))
        in_class = token.startswith("[") or (in_class and token != "]")
    return text("".join(pieces))


def _missing_feature(token: str, in_class: bool) -> str | None:
    if in_class:
        return "a class within a class" if token == "&&" or token.startswith("[") else None
    return next((name for name, shape in _BEYOND_RE2.items() if shape.fullmatch(token)), None)


def _respelled(token: str, in_class: bool) -> str:
    if posix := _POSIX.fullmatch(token):
        named = f"[:{'^' if posix[1] == 'P' else ''}{posix[2].lower()}:]"
        return named if in_class else f"[{named}]"
    if token.startswith("\\u"):
        return f"\\x{{{token[2:]}}}"
    if token.startswith("\\") and not token[1:].isascii() and len(token) == 2:
        return token[1]
    return "(?P<" if token == "(?<" and not in_class else token


def replacement(java: Value) -> Value:
    """Java writes a group as `$1` and escapes with a backslash. RE2 writes a group as `\\1`."""
    if isinstance(java.literal, str) and not re.search(r"[$\\]", java.literal):
        return java
    return fill(_REPLACEMENT, STRING, java)
