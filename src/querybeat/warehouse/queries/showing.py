"""Prints the values that DuckDB hands over as Hive shows them, which depends on their types."""

import json
import math
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import partial
from typing import Any

from querybeat.engines.results import hive_value
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.to_text import SIGNIFICANT_BITS
from querybeat.warehouse.hiveql.types import Kind, Type

Row = Sequence[Any]
Printer = Callable[[Any], Any]
Printers = Sequence[tuple[int, Printer]]  # For the columns that need one, with their places.

_FLOAT = struct.Struct("f")
_MOST_DIGITS = 9  # They tell any float from its neighbours.
_SMALLEST_NORMAL = 2.0**-126
_FAR_TIME = re.compile(r"(?P<year>\d+)(?P<day>-\d\d-\d\d)(?P<bc> \(BC\))?(?P<clock>.*)")


def printers(types: Sequence[Type], dialect: Dialect) -> Printers:
    return [(place, found) for place, of in enumerate(types) if (found := _printer(of, dialect))]


def shown(rows: Iterable[Row], by_place: Printers) -> Iterator[Row]:
    if not by_place:
        yield from rows
        return
    for row in rows:
        cells = list(row)
        for place, printer in by_place:
            if cells[place] is not None:
                cells[place] = printer(cells[place])
        yield cells


def _printer(of: Type, dialect: Dialect) -> Printer | None:
    if of.kind is Kind.CHAR:
        return lambda text: text.ljust(of.precision)
    if of.kind is Kind.FLOAT:
        return partial(_float, dialect=dialect)
    if of.is_time:
        return _local_time if of.is_local else _time
    if of.parts:
        return partial(_nested, of=of, dialect=dialect)
    return None


def _time(time: Any) -> Any:
    """Python has no year before 1 or after 9999, so DuckDB hands those over as its own text."""
    found = isinstance(time, str) and _FAR_TIME.fullmatch(time)
    if not found:
        return time
    year = 1 - int(found["year"]) if found["bc"] else int(found["year"])
    return f"{f'{year:+05d}' if year else '0000'}{found['day']}{found['clock']}"


def _local_time(time: Any) -> str:
    text = str(hive_value(_time(time)))
    return f"{text}{'' if '.' in text else '.0'} UTC"


def _float(single: float, dialect: Dialect) -> float:
    """The double that has the digits which Java prints for this float."""
    if whole := _large_whole(single, Kind.FLOAT, dialect):
        return float(whole)
    if math.isfinite(single):
        # Below the normal floats there are so few that two digits may do.
        for digits in range(6 if abs(single) > _SMALLEST_NORMAL else 2, _MOST_DIGITS + 1):
            candidate = float(f"{single:.{digits}g}")
            if _FLOAT.pack(candidate) == _FLOAT.pack(single):
                return candidate
    return single


def _large_whole(number: float, kind: Kind, dialect: Dialect) -> int | None:
    """By the rule in `to_text._digits`."""
    bits = SIGNIFICANT_BITS[kind]
    if dialect is not Dialect.HIVE or not 2**bits <= abs(number) < 2**63:
        return None
    whole = int(abs(number))
    unit: int = 10 ** (len(str(1 << max(whole.bit_length() - bits - 2, 0))) - 1)
    rounded = (whole + unit // 2) // unit * unit
    return rounded if number > 0 else -rounded


def _floating_text(number: float, kind: Kind, dialect: Dialect) -> str:
    whole = _large_whole(number, kind, dialect)
    if kind is Kind.FLOAT:
        number = _float(number, dialect)
    if not math.isfinite(number):
        return json.dumps(number)
    if number == 0 or 0.001 <= abs(number) < 10_000_000:
        return repr(number)
    digits, exponent = f"{Decimal(whole or repr(number)).normalize():E}".split("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


def _nested(value: Any, of: Type, dialect: Dialect) -> str:
    """Like JSON, except that a map's keys keep their type."""
    if value is None:
        return "null"
    inner = partial(_nested, dialect=dialect)
    match of.kind:
        case Kind.ARRAY:
            return "[" + ",".join(inner(item, of.parts[0]) for item in value) + "]"
        case Kind.MAP:
            keys, items = of.parts
            # Python cannot hash such keys, so DuckDB hands them over apart from the values.
            is_apart = keys.parts and value
            pairs = zip(value["key"], value["value"], strict=True) if is_apart else value.items()
            entries = (f"{inner(key, keys)}:{inner(item, items)}" for key, item in pairs)
            return "{" + ",".join(entries) + "}"
        case Kind.STRUCT:
            members = zip(of.names, value.values(), of.parts, strict=True)
            fields = (f'"{name}":{inner(item, part)}' for name, item, part in members)
            return "{" + ",".join(fields) + "}"
    return _element(value, of, dialect)


def _element(value: Any, of: Type, dialect: Dialect) -> str:
    if of.is_floating:
        return _floating_text(value, of.kind, dialect)
    printer = _printer(of, dialect)
    printed = hive_value(printer(value) if printer else value)
    if of.kind is Kind.DECIMAL:
        digits = str(printed)
        return digits.rstrip("0").rstrip(".") if of.scale and dialect is Dialect.HIVE else digits
    if of.is_interval or (of.kind is Kind.BINARY and dialect is Dialect.HIVE):
        return str(printed)
    return json.dumps(printed, ensure_ascii=False)
