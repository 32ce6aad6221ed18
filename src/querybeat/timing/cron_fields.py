"""What Quartz's cron and Unix's have in common: fields, and the terms that they hold."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from querybeat.errors import Invalid
from querybeat.timing.pattern import Pattern

_LONGEST = 1000
WEEKDAY_NAMES = ("SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT")
MONTH_NAMES = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_TERM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?|(?=/))(?:/(?P<step>\d{1,9}))?")


class Fault(Exception):
    """What is wrong with an expression, as a sentence."""


@dataclass(frozen=True, slots=True)
class Term:
    """One item of a field's list: `*`, `5`, `9-17`, `*/10` or `5/15`."""

    first: int
    last: int
    step: int
    mixes_name_and_number: bool


@dataclass(frozen=True, slots=True)
class Field:
    name: str
    low: int
    high: int
    words: tuple[str, ...] = ()

    def value(self, text: str) -> int:
        if text in self.words:
            return self.low + self.words.index(text)
        if text.isdigit() and self.low <= int(text) <= self.high:
            return int(text)
        words = f" or {self.words[0]} to {self.words[-1]}" if self.words else ""
        raise Fault(f"The {self.name} must be {self.low} to {self.high}{words}, not '{text}'.")

    def term(self, text: str) -> Term:
        parts = _TERM.fullmatch(text)
        if parts is None:
            raise Fault(
                f"Cannot read '{text}' in the {self.name}. Use *, a value, a range such as "
                f"{self.low}-{self.low + 4} or a step such as */2, with commas between them."
            )
        first, last, mixes = self.low, self.high, False
        if parts["first"]:
            first = self.value(parts["first"])
            if not parts["step"]:
                last = first
        if parts["last"]:
            last = self.value(parts["last"])
            mixes = parts["first"].isdigit() != parts["last"].isdigit()
        return Term(first, last, int(parts["step"] or 1), mixes)


MINUTE = Field("minute", 0, 59)
HOUR = Field("hour", 0, 23)
DAY = Field("day of month", 1, 31)
MONTH = Field("month", 1, 12, MONTH_NAMES)


def parse(expression: str, kind: str, read: Callable[[list[str]], Pattern]) -> Pattern:
    """`read` is given the fields in upper case. `kind` names the cron in a refusal."""
    try:
        return read(_split(expression))
    except Fault as fault:
        message = f"Invalid {kind} expression: '{expression[:_LONGEST]}'. {fault}"
        raise Invalid(message, field="cron") from None


def _split(expression: str) -> list[str]:
    if len(expression) > _LONGEST:
        raise Fault(f"It is longer than the limit of {_LONGEST} characters.")
    fields = expression.split()
    if not all(text.isascii() for text in fields):
        raise Fault("It has a character outside ASCII. Type its dashes and stars again.")
    return [text.upper() for text in fields]
