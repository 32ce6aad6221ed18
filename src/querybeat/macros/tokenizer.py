"""An expression's text as tokens."""

import re
from dataclasses import dataclass
from enum import StrEnum

from querybeat.errors import Invalid


class Kind(StrEnum):
    NUMBER = "number"
    STRING = "string"
    NAME = "name"
    SYMBOL = "symbol"
    PATTERN = "pattern"
    END = "end"


@dataclass(frozen=True, slots=True)
class Token:
    kind: Kind
    text: str
    position: int


_BLANK = re.compile(r"(?:[\s\ufeff]+|//[^\n]*|/\*.*?\*/)*+", re.DOTALL)
_TOKEN = re.compile(
    r"""
      (?P<number> 0[xX][0-9a-fA-F]{1,16} | (?:[0-9]+\.?[0-9]*|\.[0-9]+) (?:[eE][+-]?[0-9]+)? )
    | (?P<string> '(?:[^'\\\n]|\\.)*+' | "(?:[^"\\\n]|\\.)*+" )
    | (?P<name>   [A-Za-z_$][A-Za-z0-9_$]* )
    | (?P<symbol> [=!]==? | [<>]=? | && | \|\| | \+\+ | -- | [-+*/%!?:.,;|()\[\]{}] )
    """,
    re.VERBOSE | re.DOTALL,
)
_PATTERN = re.compile(r"(?P<pattern>/(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/[a-z]*)")
_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|.)", re.DOTALL)
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "v": "\v", "0": "\0", "\n": ""}


def tokenize(source: str) -> list[Token]:
    tokens: list[Token] = []
    position = _skip_blanks(source, 0)
    while position < len(source):
        starts_pattern = source[position] == "/" and not _after_value(tokens)
        match = (_PATTERN if starts_pattern else _TOKEN).match(source, position)
        if match is None:
            raise Invalid(_unreadable(source[position], position))
        tokens.append(Token(Kind(str(match.lastgroup)), match[0], position))
        position = _skip_blanks(source, match.end())
    return [*tokens, Token(Kind.END, "", position)]


def names_in(source: str) -> set[str]:
    """The names in an expression, outside its strings and comments. Raises Invalid."""
    return {token.text for token in tokenize(source) if token.kind is Kind.NAME}


def unquote(literal: str) -> str:
    """The text that a string token stands for."""

    def unescape(match: re.Match[str]) -> str:
        code = match[1]
        return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)

    text = _ESCAPE.sub(unescape, literal[1:-1])
    # JavaScript escapes a character beyond U+FFFF as two halves.
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _skip_blanks(source: str, position: int) -> int:
    blanks = _BLANK.match(source, position)
    return blanks.end() if blanks else position


def _after_value(tokens: list[Token]) -> bool:
    """After a value a slash divides; elsewhere it opens a regular expression."""
    return bool(tokens) and (tokens[-1].kind is not Kind.SYMBOL or tokens[-1].text in ")]}")


def _unreadable(character: str, position: int) -> str:
    where = f"at character {position + 1}"
    if character in "'\"":
        return f"The quote {where} is never closed."
    if character in "`\u2018\u2019\u201c\u201d":
        return f"Unexpected {character} {where}. Put text in straight quotes."
    if character == "=":
        return f"Unexpected '=' {where}. A macro is one expression; to compare, write ==."
    return f"Unexpected {character!r} {where}. Literal text needs its own quotes."
