"""Prints the values that DuckDB hands over as Hive shows them, which depends on their types."""

import json
import math
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Any

from querybeat.engines.results import hive_value
from querybeat.warehouse.hiveql.types import Kind, Type

Row = Sequence[Any]
Printer = Callable[[Any], Any]

_FLOAT = struct.Struct("f")
_FLOAT_DIGITS = range(6, 10)  # Nine always tell a float from its neighbours.


def shown(rows: Iterable[Row], types: Sequence[Type]) -> Iterator[Row]:
    printers = [(place, found) for place, each in enumerate(types) if (found := _printer(each))]
    if not printers:
        yield from rows
        return
    for row in rows:
        cells = list(row)
        for place, printer in printers:
            if cells[place] is not None:
                cells[place] = printer(cells[place])
        yield cells


def _printer(of: Type) -> Printer | None:
    if of.kind is Kind.CHAR:
        return lambda text: text.ljust(of.precision)
    if of.kind is Kind.FLOAT:
        return _shortest
    if of.parts:
        return lambda value: _nested(value, of)
    return None


def _shortest(single: float) -> float:
    """The double with the fewest digits that stands for this float."""
    if math.isfinite(single):
        for digits in _FLOAT_DIGITS:
            candidate = float(f"{single:.{digits}g}")
            if _FLOAT.pack(candidate) == _FLOAT.pack(single):
                return candidate
    return single


def _as_java(number: float) -> str:
    if not math.isfinite(number):
        return json.dumps(number)
    if number == 0 or 0.001 <= abs(number) < 10_000_000:
        return repr(number)
    digits, exponent = f"{Decimal(repr(number)).normalize():E}".split("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


def _nested(value: Any, of: Type) -> str:
    """Like JSON, except that a map's keys keep their type."""
    if value is None:
        return "null"
    match of.kind:
        case Kind.ARRAY:
            return "[" + ",".join(_nested(item, of.parts[0]) for item in value) + "]"
        case Kind.MAP:
            keys, values = of.parts
            # Python cannot hash such keys, so DuckDB hands them over apart from the values.
            pairs = zip(value["key"], value["value"], strict=True) if keys.parts else value.items()
            entries = (f"{_nested(key, keys)}:{_nested(item, values)}" for key, item in pairs)
            return "{" + ",".join(entries) + "}"
        case Kind.STRUCT:
            items = value.values() if isinstance(value, dict) else value
            members = zip(of.names, items, of.parts, strict=True)
            fields = (f'"{name}":{_nested(item, part)}' for name, item, part in members)
            return "{" + ",".join(fields) + "}"
    printer = _printer(of)
    value = printer(value) if printer else value
    if of.is_floating:
        return _as_java(value)
    if of.kind is Kind.DECIMAL or of.is_interval:
        return str(hive_value(value))
    return json.dumps(hive_value(value), ensure_ascii=False)
