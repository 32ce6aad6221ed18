"""Turns a driver's rows into a bounded `Result` with Hive's way of printing values."""

import json
import math
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime
from decimal import Decimal

from querybeat.engines.execution import Execution
from querybeat.model.result import Column, Result, Row, Value

_BYTES_PER_SCALAR = 8


def collect(
    columns: Sequence[Column], rows: Iterable[Sequence[object]], execution: Execution
) -> Result:
    """Read `rows` lazily, and stop at the execution's caps."""
    kept: list[Row] = []
    size = 0
    for raw in rows:
        row = tuple(map(hive_value, raw))
        size += sum(len(cell) if isinstance(cell, str) else _BYTES_PER_SCALAR for cell in row)
        if len(kept) == execution.max_rows or size > execution.max_bytes:
            return Result(columns=tuple(columns), rows=tuple(kept), truncated=True)
        kept.append(row)
    return Result(columns=tuple(columns), rows=tuple(kept))


def hive_value(value: object) -> Value:
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else json.dumps(value)
        case Decimal():
            return format(value, "f")
        case datetime():
            return _timestamp(value)
        case date():
            return value.isoformat()
        case bytes() | bytearray() | memoryview():
            return bytes(value).decode(errors="replace")
        case list() | tuple() | dict():
            return _nested(value)
        case _:
            return str(value)


def _timestamp(moment: datetime) -> str:
    if moment.tzinfo:
        moment = moment.astimezone(UTC).replace(tzinfo=None)
    text = moment.isoformat(" ")
    return text.rstrip("0") if moment.microsecond else text


def _nested(value: object) -> str:
    """Like JSON, except that a map's keys keep their type."""
    match value:
        case list() | tuple():
            return "[" + ",".join(map(_nested, value)) + "]"
        case dict():
            entries = (f"{_nested(key)}:{_nested(item)}" for key, item in value.items())
            return "{" + ",".join(entries) + "}"
        case Decimal():
            return format(value, "f")
        case _:
            return json.dumps(hive_value(value), ensure_ascii=False)
