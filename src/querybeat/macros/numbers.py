"""The methods of numbers, `Math`, and the functions that convert."""

import math
import string
from collections.abc import Callable
from decimal import ROUND_HALF_UP, Context, Decimal
from itertools import takewhile

from querybeat.errors import Invalid
from querybeat.macros.values import (
    DECIMAL,
    Arguments,
    Function,
    Global,
    Value,
    is_true,
    to_number,
    to_text,
)

_DIGITS = string.digits + string.ascii_lowercase


def _to_fixed(number: float, args: Arguments) -> str:
    places = args.integer(0)
    if not 0 <= places <= 100:
        raise Invalid("toFixed() takes 0 to 100 places.")
    if not abs(number) < 1e21:
        return to_text(number)
    rounding = Context(prec=130, rounding=ROUND_HALF_UP)
    return format(rounding.quantize(Decimal(number or 0), Decimal(1).scaleb(-places)), "f")


def _to_string(number: float, args: Arguments) -> str:
    radix = args.integer(0, 10)
    if radix == 10:
        return to_text(number)
    if not (2 <= radix <= 36 and number.is_integer()):
        raise Invalid("toString(radix) takes a whole number and a radix from 2 to 36.")
    digits, rest = "", abs(int(number))
    while rest:
        rest, digit = divmod(rest, radix)
        digits = _DIGITS[digit] + digits
    return ("-" if number < 0 else "") + (digits or "0")


NUMBER_METHODS: dict[str, Callable[[float, Arguments], Value]] = {
    "toFixed": _to_fixed,
    "toString": _to_string,
    "valueOf": lambda number, _: number,
}


def _parse_int(args: Arguments) -> float:
    text, radix = args.text(0).strip().lower(), args.integer(1)
    sign = -1 if text.startswith("-") else 1
    if text.startswith(("+", "-")):
        text = text[1:]
    if radix in (0, 16) and text.startswith("0x"):
        text, radix = text[2:], 16
    radix = radix or 10
    digits = "".join(takewhile(lambda digit: digit in _DIGITS[:radix], text))
    if not digits or not 2 <= radix <= 36:
        return math.nan
    return float(sign * int(digits, radix))


def _parse_float(args: Arguments) -> float:
    number = DECIMAL.match(args.text(0).strip())
    return float(number[0]) if number else math.nan


def _rounding(to_whole: Callable[[float], int]) -> Function:
    def rounded(args: Arguments) -> float:
        number = args.number(0)
        return float(to_whole(number)) if math.isfinite(number) else number

    return rounded


def _extreme(pick: Callable[[list[float]], float], of_nothing: float) -> Function:
    def extreme(args: Arguments) -> float:
        numbers = [of_nothing, *map(to_number, args.values)]
        return math.nan if any(map(math.isnan, numbers)) else pick(numbers)

    return extreme


def _power(base: float, exponent: float) -> float:
    if abs(base) == 1 and not math.isfinite(exponent):
        return math.nan
    try:
        return math.pow(base, exponent)
    except OverflowError:
        return -math.inf if base < 0 and exponent % 2 == 1 else math.inf
    except ValueError:
        return math.inf if base == 0 else math.nan


def _sign(args: Arguments) -> float:
    number = args.number(0)
    return math.copysign(1, number) if is_true(number) else number


# There is no Math.random: a slot's text must be the same each time it is rendered.
_MATH: dict[str, Function] = {
    "abs": lambda args: abs(args.number(0)),
    "ceil": _rounding(math.ceil),
    "floor": _rounding(math.floor),
    "max": _extreme(max, -math.inf),
    "min": _extreme(min, math.inf),
    "pow": lambda args: _power(args.number(0), args.number(1)),
    "round": _rounding(lambda number: math.floor(number) + (number % 1 >= 0.5)),
    "sign": _sign,
    "sqrt": lambda args: math.sqrt(args.number(0)) if args.number(0) >= 0 else math.nan,
    "trunc": _rounding(math.trunc),
}

GLOBALS = (
    Global("Math", functions=_MATH, constants={"E": math.e, "PI": math.pi}),
    Global("Boolean", lambda args: is_true(args[0])),
    Global("Number", lambda args: args.number(0) if args.values else 0.0),
    Global("String", lambda args: args.text(0) if args.values else ""),
    Global("isNaN", lambda args: math.isnan(args.number(0))),
    Global("parseFloat", _parse_float),
    Global("parseInt", _parse_int),
)
