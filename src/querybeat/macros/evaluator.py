"""Gives each macro its value.

There are no loops, so only large values can make an expression slow. Each value is charged by its
size against one allowance, which bounds time and memory without a clock.
"""

import math
from collections.abc import Callable, Mapping
from datetime import datetime, tzinfo
from functools import partial
from typing import Any

from querybeat import limits
from querybeat.errors import Invalid, suggest
from querybeat.macros import parser
from querybeat.macros.duration import Duration
from querybeat.macros.moment import Moment, to_millis
from querybeat.macros.moment_api import DURATION_METHODS, MOMENT_METHODS, moment_function
from querybeat.macros.numbers import GLOBALS, NUMBER_METHODS
from querybeat.macros.operators import BINARY, UNARY
from querybeat.macros.parser import Node, parse
from querybeat.macros.sequences import ARRAY_METHODS, STRING_METHODS
from querybeat.macros.values import (
    UNDEFINED,
    Arguments,
    Function,
    Global,
    Value,
    check_length,
    is_true,
    to_text,
)

_STEPS = 500_000
_STEPS_PER_CALL = 50
_Methods = Mapping[str, Callable[[Any, Arguments], Value]]

_KINDS: dict[type, tuple[str, _Methods]] = {
    str: ("A string", STRING_METHODS),
    float: ("A number", NUMBER_METHODS),
    bool: ("A boolean", {"toString": lambda truth, _: to_text(truth)}),
    list: ("An array", ARRAY_METHODS),
    Moment: ("A moment", MOMENT_METHODS),
    Duration: ("A duration", DURATION_METHODS),
}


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
            case parser.Literal():
                value = node.value
            case parser.Name():
                value = self._look_up(node.name)
            case parser.ArrayLiteral():
                value = [self._evaluate(item) for item in node.items]
            case parser.ObjectLiteral():
                value = {key: self._evaluate(item) for key, item in node.entries}
            case parser.Unary():
                value = UNARY[node.operator](self._evaluate(node.operand))
            case parser.Conditional():
                holds = is_true(self._evaluate(node.condition))
                return self._evaluate(node.then if holds else node.otherwise)
            case parser.Operations():
                return self._operate(node)
            case parser.Chain():
                return self._follow(node)
        return self._charge(value)

    def _look_up(self, name: str) -> Value:
        if name not in self._names:
            raise Invalid(
                f"'{name[:40]}' is not defined; literal text needs its own quotes. "
                + suggest(name[:40], self._names)
            )
        return self._names[name]

    def _operate(self, node: parser.Operations) -> Value:
        value = self._evaluate(node.first)
        for operator, right in node.rest:
            if operator in BINARY:
                value = self._charge(BINARY[operator](value, self._evaluate(right)))
            elif is_true(value) == (operator == "&&"):
                value = self._evaluate(right)
        return value

    def _follow(self, chain: parser.Chain) -> Value:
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


def method(owner: Value, name: str) -> Function:
    if isinstance(owner, Global):
        if name in owner.functions:
            return owner.functions[name]
        raise _unknown(owner.name, name, owner.functions)
    kind, methods = _kind(owner)
    if name in methods:
        return partial(methods[name], owner)
    if isinstance(owner, Moment) and name in ("tz", "utcOffset"):
        raise Invalid(f"moment 2.6 has no {name}(). Use zone('+05:30'), or set time_zone.")
    raise _unknown(kind, name, methods)


def member(owner: Value, key: str) -> Value:
    if isinstance(owner, dict):
        return owner.get(key, UNDEFINED)
    if isinstance(owner, str | list):
        if key == "length":
            return float(len(owner))
        if key.removeprefix("-").isdecimal():
            return owner[int(key)] if 0 <= int(key) < len(owner) else UNDEFINED
    if isinstance(owner, Global) and key in owner.constants:
        return owner.constants[key]
    method(owner, key)
    raise Invalid(f"'{key}' is a method. Call it: {key}().")


def _kind(owner: Value) -> tuple[str, _Methods]:
    return _KINDS.get(type(owner)) or (to_text(owner), {})


def _unknown(kind: str, name: str, known: Mapping[str, object]) -> Invalid:
    advice = suggest(name[:40], known) if known else ""
    return Invalid(f"{kind} has no {name[:40]!r}. {advice}".strip())
