"""How each family of engines quotes strings and names."""

import re
from enum import Enum
from typing import NamedTuple

_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_ESCAPE = r"\\(u[0-9A-Fa-f]{4}|[01][0-7]{2}|.)"
# As in Hive, \% and \_ keep their backslash, for LIKE patterns.
_ESCAPED = {
    **{"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a"},
    **{"%": r"\%", "_": r"\_"},
}


class Rules(NamedTuple):
    """Under all rules, a doubled quote stands for one."""

    string_quotes: str
    name_quotes: str
    backslash_escapes: bool
    postgres_strings: bool  # E'...' with backslash escapes, and $tag$...$tag$.


class Quoting(Enum):
    HIVE = Rules("'\"", "`", backslash_escapes=True, postgres_strings=False)
    STANDARD = Rules("'", '"`', backslash_escapes=False, postgres_strings=True)

    @property
    def string_pattern(self) -> str:
        return quoted_pattern(self.value.string_quotes, escapes=self.value.backslash_escapes)

    @property
    def name_pattern(self) -> str:
        return quoted_pattern(self.value.name_quotes, escapes=False)


def quoted_pattern(quotes: str, *, escapes: bool) -> str:
    """A regular expression for text that one of these quotes opens and closes."""
    inside = r"[^{q}\\]++|\\.|{q}{q}" if escapes else "[^{q}]++|{q}{q}"
    return "|".join(f"{quote}(?:{inside.format(q=quote)})*+{quote}" for quote in quotes)


def quote_name(name: str) -> str:
    """A name as Hive's SQL reads it back, in backticks only where it needs them."""
    if _WORD.fullmatch(name):
        return name
    return "`" + name.replace("`", "``") + "`"


def quote_string(text: str) -> str:
    """A string literal as Hive's SQL reads it back."""
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("\r", "\\r")
    return f"'{escaped}'"


def unquote_name(literal: str) -> str:
    quote = literal[0]
    return literal[1:-1].replace(quote * 2, quote)


def unquote_string(literal: str, quoting: Quoting) -> str:
    """Raises UnicodeError for half of a surrogate pair."""
    if not quoting.value.backslash_escapes:
        return unquote_name(literal)
    text = re.sub(f"{_ESCAPE}|{literal[0] * 2}", _unescape, literal[1:-1], flags=re.DOTALL)
    # Joins the two escapes that spell one character beyond U+FFFF.
    return text.encode("utf-16", "surrogatepass").decode("utf-16")


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    if code is None:
        return escape[0][0]
    if len(code) == 1:
        return _ESCAPED.get(code, code)
    return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))
