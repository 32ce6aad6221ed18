"""Gives each macro its value.

There are no loops, so only large values can make an expression slow. Each value is charged by its
size against one allowance, which bounds time and memory without a clock.
"""

import math
from collections.abc import Mapping
from datetime import datetime, tzinfo

from querybeat import limits
from querybeat.errors import Invalid, suggest
from querybeat.macros import syntax
from querybeat.macros.members import member, method
from querybeat.macros.moment import Moment, to_millis
from querybeat.macros.moment_api import moment_function
from querybeat.macros.numbers import GLOBALS
from querybeat.macros.operators import BINARY, UNARY
from querybeat.macros.parser import parse
from querybeat.macros.syntax import Node
from querybeat.macros.values import (
    UNDEFINED,
    Arguments,
    Global,
    Value,
    check_length,
    is_true,
    to_text,
)

_STEPS = 500_000
_STEPS_PER_CALL = 50


class Scope:
    """The names of one run. Macros share it, so a moment changed by one is changed for the next."""

    def __init__(
        self, nominal_time: datetime, zone: tzinfo, now: datetime, texts: Mapping[str, str]
    ) -> None:
        nominal = Moment(to_millis(nominal_time), zone, zone)
        self.texts = {
            **texts,
            "Qubole_nominal_time": str(nominal),
            "Qubole_nominal_time_iso": nominal.iso_string(),
        }
        self._steps = 0
        self._names: dict[str, Value] = {known.name: known for known in GLOBALS}
        self._names["moment"] = moment_function(Moment(to_millis(now), zone, zone))
        self._names.update(self.texts, Qubole_nominal_time=nominal)

    def define(self, name: str, expression: str) -> None:
        """Evaluate a macro and add it to `texts`. Raises Invalid."""
        tree = parse(expression)
        try:
            value = self._evaluate(tree)
            self.texts[name] = _usable_text(value)
        except (OverflowError, ValueError):
            raise Invalid("A date or number is out of range.") from None
        self._names[name] = value

    def _evaluate(self, node: Node) -> Value:
        value: Value
        match node:
            case syntax.Literal():
                value = node.value
            case syntax.Name():
                value = self._look_up(node.name)
            case syntax.ArrayLiteral():
                value = [self._evaluate(item) for item in node.items]
            case syntax.ObjectLiteral():
                value = {key: self._evaluate(item) for key, item in node.entries}
            case syntax.Unary():
                value = UNARY[node.operator](self._evaluate(node.operand))
            case syntax.Conditional():
                holds = is_true(self._evaluate(node.condition))
                return self._evaluate(node.then if holds else node.otherwise)
            case syntax.Operations():
                return self._operate(node)
            case syntax.Chain():
                return self._follow(node)
        return self._charge(value)

    def _look_up(self, name: str) -> Value:
        if name not in self._names:
            raise Invalid(
                f"'{name[:40]}' is not defined; literal text needs its own quotes. "
                + suggest(name[:40], self._names)
            )
        return self._names[name]

    def _operate(self, node: syntax.Operations) -> Value:
        value = self._evaluate(node.first)
        for operator, right in node.rest:
            if operator in BINARY:
                value = self._charge(BINARY[operator](value, self._evaluate(right)))
            elif is_true(value) == (operator == "&&"):
                value = self._evaluate(right)
        return value

    def _follow(self, chain: syntax.Chain) -> Value:
        value = self._evaluate(chain.first)
        for link in chain.links:
            key = None if link.key is None else to_text(self._evaluate(link.key))
            if link.arguments is None:
                value = self._charge(member(value, str(key)))
                continue
            if key is not None:
                function = method(value, key)
            elif isinstance(value, Global) and value.call:
                function = value.call
            else:
                raise Invalid(f"{to_text(value)[:40]!r} is not a function.")
            self._steps += _STEPS_PER_CALL
            arguments = Arguments([self._evaluate(argument) for argument in link.arguments])
            value = self._charge(function(arguments))
        return value

    def _charge(self, value: Value, depth: int = 0) -> Value:
        self._steps += 1
        if isinstance(value, str):
            check_length(len(value))
            self._steps += len(value)
        elif isinstance(value, list | dict):
            limits.check(depth + 1, limits.NESTING, "levels of nesting")
            for item in value if isinstance(value, list) else [*value, *value.values()]:
                self._charge(item, depth + 1)
        limits.check(self._steps, _STEPS, "steps of work for one run's macros")
        return value


def _usable_text(value: Value) -> str:
    """JavaScript would go on and put `undefined` or `NaN` into the command."""
    text = to_text(value)
    if value is UNDEFINED or (isinstance(value, float) and not math.isfinite(value)):
        raise Invalid(f"Its value is {text}. Check its indexes and arithmetic.")
    if isinstance(value, Global):
        raise Invalid(f"Its value is {text} itself. Call it, or one of its functions.")
    if "\0" in text:
        raise Invalid("Its value holds a NUL character, which no command can take.")
    return text
