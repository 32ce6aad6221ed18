"""Reads the header of a schedule's statement, which always has Hive's quoting."""

from collections.abc import Callable
from typing import TypeVar

from querybeat.errors import Invalid
from querybeat.sql.tokens import Kind, Token, TokenReader

T = TypeVar("T")


class Reader(TokenReader):
    @property
    def at_end(self) -> bool:
        """It reads within a script, where a semicolon ends the statement."""
        return super().at_end or self.token.keyword == ";"

    def following(self) -> Token:
        return self.token_at(self.token.end)

    def name(self, what: str) -> str:
        token = self.token
        name = super().name(what)
        goes_on = self.sees(".", "-") and self.token.start == token.end
        if token.kind is not Kind.QUOTED_NAME and (goes_on or "." in name):
            place = self.place(self.token if goes_on else token)
            raise Invalid(f"Syntax error at {place}: a name with '.' or '-' goes in `backticks`.")
        return name

    def value(self, what: str, convert: Callable[[str], T]) -> T:
        """A string, converted. A refusal gains the string's place in the script."""
        token = self.token
        text = self.string(what)
        try:
            return convert(text)
        except Invalid as error:
            raise self.fault(str(error), token, field=error.field) from None
