"""Reads a statement's header token by token, with Hive's quoting, and words its errors."""

import re
from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple, TypeVar

from querybeat.errors import Invalid
from querybeat.sql import splitter

T = TypeVar("T")

_TOKEN = re.compile(
    r"""
      (?P<number>-?[0-9]++(?:\.[0-9]++)?+(?!\w))
    | (?P<word>\w+)
    | (?P<string>'(?:[^'\\]++|\\.|'')*+'|"(?:[^"\\]++|\\.|"")*+")
    | (?P<quoted_name>`(?:[^`]++|``)*+`)
    | (?P<end>;|\Z)
    | (?P<unclosed>['"`]|/\*)
    | (?P<symbol>.)
    """,
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = r"\\(u[0-9A-Fa-f]{4}|[01][0-7]{2}|.)"
_ESCAPES = {quote: re.compile(f"{_ESCAPE}|{quote}{quote}", re.DOTALL) for quote in "'\""}
# As in Hive, \% and \_ keep their backslash, for LIKE patterns.
_ESCAPED = {
    **{"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "Z": "\x1a"},
    **{"%": r"\%", "_": r"\_"},
}
_CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00b4\u2032"


class Kind(StrEnum):
    NUMBER = "number"
    WORD = "word"
    STRING = "string"
    QUOTED_NAME = "quoted_name"
    END = "end"
    UNCLOSED = "unclosed"
    SYMBOL = "symbol"


_KINDS: dict[str | None, Kind] = {kind.value: kind for kind in Kind}


class Token(NamedTuple):
    kind: Kind
    text: str
    start: int
    end: int
    keyword: str  # A word in upper case, or a symbol. Empty for any other kind.


class Reader:
    """Looks one token ahead and no further, since a body follows its own engine's rules."""

    def __init__(self, script: str, offset: int) -> None:
        self.script = script
        self.read_to = offset
        self.token = self._token_at(offset)
        self._expected: list[str] = []  # All that was tried, and failed, at this token.

    def take(self) -> Token:
        token = self.token
        self.move_to(token.end)
        return token

    def move_to(self, offset: int) -> None:
        self.read_to = offset
        self.token = self._token_at(offset)
        self._expected.clear()

    def following(self) -> Token:
        return self._token_at(self.token.end)

    def accept(self, phrase: str) -> bool:
        """Take keywords or a symbol if they come next. The first word commits to the rest."""
        first, _, rest = phrase.partition(" ")
        if self.token.keyword != first:
            self._expected.append(phrase if first.isalpha() else f"'{phrase}'")
            return False
        self.take()
        if rest:
            self.expect(rest)
        return True

    def expect(self, phrase: str) -> None:
        if not self.accept(phrase):
            raise self.unexpected()

    def name(self, what: str) -> str:
        token = self.token
        if token.kind is Kind.QUOTED_NAME and token.text != "``":
            return self.take().text[1:-1].replace("``", "`")
        if not re.fullmatch(r"\w+", token.text):
            advice = "A name is bare, or in `backticks`." if token.kind is Kind.STRING else ""
            raise self.unexpected(what, advice=advice)
        self.take()
        if self.token.keyword in (".", "-") and self.token.start == token.end:
            place = self._place(self.token)
            raise Invalid(f"Syntax error at {place}: a name with '.' or '-' goes in `backticks`.")
        return token.text

    def string(self, what: str) -> str:
        if self.token.kind is not Kind.STRING:
            raise self.unexpected(f"{what} in quotes")
        literal = self.token.text
        text = _ESCAPES[literal[0]].sub(_unescape, literal[1:-1])
        try:
            # Joins the two escapes that spell one character beyond U+FFFF.
            text = text.encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise self.fault("This string has half of a surrogate pair. Add the other.") from None
        self.take()
        return text

    def value(self, what: str, convert: Callable[[str], T]) -> T:
        """A string, converted. A refusal gains the string's place in the script."""
        token = self.token
        text = self.string(what)
        try:
            return convert(text)
        except Invalid as error:
            raise self.fault(str(error), token, field=error.field) from None

    def finish(self, advice: str = "") -> int:
        """Check that the statement is over, and give the offset where it ends."""
        if self.token.kind is not Kind.END:
            raise self.unexpected("the end of the statement", advice=advice)
        return self.token.start

    def fault(self, message: str, at: Token | None = None, *, field: str | None = None) -> Invalid:
        """Well-formed text that means nothing valid."""
        return Invalid(f"Error at {self._place(at or self.token)}: {message}", field=field)

    def unexpected(self, *wanted: str, advice: str = "", field: str | None = None) -> Invalid:
        *others, last = dict.fromkeys([*self._expected, *wanted])
        expected = f"{', '.join(others)} or {last}" if others else last
        message = f"Syntax error at {self._place(self.token)}: expected {expected}, but found "
        token = self.token
        if token.kind is Kind.END:
            message += "the end of the statement."
        elif token.kind is Kind.UNCLOSED:
            message += f"a {token.text} that is never closed."
        elif token.text in _CURLY_QUOTES:
            message += f"the curly quote {token.text}. Type a straight quote (') in its place."
        elif token.kind is Kind.STRING:
            message += f"the string {token.text[:40]}. {advice}"
        else:
            message += f"{token.text[:40]!r}. {advice}"
        return Invalid(message.rstrip(), field=field)

    def _place(self, token: Token) -> str:
        line, column = splitter.position(self.script, token.start)
        return f"line {line}, column {column}"

    def _token_at(self, offset: int) -> Token:
        match = _TOKEN.match(self.script, splitter.skip_blank(self.script, offset))
        assert match is not None
        kind, text = _KINDS[match.lastgroup], match.group()
        keyword = text.upper() if kind is Kind.WORD or kind is Kind.SYMBOL else ""
        return Token(kind, text, match.start(), match.end(), keyword)


def _unescape(escape: re.Match[str]) -> str:
    code = escape[1]
    if code is None:
        return escape[0][0]
    if len(code) == 1:
        return _ESCAPED.get(code, code)
    return chr(int(code[1:], 16) if code[0] == "u" else int(code, 8))
