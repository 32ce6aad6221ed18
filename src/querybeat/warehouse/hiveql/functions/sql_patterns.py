"""The date patterns of SQL:2016, such as `YYYY-MM-DD HH24:MI`, taken apart."""

import re
from dataclasses import dataclass
from enum import Enum, auto

from querybeat.engines.protocol import StatementFailed

SEPARATORS = r"[-:./;', ]"

# How many characters each field takes.
_WIDTHS = {
    "yyyy": 4, "yyy": 3, "yy": 2, "y": 1, "rrrr": 4, "rr": 2, "iyyy": 4, "iyy": 3, "iy": 2, "i": 1,
    "q": 1, "mm": 2, "mon": 3, "month": 9, "ww": 2, "w": 1, "iw": 2,
    "ddd": 3, "dd": 2, "d": 1, "id": 2, "dy": 3, "day": 9,
    "hh": 2, "hh12": 2, "hh24": 2, "mi": 2, "ss": 2, "sssss": 5, "ff": 9,
    **{f"ff{digits}": digits for digits in range(1, 10)},
    "am": 2, "pm": 2, "a.m.": 4, "p.m.": 4, "tzh": 2, "tzm": 2,
}  # fmt: skip
_FIELD = "|".join(map(re.escape, sorted(_WIDTHS, key=len, reverse=True)))
_TOKEN = re.compile(
    rf"(?P<fill>fm)?(?P<field>{_FIELD})|(?P<separator>{SEPARATORS}+)|(?P<exact>fx)|fm$"
    r'|(?P<delimiter>[tz])|"(?P<text>(?:\\"|[^"])*+)"',
    re.IGNORECASE | re.ASCII,
)


class Role(Enum):
    FIELD = auto()
    SEPARATOR = auto()
    TEXT = auto()


@dataclass(frozen=True, slots=True)
class Token:
    role: Role
    written: str
    is_unpadded: bool = False  # FM stands before it.

    @property
    def field(self) -> str:
        return self.written.lower() if self.role is Role.FIELD else ""

    @property
    def width(self) -> int:
        return _WIDTHS[self.field]


@dataclass(frozen=True, slots=True)
class Pattern:
    written: str
    tokens: list[Token]
    is_exact: bool  # It has FX, so text must fit it to the letter.

    def failure(self, complaint: str) -> StatementFailed:
        return StatementFailed(f"The FORMAT {self.written!r} {complaint}.")


def taken_apart(written: str) -> Pattern:
    tokens: list[Token] = []
    position, is_exact = 0, False
    while position < len(written):
        found = _TOKEN.match(written, position)
        if not found:
            raise Pattern(written, tokens, is_exact).failure(
                f"is not valid at {written[position:]!r}. Write fields as in "
                "'YYYY-MM-DD HH24:MI:SS', and other text between double quotes"
            )
        position, is_exact = found.end(), is_exact or bool(found["exact"])
        if found["field"]:
            tokens.append(Token(Role.FIELD, found["field"], bool(found["fill"])))
        elif separator := found["separator"]:
            if tokens and tokens[-1].role is Role.SEPARATOR:
                separator = tokens.pop().written + separator
            tokens.append(Token(Role.SEPARATOR, separator))
        elif found["delimiter"]:
            tokens.append(Token(Role.TEXT, found["delimiter"].upper()))
        elif found["text"]:
            tokens.append(Token(Role.TEXT, found["text"].replace("\\", "")))
    return Pattern(written, tokens, is_exact)
