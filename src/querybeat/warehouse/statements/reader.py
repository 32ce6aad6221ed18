"""Reads the clauses that SQLGlot would drop or refuse."""

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from querybeat import limits
from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.sql import splitter
from querybeat.sql.quoting import Quoting
from querybeat.sql.tokens import Kind, Token, TokenReader
from querybeat.warehouse import hiveql
from querybeat.warehouse.catalog import Name
from querybeat.warehouse.hiveql.refusals import unsupported

T = TypeVar("T")


def quoting_of(dialect: Dialect) -> Quoting:
    return Quoting.HIVE if dialect in (Dialect.HIVE, Dialect.SPARK) else Quoting.STANDARD


class Reader(TokenReader):
    error = StatementFailed

    def __init__(self, text: str, dialect: Dialect) -> None:
        super().__init__(text, 0, quoting_of(dialect))
        self.dialect = dialect

    @property
    def sees_string(self) -> bool:
        return self.token.kind is Kind.STRING

    def refuse(self, *phrases: str, within: str = "") -> None:
        """If one of these comes next. `within` is the start of the statement, for the message."""
        if phrase := next(filter(self.sees, phrases), None):
            raise unsupported(f"{within} ... {phrase}" if within else phrase)

    def word(self, what: str) -> str:
        """A bare or quoted name, in lower case."""
        written = self.token.text
        name = self.name(what)
        limits.check(len(written), limits.NAME_CHARS, "characters in a name")
        return name.lower()

    def table_name(self) -> Name:
        first = self.word("a table's name")
        if self.token.keyword == ".":
            self.take()
            return Name(first, self.word("a table's name"))
        database, _, table = first.rpartition(".")  # Hive prints `database.table` in one quote.
        return Name(database, table)

    def number(self) -> int:
        if not re.fullmatch(r"[0-9]{1,9}", self.token.text):
            raise self.unexpected("a whole number")
        return int(self.take().text)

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
        """Take text up to one of these outside all brackets, or to the end."""
        start = self.token.start
        while not (self.at_end or self.sees(*phrases)):
            self.skip()
        return self._placed(start, self.token.start)

    def expression(self, *stops: str) -> str:
        """Like `up_to`, without the blanks and comments round it. It must be HiveQL."""
        start = self.token.start
        hiveql.parse(f"SELECT {self.up_to(*stops)}", Dialect.HIVE)
        if self.read_to <= start:
            raise self.unexpected("an expression")
        return self.text[start : self.read_to]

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
        while token.kind is not Kind.END:
            yield token
            token = self.token_at(token.end)

    def _placed(self, start: int, end: int) -> str:
        """Blanks stand for what came before, so that a parser's line and column are right."""
        line, column = splitter.position(self.text, start)
        return "\n" * (line - 1) + " " * (column - 1) + self.text[start:end]
