"""Hive's literals that SQLGlot does not read, or reads otherwise."""

import re
from collections.abc import Iterator

from sqlglot.tokenizer_core import Token, TokenType

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.hiveql.literals import decimal_digits

_HEX = re.compile(r"(?:_(?P<charset>[\w.:-]+)\s+)?0x(?P<bytes>[0-9a-f]+)\b", re.IGNORECASE)
_SUFFIX_BITS = {"Y": 8, "S": 16, "L": 64}
_NO_DECIMAL = (
    (TokenType.NULL, "NULL"),
    (TokenType.DCOLON, "::"),
    (TokenType.DECIMAL, "DECIMAL"),
    (TokenType.L_PAREN, "("),
    (TokenType.NUMBER, "1"),
    (TokenType.R_PAREN, ")"),
)


def with_hive_literals(tokens: list[Token], text: str) -> Iterator[Token]:
    read_until = 0
    for position, token in enumerate(tokens):
        if token.start < read_until:
            continue
        if token.token_type is TokenType.VAR and token.text.upper() == "TIMESTAMPLOCALTZ":
            yield _in_place_of(token, TokenType.TIMESTAMPLTZ, token.text)
        elif found := _HEX.match(text, token.start):
            read_until = found.end()
            yield _in_place_of(token, TokenType.STRING, _decoded(found))
        elif spelled := _suffixed(tokens[position : position + 3]):
            read_until = token.end + 1
            yield from (_in_place_of(token, kind, word) for kind, word in spelled)
        else:
            yield token


def _in_place_of(token: Token, kind: TokenType, word: str) -> Token:
    return Token(kind, word, token.line, token.col, token.start, token.end)


def _decoded(found: re.Match[str]) -> str:
    if not found["charset"]:
        raise StatementFailed(
            f"{found[0][:30]} is no number in HiveQL. Use conv() or unhex(), "
            "or for text put a character set before it, as in _UTF-8 0xC3A9."
        )
    try:
        return bytes.fromhex(found["bytes"]).decode(found["charset"], errors="replace")
    except (LookupError, ValueError):
        raise StatementFailed(
            f"{found[0][:40]} needs a known character set, and two hex digits for each byte."
        ) from None


def _suffixed(three: list[Token]) -> tuple[tuple[TokenType, str], ...]:
    """SQLGlot reads `1.5BD` as three tokens in one place: the number, `::` and a type."""
    first, last = three[0], three[-1]
    if first.token_type is not TokenType.NUMBER or len(three) < 3 or last.start != first.start:
        return ()
    digits, suffix = first.text, last.text.upper()
    if suffix == "BD":
        exact = decimal_digits(digits)
        return ((TokenType.NUMBER, exact + "0" * exact.endswith(".")),) if exact else _NO_DECIMAL
    if suffix == "D":
        return ((TokenType.NUMBER, digits if "e" in digits.lower() else f"{digits}e0"),)
    bits = _SUFFIX_BITS.get(suffix)
    if bits and digits.isdecimal() and (len(digits) > 40 or int(digits) >= 2 ** (bits - 1)):
        raise StatementFailed(
            f"{digits[:40]}{suffix} does not fit its type. Leave out the {suffix}."
        )
    return ()
