"""Reads SQL token by token, and words its syntax errors."""

import re
from collections.abc import Callable
from enum import StrEnum
from functools import cache
from typing import ClassVar, NamedTuple, TypeVar

from querybeat.errors import Invalid
from querybeat.sql import splitter
from querybeat.sql.quoting import Quoting, unquote_name, unquote_string

T = TypeVar("T")

_CURLY_QUOTES = "\u2018\u2019\u201a\u201c\u201d\u201e\u00b4\u2032"


@cache
def _token_pattern(quoting: Quoting) -> re.Pattern[str]:
    return re.compile(
        rf"""
          (?P<number>[0-9]++(?:\.[0-9]++)?+(?!\w))
        | (?P<word>\w+)
        | (?P<string>{quoting.string_pattern})
        | (?P<quoted_name>{quoting.name_pattern})
        | (?P<end>\Z)
        | (?P<unclosed>['"`]|/\*)
        | (?P<symbol><>|[<>!]=|.)
        """,
        re.VERBOSE | re.DOTALL,
    )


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


class TokenReader:
    """A phrase is keywords and symbols with blanks between them, such as "IF NOT EXISTS"."""

    error: ClassVar[type[Invalid]] = Invalid

    def __init__(self, text: str, offset: int = 0, quoting: Quoting = Quoting.HIVE) -> None:
        self.text = text
        self._quoting = quoting
        self._pattern = _token_pattern(quoting)
        self.move_to(offset)

    @property
    def at_end(self) -> bool:
        return self.token.kind is Kind.END

    def move_to(self, offset: int) -> None:
        self.read_to = offset
        self.token = self.token_at(offset)
        self._tried: list[str] = []  # The phrases that `accept` did not find here.

    def take(self) -> Token:
        token = self.token
        self.move_to(token.end)
        return token

    def token_at(self, offset: int) -> Token:
        start = splitter.skip_blank(self.text, offset, self._quoting)
        found = self._pattern.match(self.text, start)
        assert found is not None
        kind, text = _KINDS[found.lastgroup], found[0]
        if kind is Kind.UNCLOSED:  # Else each later quote would scan to the end again.
            return Token(kind, text, found.start(), len(self.text), "")
        keyword = text.upper() if kind is Kind.WORD or kind is Kind.SYMBOL else ""
        return Token(kind, text, found.start(), found.end(), keyword)

    def sees(self, *phrases: str) -> bool:
        return any(not self._follow(phrase)[1] for phrase in phrases)

    def accept(self, *phrases: str) -> str | None:
        """Take the first of these that comes next, whole."""
        for phrase in phrases:
            last, missing = self._follow(phrase)
            if not missing:
                self.move_to(last.end)
                return phrase
        self._tried += phrases
        return None

    def expect(self, *phrases: str) -> str:
        if phrase := self.accept(*phrases):
            return phrase
        raise self.unexpected()

    def _follow(self, phrase: str) -> tuple[Token, str]:
        """The token where the phrase ends or breaks off, and the words that are missing there."""
        token = self.token
        while True:
            word, _, rest = phrase.partition(" ")
            if token.keyword != word:
                return token, phrase
            if not rest:
                return token, ""
            token, phrase = self.token_at(token.end), rest

    def name(self, what: str) -> str:
        """A bare or quoted name."""
        token = self.token
        if token.kind in (Kind.WORD, Kind.NUMBER):
            return self.take().text
        if token.kind is Kind.QUOTED_NAME and (name := unquote_name(token.text)):
            self.take()
            return name
        advice = "A name is bare, or in `backticks`." if token.kind is Kind.STRING else ""
        raise self.unexpected(what, advice=advice)

    def string(self, what: str = "a text") -> str:
        if self.token.kind is not Kind.STRING:
            raise self.unexpected(f"{what} in quotes")
        try:
            text = unquote_string(self.token.text, self._quoting)
        except UnicodeError:
            raise self.fault("This string has half of a surrogate pair. Add the other.") from None
        self.take()
        return text

    def sign(self) -> str:
        """Take the minus before a number, if there is one."""
        return self.take().text if self.sees("-") else ""

    def several(self, read: Callable[[], T]) -> list[T]:
        items = [read()]
        while self.accept(","):
            items.append(read())
        return items

    def finish(self, advice: str = "") -> int:
        """Check that the statement is over, and give the offset where it ends."""
        if not self.at_end:
            raise self.unexpected("the end of the statement", advice=advice)
        return self.token.start

    def fault(self, message: str, at: Token | None = None, *, field: str | None = None) -> Invalid:
        """Well-formed text that means nothing valid."""
        return self.error(f"Error at {self.place(at or self.token)}: {message}", field=field)

    def unexpected(self, *wanted: str, advice: str = "", field: str | None = None) -> Invalid:
        """If a phrase was begun and broke off, the error is about that place."""
        misses = [self._follow(phrase) for phrase in self._tried]
        token = max([self.token, *(token for token, _ in misses)], key=lambda each: each.start)
        choices = [rest if rest[0].isalpha() else f"'{rest}'" for at, rest in misses if at == token]
        if token == self.token:
            choices += wanted
        else:
            advice = ""
        *others, last = dict.fromkeys(choices)
        expected = f"{', '.join(others)} or {last}" if others else last
        found = _described(token, advice)
        message = f"Syntax error at {self.place(token)}: expected {expected}, but found {found}"
        return self.error(message.rstrip(), field=field)

    def place(self, token: Token) -> str:
        line, column = splitter.position(self.text, token.start)
        return f"line {line}, column {column}"


def _described(token: Token, advice: str) -> str:
    if token.kind is Kind.END or token.keyword == ";":
        return "the end of the statement."
    if token.kind is Kind.UNCLOSED:
        return f"a {token.text} that is never closed."
    if token.text in _CURLY_QUOTES:
        return f"the curly quote {token.text}. Type a straight quote (') in its place."
    if token.kind is Kind.STRING:
        return f"the string {token.text[:40]}. {advice}"
    return f"{token.text[:40]!r}. {advice}"
