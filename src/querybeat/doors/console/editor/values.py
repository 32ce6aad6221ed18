"""One value as the text of one field, and back. It is SQL's value without the quotes."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from querybeat.errors import Invalid
from querybeat.model.inputs import PartitionColumn
from querybeat.sql.grammar.reader import Reader
from querybeat.sql.grammar.shapes import Shape, Text
from querybeat.sql.quoting import quote_string
from querybeat.timing.zones import zone_or_utc

Texts = Mapping[str, str]  # By the field's name.

TICKED = "on"


@dataclass(frozen=True, slots=True)
class Format:
    """`show` gives just what a browser would send back. `read` never gets a blank text."""

    show: Callable[[Any], str]
    read: Callable[[str], Any]


def like(shape: Shape, option: str) -> Format:
    """A number, a duration, a name or a choice, by the rules of its SQL option."""

    def show(value: Any) -> str:
        if isinstance(shape, Text):
            return _one_line(shape.format(value))
        return shape.write(value).strip("'")

    def read(text: str) -> Any:
        try:
            return shape.read(Reader(quote_string(text.strip()), 0), option)
        except Invalid as error:
            raise without_place(error) from None

    return Format(show, read)


def without_place(error: Invalid) -> Invalid:
    """A line and a column mean nothing in a field of a few words."""
    return Invalid(re.sub(r"^Line \d+, column \d+: | at line \d+, column \d+", "", str(error)))


def instant_text(instant: datetime | None, zone_name: str) -> str:
    """With its offset, so that the text still means this instant in another zone."""
    if instant is None:
        return ""
    local = instant.astimezone(zone_or_utc(zone_name))
    clock = f"{local:%Y-%m-%d %H:%M:%S}".removesuffix(":00")
    offset = local.isoformat(timespec="seconds")[len("2000-01-01T00:00:00") :]
    return f"{clock} {'UTC' if offset == '+00:00' else offset}"


def _one_line(text: str) -> str:
    return re.sub(r"[\r\n]+", " ", text)


def _with_commas(items: Iterable[str]) -> str:
    return ", ".join(map(_item, items))


def _item(text: str) -> str:
    if text and text == text.strip() and not re.search('[,"]', text):
        return _one_line(text)
    return '"' + _one_line(text).replace('"', '""') + '"'


def _items(text: str) -> tuple[str, ...]:
    """As in CSV, an item with a comma stands in double quotes."""
    try:
        rows = csv.reader(io.StringIO(text.strip(", ")), skipinitialspace=True)
        return tuple(item.strip() for row in rows for item in row)
    except csv.Error as error:
        raise Invalid(f"Cannot read this list: {error}.") from None


def _column_lines(columns: Iterable[PartitionColumn]) -> str:
    return "\n".join(f"{_one_line(each.name)} = {_with_commas(each.values)}" for each in columns)


def _columns(text: str) -> tuple[PartitionColumn, ...]:
    columns = []
    for line in filter(str.strip, text.split("\n")):
        name, equals, values = line.partition("=")
        if not equals:
            raise Invalid(f"Cannot read '{line[:80]}'. Write each line like: dt = %Y-%m-%d")
        columns.append(PartitionColumn(name.strip(), _items(values)))
    return tuple(columns)


LINE = Format(_one_line, str.strip)
CODE = Format(lambda text: re.sub(r"\r\n?", "\n", text), lambda text: text)
NAMES = Format(_with_commas, _items)
COLUMNS = Format(_column_lines, _columns)
