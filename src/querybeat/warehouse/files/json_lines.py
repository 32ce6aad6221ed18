"""Reads files with a JSON object on each line, as Hive's JSON SerDes do.

DuckDB's own reader minds the case of keys and takes a decimal through a double. So it gets a clean
copy, which has the table's shape and every scalar as text.
"""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from pathlib import Path

from querybeat.warehouse.catalog import Field
from querybeat.warehouse.duck import literal
from querybeat.warehouse.files.conversion import as_text
from querybeat.warehouse.files.lines import LINE_BYTES, TextFile
from querybeat.warehouse.hiveql.types import Kind, Type

_BY_POSITION = re.compile(r"_col([0-9]{1,6})")
_ONE_A_LINE = "Each line must be one whole JSON object, as `jq -c '.[]'` writes those of an array."
_LONGEST_INTEGER = 20
_SHAPES: dict[type, str] = {dict: "an object", list: "an array"}


class _Number(str):
    """As it was written, so that no digit is lost."""


class _Misfit(Exception):
    """Hive stops at this too."""


_decode = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=_Number).decode
_encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


def clean_copy(file: TextFile, columns: Sequence[Field]) -> Iterator[str]:
    names = tuple(column.name for column in columns)
    row_type = Type(Kind.STRUCT, parts=tuple(column.hive_type for column in columns), names=names)
    keys = [f"c{position}" for position in range(len(columns))]
    shaper = _Shaper(file)
    for number, line in file.numbered_lines():
        if line.isspace() and not file.layout.blank_is_row:
            continue
        try:
            text = line.rstrip().removesuffix(",")  # As after the items of an array.
            document = {} if line.isspace() or text == "null" else _decode(text)
            if not isinstance(document, dict):
                raise _Misfit(f"it is not an object. {_ONE_A_LINE}")
            values = shaper.members(document, row_type)
        except json.JSONDecodeError as error:
            column = min(error.pos + 1, len(line))
            raise file.fault(number, f"it is not JSON at column {column}. {_ONE_A_LINE}") from None
        except RecursionError:
            raise file.fault(number, "it is nested too deeply.") from None
        except _Misfit as misfit:
            raise file.fault(number, str(misfit)) from None
        if document and not any(key.lower() in names or key[:4] == "_col" for key in document):
            file.note("line(s) have no key that names a column, so they are all NULL", number)
        row = dict(zip(keys, values, strict=True))
        yield _encode({"$file": file.number, "$line": number, **row}) + "\n"


def read_copy(path: Path, columns: Sequence[Field]) -> str:
    """A table with `$file`, `$line`, and the values as `c0`, `c1` and so on."""
    types = ", ".join(f"c{n}: {literal(as_text(c.hive_type))}" for n, c in enumerate(columns))
    return (
        f"read_json({literal(str(path))}, format = 'newline_delimited', "
        f"columns = {{\"$file\": 'INTEGER', \"$line\": 'BIGINT', {types}}}, "
        f"hive_partitioning = false, maximum_object_size = {2 * LINE_BYTES})"
    )


class _Shaper:
    """Gives a JSON value the shape of a type."""

    def __init__(self, file: TextFile) -> None:
        self._layout = file.layout

    def members(self, document: Mapping[str, object], kind: Type) -> list[object]:
        values: list[object] = [None] * len(kind.names)
        for key, value in document.items():
            place = _place(key, kind.names)
            if place is not None:
                values[place] = self._value(value, kind.parts[place], key)
            elif not self._layout.ignores_extra:
                raise _Misfit(
                    f"the table has no field '{key}', and 'text.ignore.extra.fields' is false."
                )
        return values

    def _value(self, value: object, kind: Type, key: str) -> object:
        match value:
            case None:
                return None
            case str() | bool() if not kind.parts:
                return _scalar(value, kind)
            case dict() if kind.kind is Kind.STRUCT:
                return dict(zip(kind.names, self.members(value, kind), strict=True))
            case dict() if kind.kind is Kind.MAP:
                return [
                    {"key": name, "value": self._value(item, kind.parts[1], key)}
                    for name, item in value.items()
                ]
            case list() if kind.kind is Kind.ARRAY:
                return [self._value(item, kind.parts[0], key) for item in value]
            case dict() | list() if kind.kind is Kind.STRING and self._layout.stringifies:
                return _as_json(value)
        found = _SHAPES.get(type(value), "a single value")
        raise _Misfit(
            f"'{key}' holds {found} where the table has {kind}. Mend the line or the column's type."
        )


def _place(key: str, names: tuple[str, ...]) -> int | None:
    if (name := key.lower()) in names:
        return names.index(name)
    numbered = _BY_POSITION.fullmatch(key)
    return int(numbered[1]) if numbered and int(numbered[1]) < len(names) else None


def _scalar(value: str | bool, kind: Type) -> str:
    if isinstance(value, bool):
        return str(int(value)) if kind.is_number else str(value).lower()
    if isinstance(value, _Number) and not value.isalpha():
        if kind.kind is Kind.BOOLEAN:
            return "false" if float(value) == 0 else "true"
        is_scientific = "e" in value or "E" in value
        if is_scientific and kind.is_integer and 1 <= abs(float(value)) < 10**_LONGEST_INTEGER:
            return format(Decimal(value), "f")
    return value


def _as_json(value: object) -> str:
    match value:
        case _Number():
            return value
        case dict():
            members = (f"{_encode(key)}:{_as_json(item)}" for key, item in value.items())
            return "{" + ",".join(members) + "}"
        case list():
            return "[" + ",".join(map(_as_json, value)) + "]"
    return _encode(value)
