"""JavaScript's values, and how it turns one kind into another. Every number is a float."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum
from typing import TypeAlias

from querybeat import limits

TEXT_CHARS = 20_000

_DECIMAL = r"[+-]?(?:Infinity|(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][+-]?[0-9]++)?)"
DECIMAL = re.compile(_DECIMAL)
_HEXADECIMAL = re.compile(r"0[xX][0-9a-fA-F]{1,16}")


class Undefined(Enum):
    UNDEFINED = "undefined"


UNDEFINED = Undefined.UNDEFINED


class Builtin:
    """An object of the library, such as a moment. Its text is `str` of it."""

    def primitive(self) -> "Value":
        """What it stands for beside an operator."""
        return str(self)


Value: TypeAlias = (
    str | float | bool | Undefined | Builtin | list["Value"] | dict[str, "Value"] | None
)


class Arguments:
    """A call's arguments. As in JavaScript, one left out is undefined and extras are ignored."""

    def __init__(self, values: Sequence[Value]) -> None:
        self.values = values

    def __getitem__(self, index: int) -> Value:
        return self.values[index] if index < len(self.values) else UNDEFINED

    def has(self, index: int) -> bool:
        return self[index] is not UNDEFINED

    def text(self, index: int, default: str = "undefined") -> str:
        return to_text(self[index]) if self.has(index) else default

    def number(self, index: int) -> float:
        return to_number(self[index])

    def integer(self, index: int, default: int = 0) -> int:
        if not self.has(index):
            return default
        number = self.number(index)
        return 0 if math.isnan(number) else int(max(-(2**53), min(2**53, number)))


Function = Callable[[Arguments], Value]


@dataclass(frozen=True)
class Global(Builtin):
    """A name that is always there: a function, a family of them such as Math, or both."""

    name: str
    call: Function | None = None
    functions: Mapping[str, Function] = field(default_factory=dict)
    constants: Mapping[str, float] = field(default_factory=dict)

    def __str__(self) -> str:
        return self.name


def check_length(length: int) -> None:
    limits.check(length, TEXT_CHARS, "characters in one value")


def to_text(value: Value) -> str:
    match value:
        case str():
            return value
        case bool():
            return "true" if value else "false"
        case float():
            return _number_text(value)
        case None:
            return "null"
        case Undefined():
            return "undefined"
        case list():
            return join(value, ",")
        case dict():
            return "[object Object]"
    return str(value)


def join(items: Sequence[Value], separator: str) -> str:
    texts = ["" if is_nothing(item) else to_text(item) for item in items]
    check_length(sum(map(len, texts)) + len(separator) * (len(texts) - 1))
    return separator.join(texts)


def to_primitive(value: Value) -> Value:
    if isinstance(value, Builtin):
        return value.primitive()
    return to_text(value) if isinstance(value, list | dict) else value


def to_number(value: Value) -> float:
    value = to_primitive(value)
    if isinstance(value, bool | float):
        return float(value)
    text = "" if value is None else to_text(value).strip()
    if not text:
        return 0.0
    if _HEXADECIMAL.fullmatch(text):
        return float(int(text, 16))
    return float(text) if DECIMAL.fullmatch(text) else math.nan


def is_nothing(value: Value) -> bool:
    return value is None or value is UNDEFINED


def is_true(value: Value) -> bool:
    if isinstance(value, float):
        return value != 0 and not math.isnan(value)
    if isinstance(value, str | bool):
        return bool(value)
    return not is_nothing(value)


def type_of(value: Value) -> str:
    match value:
        case str():
            return "string"
        case bool():
            return "boolean"
        case float():
            return "number"
        case Undefined():
            return "undefined"
        case Global() if value.call:
            return "function"
    return "object"


def _number_text(number: float) -> str:
    if math.isnan(number):
        return "NaN"
    if math.isinf(number):
        return "Infinity" if number > 0 else "-Infinity"
    if number == 0:
        return "0"
    shortest = Decimal(repr(number)).normalize()
    return format(shortest, "f" if 1e-6 <= abs(number) < 1e21 else "e")
