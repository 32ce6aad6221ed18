"""The grammar of intervals, dates and times."""

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from sqlglot import exp
from sqlglot.dialects.hive import Hive
from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

_UNIT = re.compile("(year|month|day|hour|minute|second)s?", re.IGNORECASE)
_FIELD = re.compile("year|month|day|hour|minute", re.IGNORECASE)
_WEEKS = re.compile("weeks?", re.IGNORECASE)
_FLOOR_UNIT = re.compile("(year|quarter|month|week|day|hour|minute|second)s?", re.IGNORECASE)
_WHOLE = re.compile(r"[+-]?\d+(\.0*)?")
_FRACTIONAL = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d\d?)?")
_AMOUNTS = (TokenType.NUMBER, TokenType.STRING)
_SIGNS = (TokenType.PLUS, TokenType.DASH)
_AFTER_AN_ITEM = (TokenType.COMMA, TokenType.FROM, TokenType.UNION, TokenType.R_PAREN)
_SCALINGS = (TokenType.STAR, TokenType.SLASH, TokenType.MOD, TokenType.DIV)
_WITHIN_AN_AMOUNT = (*_SIGNS, TokenType.STAR, TokenType.NUMBER, TokenType.VAR, TokenType.DOT)
_FORMATTED_CASTS = {exp.StrToDate: exp.DType.DATE, exp.StrToTime: exp.DType.TIMESTAMP}


def _is_word(token: Token, shape: re.Pattern[str]) -> bool:
    is_quoted = token.token_type in (TokenType.IDENTIFIER, TokenType.STRING)
    return not is_quoted and bool(shape.fullmatch(token.text))


class TimeGrammar(Parser):
    # Else `d - INTERVAL 1 DAY + 2 HOURS` would subtract the hours too.
    SUPPORTS_MULTI_PART_INTERVAL_ADD = False

    def _parse_type(self, *args: Any, **kwargs: Any) -> exp.Expr | None:
        special = self._parse_bare_interval() or self._parse_floor_to_unit()
        return special or super()._parse_type(*args, **kwargs)

    def _parse_cast(self, *args: Any, **kwargs: Any) -> exp.Expr:
        """SQLGlot would rewrite the pattern of a cast to a date as if it were Java's."""
        node = super()._parse_cast(*args, **kwargs)
        if not isinstance(node, exp.StrToDate | exp.StrToTime):
            return node
        if self._prev.token_type is not TokenType.STRING:
            self.raise_error("Expected a quoted pattern after FORMAT", self._prev)
        to, pattern = _FORMATTED_CASTS[type(node)].into_expr(), exp.Literal.string(self._prev.text)
        return self.expression(exp.Cast(this=node.this, to=to, format=pattern))

    def _parse_interval_span(self, this: exp.Expr, *args: Any, **kwargs: Any) -> exp.Interval:
        if this.is_string and _FRACTIONAL.fullmatch(this.name):  # Else the e of 1e3 is a unit.
            this = exp.Literal.string(f"{Decimal(this.name):f}")
        return super()._parse_interval_span(this, *args, **kwargs)

    def _parse_bare_interval(self) -> exp.Expr | None:
        """Hive reads `30 days` and `(30) days` as intervals, where SQLGlot would see an alias."""
        ahead = self._tokens[self._index : self._index + 5]
        kinds = [token.token_type for token in ahead[:3]]
        is_wrapped = kinds[::2] == [TokenType.L_PAREN, TokenType.R_PAREN]
        ahead = [ahead[1], *ahead[3:]] if is_wrapped else ahead
        if len(ahead) < 2 or ahead[0].token_type not in _AMOUNTS or not _is_word(ahead[1], _UNIT):
            return None
        if type(self.dialect) is not Hive or self._follows_interval_keyword():
            return None
        if self._prev.token_type in _SCALINGS:  # In `seconds / 60 minutes`, it is an alias.
            return None
        amount, unit = ahead[:2]
        if not is_wrapped and _is_word(unit, _FIELD) and self._is_whole_select_item():
            return None  # `SELECT 2024 year` names a column.
        is_span = len(ahead) > 2 and ahead[2].text.upper() == "TO"
        shape = _FRACTIONAL if unit.text.upper().startswith("SECOND") else _WHOLE
        # Hive has no value for the likes of `'2024-05-17' day`, so that can stay an alias.
        if not (is_span or shape.fullmatch(amount.text) or self._prev.token_type in _SIGNS):
            return None
        self._advance(3 if is_wrapped else 1)
        return self._parse_interval_span(exp.Literal.string(amount.text), parse_function_unit=False)

    def _is_whole_select_item(self) -> bool:
        """Of the next two tokens."""
        after = self._tokens[self._index + 2 : self._index + 3]
        if after and after[0].token_type not in _AFTER_AN_ITEM:
            return False
        if self._prev.token_type not in (TokenType.SELECT, TokenType.DISTINCT, TokenType.COMMA):
            return False
        depth = 0
        for token in reversed(self._tokens[: self._index]):
            kind = token.token_type
            depth += (kind is TokenType.R_PAREN) - (kind is TokenType.L_PAREN)
            if depth < 0 or (depth == 0 and kind is TokenType.SELECT):
                return depth == 0
        return False

    def _follows_interval_keyword(self) -> bool:
        """As the number does in `INTERVAL -1 DAY`."""
        for position in reversed(range(self._index)):
            token = self._tokens[position]
            if token.token_type not in _WITHIN_AN_AMOUNT or _is_word(token, _FLOOR_UNIT):
                return token.token_type is TokenType.INTERVAL
        return False

    def _parse_floor_to_unit(self) -> exp.Expr | None:
        """`FLOOR(moment TO DAY)` is `floor_day(moment)`."""
        if self._curr.text.upper() != "FLOOR" or self._next.token_type is not TokenType.L_PAREN:
            return None
        closing = self._closing_parenthesis(self._index + 1)
        if closing is None:
            return None
        keyword, unit = self._tokens[closing - 2 : closing]
        if keyword.text.upper() != "TO" or not _is_word(unit, _FLOOR_UNIT):
            return None
        # Else it would be taken for the TO of an interval, as in FLOOR(t + 1 DAY TO HOUR).
        comma = Token(TokenType.COMMA, ",", keyword.line, keyword.col, keyword.start, keyword.end)
        self._tokens[closing - 2] = comma
        self._advance(2)
        moment = self._parse_assignment()
        self._tokens[closing - 2] = keyword
        if not moment or self._curr is not comma:
            self.raise_error("Expected a timestamp and TO in FLOOR")
        self._advance(3)
        name = f"floor_{unit.text.lower().removesuffix('s')}"
        return self.expression(exp.Anonymous(this=name, expressions=[moment]))

    def _closing_parenthesis(self, opening: int) -> int | None:
        depth = 0
        for position in range(opening, len(self._tokens)):
            kind = self._tokens[position].token_type
            depth += (kind is TokenType.L_PAREN) - (kind is TokenType.R_PAREN)
            if not depth:
                return position
        return None


def with_interval_keywords(tokens: list[Token]) -> Iterator[Token]:
    """`d + 2 weeks` is an interval too. Hive has no such unit, and sees `d + 2` and an alias."""
    for position, token in enumerate(tokens):
        yield token
        if token.token_type in _SIGNS and position + 2 < len(tokens):
            amount, unit = tokens[position + 1 : position + 3]
            if amount.token_type in _AMOUNTS and _is_word(unit, _WEEKS):
                place = amount.line, amount.col, amount.start, amount.end
                yield Token(TokenType.INTERVAL, "INTERVAL", *place)
