"""Reads the header of a schedule's statement, which always has Hive's quoting and raw strings."""

from collections.abc import Callable
from typing import TypeVar

from querybeat.errors import Invalid
from querybeat.model import built_in_macros
from querybeat.sql.grammar import raw_strings
from querybeat.sql.tokens import Kind, Token, TokenReader

T = TypeVar("T")


class Reader(TokenReader):
    @property
    def at_end(self) -> bool:
        """It reads within a script, where a semicolon ends the statement."""
        return super().at_end or self.token.keyword == ";"

    def token_at(self, offset: int) -> Token:
        token = super().token_at(offset)
        opening = raw_strings.OPENING.match(self.text, token.start)
        if opening is None:
            return token
        if opening[1] in built_in_macros.NAMES:
            return Token(Kind.SYMBOL, opening[0], *opening.span(), opening[0])
        end = raw_strings.end_of(self.text, opening)
        if end is None:
            return Token(Kind.UNCLOSED, opening[0], token.start, len(self.text), "")
        return Token(Kind.STRING, self.text[token.start : end], token.start, end, "")

    def string(self, what: str = "a text") -> str:
        if _is_raw(self.token):
            return raw_strings.text_of(self.take().text)
        return super().string(what)

    def unquoted(self) -> str:
        """The next token's text, for a number or a word that may also be given as a string."""
        text = self.token.text
        return raw_strings.text_of(text) if _is_raw(self.token) else text.strip("'\"")

    def unexpected(self, *wanted: str, advice: str = "", field: str | None = None) -> Invalid:
        if self.text.endswith("$$", 0, self.read_to):
            advice = "A $$ string ends at the next $$. If it holds one, write $tag$...$tag$."
        return super().unexpected(*wanted, advice=advice, field=field)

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


def _is_raw(token: Token) -> bool:
    return token.kind is Kind.STRING and token.text.startswith("$")
