"""Reads the clauses that SQLGlot would drop or refuse, token by token."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

from querybeat import limits
from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.sql import splitter
from querybeat.warehouse.catalog import Name

T = TypeVar("T")

_COMMON = r"(?P<word>\d+\.\d+(?!\w)|\w+)|(?P<end>\Z)|(?P<symbol><>|[<>!]=|.)"
_HIVE_TOKEN = re.compile(
    r"""(?P<string>'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")|(?P<name>`(?:[^`]|``)++`)|""" + _COMMON,
    re.DOTALL,
)
_STANDARD_TOKEN = re.compile(
    r"""(?P<string>'(?:[^']|'')*+')|(?P<name>"(?:[^"]|"")++"|`(?:[^`]|``)++`)|""" + _COMMON,
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u([0-9A-Fa-f]{4})|([01][0-7]{2})|(.))", re.DOTALL)
_ESCAPED = {"0": "\0", "b": "\b", "n": "\n", "r": "\r", "t": "\t", "%": r"\%", "_": r"\_"}


def quoting_of(dialect: Dialect) -> splitter.Quoting:
    like_hive = dialect in (Dialect.HIVE, Dialect.SPARK)
    return splitter.Quoting.HIVE if like_hive else splitter.Quoting.STANDARD


class Token(NamedTuple):
    kind: str | None
    text: str
    start: int
    end: int

    @property
    def keyword(self) -> str:
        return self.text.upper() if self.kind in ("word", "symbol") else ""


class Reader:
    def __init__(self, text: str, dialect: Dialect) -> None:
        self.text = text
        self.dialect = dialect
        self._escapes = quoting_of(dialect) is splitter.Quoting.HIVE
        self._expected: list[str] = []
        self.token = self._token_at(0)

    @property
    def at_end(self) -> bool:
        return self.token.kind == "end"

    def move_to(self, offset: int) -> None:
        self.token = self._token_at(offset)
        self._expected.clear()

    def take(self) -> Token:
        token = self.token
        self.move_to(token.end)
        return token

    def sees(self, *phrases: str) -> bool:
        return any(self._end_of(phrase) is not None for phrase in phrases)

    def accept(self, *phrases: str) -> str | None:
        """Take the first of these that comes next, whole."""
        for phrase in phrases:
            if (end := self._end_of(phrase)) is not None:
                self.move_to(end)
                return phrase
        self._expected += [each if each[0].isalpha() else f"'{each}'" for each in phrases]
        return None

    def expect(self, *phrases: str) -> str:
        if phrase := self.accept(*phrases):
            return phrase
        raise self.unexpected()

    def word(self, what: str) -> str:
        """A bare or quoted name, in lower case."""
        token = self.token
        if token.kind not in ("word", "name"):
            raise self.unexpected(what)
        self.take()
        limits.check(len(token.text), limits.NAME_CHARS, "characters in a name")
        quote = token.text[0]
        name = token.text[1:-1].replace(quote * 2, quote) if token.kind == "name" else token.text
        return name.lower()

    def table_name(self) -> Name:
        first = self.word("a table's name")
        if self.token.keyword == ".":
            self.take()
            return Name(first, self.word("a table's name"))
        database, _, table = first.rpartition(".")  # Hive prints `database.table` in one quote.
        return Name(database, table)

    def string(self, what: str = "a text") -> str:
        if self.token.kind != "string":
            raise self.unexpected(f"{what} in quotes")
        text = self.take().text[1:-1]
        if not self._escapes:
            return text.replace("''", "'")
        halves = _ESCAPE.sub(_unescape, text).encode("utf-16", "surrogatepass")
        return halves.decode("utf-16", "replace")

    def number(self) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self.token.text):
            raise self.unexpected("a whole number")
        return int(self.take().text)

    def several(self, read: Callable[[], T]) -> list[T]:
        items = [read()]
        while self.accept(","):
            items.append(read())
        return items

    def bracketed(self, read: Callable[[], T]) -> list[T]:
        self.expect("(")
        items = self.several(read)
        self.expect(")")
        return items

    def properties(self) -> dict[str, str]:
        def pair() -> tuple[str, str]:
            key = self.string("a property's name")
            self.expect("=")
            return key, self.string("its value")

        return dict(self.bracketed(pair))

    def up_to(self, *phrases: str) -> str:
        """Take text up to one of these outside all brackets, or to the end.

        Blanks stand for what came before, so that a parser's line and column are right.
        """
        start = self.token.start
        while not (self.at_end or self.sees(*phrases)):
            self.skip()
        return self._placed(start, self.token.start)

    def rest(self) -> str:
        start = self.token.start
        self.move_to(len(self.text))
        return self._placed(start, len(self.text))

    def skip(self) -> None:
        """Pass one token, or a bracket with all that is in it."""
        depth = 0
        while not self.at_end:
            depth += {"(": 1, ")": -1}.get(self.take().keyword, 0)
            if depth <= 0:
                return

    def tokens_ahead(self) -> Iterator[Token]:
        token = self.token
        while token.kind != "end":
            yield token
            token = self._token_at(token.end)

    def finish(self) -> None:
        if not self.at_end:
            raise self.unexpected("the end of the statement")

    def unexpected(self, *wanted: str) -> StatementFailed:
        *others, last = dict.fromkeys([*self._expected, *wanted])
        expected = f"{', '.join(others)} or {last}" if others else last
        found = "the end of the statement" if self.at_end else repr(self.token.text[:40])
        line, column = splitter.position(self.text, self.token.start)
        return StatementFailed(
            f"Syntax error at line {line}, column {column}: expected {expected}, but found {found}."
        )

    def _placed(self, start: int, end: int) -> str:
        line, column = splitter.position(self.text, start)
        return "\n" * (line - 1) + " " * (column - 1) + self.text[start:end]

    def _end_of(self, phrase: str) -> int | None:
        first, *others = phrase.split()
        token = self.token
        if token.keyword != first:
            return None
        for word in others:
            token = self._token_at(token.end)
            if token.keyword != word:
                return None
        return token.end

    def _token_at(self, offset: int) -> Token:
        pattern = _HIVE_TOKEN if self._escapes else _STANDARD_TOKEN
        found = pattern.match(self.text, splitter.skip_blank(self.text, offset))
        assert found is not None
        return Token(found.lastgroup, found[0], *found.span())


def _unescape(escape: re.Match[str]) -> str:
    code_point, octal, character = escape.groups()
    if character:
        return _ESCAPED.get(character, character)
    return chr(int(code_point, 16) if code_point else int(octal, 8))
