"""Hands out a result page by page, column by column."""

import json
from collections.abc import Sequence
from typing import Any

from TCLIService import ttypes

from querybeat import limits
from querybeat.doors.hiveserver.statuses import PastLimit
from querybeat.doors.hiveserver.types import Carrier, ColumnType
from querybeat.model.result import Column, Result, Undecodable, Value

_THRIFT_COLUMNS = {
    Carrier.BOOL: ttypes.TBoolColumn,
    Carrier.BYTE: ttypes.TByteColumn,
    Carrier.I16: ttypes.TI16Column,
    Carrier.I32: ttypes.TI32Column,
    Carrier.I64: ttypes.TI64Column,
    Carrier.DOUBLE: ttypes.TDoubleColumn,
    Carrier.STRING: ttypes.TStringColumn,
    Carrier.BINARY: ttypes.TBinaryColumn,
}
_INTEGER_BITS = {Carrier.BYTE: 8, Carrier.I16: 16, Carrier.I32: 32, Carrier.I64: 64}
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")
# For a client that fetches from a statement that returned no table. Spark answers the same.
_NO_TABLE = (Column("Result"),)


def cut_notice(result: Result) -> str:
    return (
        f"The result was cut after {len(result.rows):,} rows. The limit is "
        f"{limits.RESULT_ROWS:,} rows or {limits.RESULT_BYTES // 2**20} MB. "
        "Add a filter or a LIMIT, or write the rows to a table or a directory."
    )


class Cursor:
    def __init__(self, result: Result) -> None:
        self._result = result
        self._columns = result.columns or _NO_TABLE
        self._types = [
            _type_for(column, [row[place] for row in result.rows])
            for place, column in enumerate(self._columns)
        ]
        self.position = 0

    @property
    def has_more(self) -> bool:
        return self.position < len(self._result.rows) or self._result.truncated

    def schema(self) -> Any:
        described = [
            ttypes.TColumnDesc(column.name, self._types[place].thrift(), position=place + 1)
            for place, column in enumerate(self._columns)
        ]
        return ttypes.TTableSchema(described)

    def next_page(self, size: int) -> Any:
        """An empty page ends the rows. A result that was cut ends with an error instead."""
        start = self.position
        rows = self._result.rows[start : start + size]
        if not rows and self._result.truncated:
            raise PastLimit(cut_notice(self._result))
        self.position += len(rows)
        columns = [
            _column(each.kind.carrier, [row[place] for row in rows])
            for place, each in enumerate(self._types)
        ]
        return ttypes.TRowSet(startRowOffset=start, rows=[], columns=columns)


def _type_for(column: Column, values: Sequence[Value]) -> ColumnType:
    """A column goes as text if its type cannot carry a value, as SQLite's loose types allow."""
    declared = ColumnType.named(column.type)
    carrier = declared.kind.carrier
    if all(_fits(value, carrier) for value in values if value is not None):
        return declared
    return ColumnType.named("string")


def _fits(value: Value, carrier: Carrier) -> bool:
    if bits := _INTEGER_BITS.get(carrier):
        bound: int = 2 ** (bits - 1)
        return isinstance(value, int) and -bound <= value < bound
    if carrier is Carrier.DOUBLE:
        return not isinstance(value, str) or value in _NOT_FINITE
    return carrier is not Carrier.BOOL or value in (True, False)


def _column(carrier: Carrier, values: Sequence[Value]) -> Any:
    nulls = bytearray((len(values) + 7) // 8)  # One bit a row, lowest first.
    for place, value in enumerate(values):
        if value is None:
            nulls[place // 8] |= 1 << place % 8
    column = _THRIFT_COLUMNS[carrier](_carried(carrier, values), bytes(nulls))
    return ttypes.TColumn(**{carrier.value: column})


def _carried(carrier: Carrier, values: Sequence[Value]) -> Sequence[object]:
    """A NULL takes up a place too, with any value of the right type."""
    match carrier:
        case Carrier.STRING:
            return [_text(value) for value in values]
        case Carrier.BINARY:
            return [_bytes(value) for value in values]
        case Carrier.DOUBLE:
            return [0.0 if value is None else float(value) for value in values]
        case _:
            return [value or 0 for value in values]


def _bytes(value: Value) -> bytes:
    return value.content if isinstance(value, Undecodable) else _text(value).encode()


def _text(value: Value) -> str:
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value)
