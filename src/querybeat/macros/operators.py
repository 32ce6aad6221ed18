"""JavaScript's operators, but for `&&`, `||` and `?:`, which choose what to evaluate."""

import math
import operator
from collections.abc import Callable
from typing import Any

from querybeat.macros.values import (
    Value,
    is_nothing,
    is_true,
    to_number,
    to_primitive,
    to_text,
    type_of,
)

Operator = Callable[[Value, Value], Value]


def strictly_equal(left: Value, right: Value) -> bool:
    if type_of(left) != type_of(right):
        return False
    return left is right if type_of(left) == "object" else left == right


def _loosely_equal(left: Value, right: Value) -> bool:
    if is_nothing(left) or is_nothing(right):
        return is_nothing(left) and is_nothing(right)
    if type_of(left) == type_of(right):
        return strictly_equal(left, right)
    return _comparison(operator.eq)(left, right) is True


def _add(left: Value, right: Value) -> Value:
    left, right = to_primitive(left), to_primitive(right)
    if isinstance(left, str) or isinstance(right, str):
        return to_text(left) + to_text(right)
    return to_number(left) + to_number(right)


def _divide(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _remainder(left: float, right: float) -> float:
    return math.fmod(left, right) if right and math.isfinite(left) else math.nan


def _bitwise_or(left: float, right: float) -> float:
    """Here for `x | 0`, the usual way to drop a fraction."""
    left_bits, right_bits = (int(side) if math.isfinite(side) else 0 for side in (left, right))
    return float(((left_bits | right_bits) + 2**31) % 2**32 - 2**31)


def _arithmetic(calculate: Callable[[float, float], float]) -> Operator:
    return lambda left, right: calculate(to_number(left), to_number(right))


def _comparison(holds: Callable[[Any, Any], bool]) -> Operator:
    def compare(left: Value, right: Value) -> bool:
        left, right = to_primitive(left), to_primitive(right)
        if isinstance(left, str) and isinstance(right, str):
            return holds(left, right)
        return holds(to_number(left), to_number(right))

    return compare


BINARY: dict[str, Operator] = {
    "+": _add,
    "-": _arithmetic(operator.sub),
    "*": _arithmetic(operator.mul),
    "/": _arithmetic(_divide),
    "%": _arithmetic(_remainder),
    "|": _arithmetic(_bitwise_or),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "==": _loosely_equal,
    "!=": lambda left, right: not _loosely_equal(left, right),
    "===": strictly_equal,
    "!==": lambda left, right: not strictly_equal(left, right),
}

UNARY: dict[str, Callable[[Value], Value]] = {
    "+": to_number,
    "-": lambda value: -to_number(value),
    "!": lambda value: not is_true(value),
    "typeof": type_of,
}
