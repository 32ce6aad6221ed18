"""The grammar of intervals, dates and times."""

import re
from collections.abc import Iterator

from sqlglot.parser import Parser
from sqlglot.tokenizer_core import Token, TokenType

_UNIT = re.compile("(year|month|week|day|hour|minute|second)s?", re.IGNORECASE)


class TimeGrammar(Parser):
    # Else `d - INTERVAL 1 DAY + 2 HOURS` would subtract the hours too.
    SUPPORTS_MULTI_PART_INTERVAL_ADD = False


def with_interval_keywords(tokens: list[Token]) -> Iterator[Token]:
    """Hive reads `d + 30 days` as an interval, where SQLGlot would see the alias `days`."""
    for position, token in enumerate(tokens):
        yield token
        if token.token_type in (TokenType.PLUS, TokenType.DASH) and position + 2 < len(tokens):
            amount, unit = tokens[position + 1 : position + 3]
            is_unit = unit.token_type is not TokenType.IDENTIFIER and _UNIT.fullmatch(unit.text)
            if is_unit and amount.token_type in (TokenType.NUMBER, TokenType.STRING):
                place = amount.line, amount.col, amount.start, amount.end
                yield Token(TokenType.INTERVAL, "INTERVAL", *place)
