"""Hive's planner turns a CHAR or VARCHAR constant into a string, padding and all."""

import re
from dataclasses import replace

from querybeat.warehouse.hiveql.casts import padded
from querybeat.warehouse.hiveql.functions.library import Builder, Call, Library
from querybeat.warehouse.hiveql.types import Kind
from querybeat.warehouse.hiveql.values import Value, text

_QUOTED_TEXT = re.compile("'[^']*'")
# Hive cannot fold these calls to a constant, since they give a container.
_NEVER_FOLDED = ("split", "str_to_map", "sentences", "array", "map")


def _reads_a_column(value: Value) -> bool:
    return '"' in _QUOTED_TEXT.sub("", value.sql)


def _as_string(value: Value) -> Value:
    if not value.type.is_text or _reads_a_column(value):
        return value
    if isinstance(value.literal, str) and value.type.kind is Kind.CHAR:
        return text(value.literal.ljust(value.type.precision))
    return padded(value)


def as_planned(call: Call) -> Call:
    """A call of constants alone is worked out before the planner sees it."""
    if call.name in _NEVER_FOLDED or any(map(_reads_a_column, call.args)):
        return replace(call, args=[_as_string(value) for value in call.args])
    return call


def planned(*libraries: Library) -> Library:
    """The same functions, which get their arguments as from the planner."""

    def wrapped(builder: Builder) -> Builder:
        return lambda call: builder(as_planned(call))

    library = Library(*libraries)
    for name, overloads in library.functions.items():
        library.functions[name] = [replace(one, builder=wrapped(one.builder)) for one in overloads]
    return library
