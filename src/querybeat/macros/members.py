"""What follows a dot. Only these tables are searched, never a Python object's attributes."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from querybeat.errors import Invalid, suggest
from querybeat.macros.duration import Duration
from querybeat.macros.moment import Moment
from querybeat.macros.moment_api import DURATION_METHODS, MOMENT_METHODS
from querybeat.macros.numbers import NUMBER_METHODS
from querybeat.macros.sequences import ARRAY_METHODS, STRING_METHODS
from querybeat.macros.values import UNDEFINED, Arguments, Function, Global, Value, to_text

_Methods = Mapping[str, Callable[[Any, Arguments], Value]]

_KINDS: dict[type, tuple[str, _Methods]] = {
    str: ("A string", STRING_METHODS),
    float: ("A number", NUMBER_METHODS),
    bool: ("A boolean", {"toString": lambda truth, _: to_text(truth)}),
    list: ("An array", ARRAY_METHODS),
    Moment: ("A moment", MOMENT_METHODS),
    Duration: ("A duration", DURATION_METHODS),
}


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
