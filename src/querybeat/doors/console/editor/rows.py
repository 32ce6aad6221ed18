"""Lists as rows of fields. The cell `name` of row 3 of `macros` is the field `macros-3-name`."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from querybeat.doors.console.editor.values import CODE, COLUMNS, LINE, Format, Texts, like
from querybeat.errors import Invalid
from querybeat.model.definition import Check, Macro
from querybeat.model.inputs import FileInput, TableInput
from querybeat.sql.grammar.options import OPTIONS
from querybeat.sql.grammar.shapes import ListOf, Record

Row = dict[str, str]  # By the cell's name.

_CELL = re.compile(r"(?P<list>.+)-(?P<key>[0-9]{1,6})-(?P<cell>\w+)")


@dataclass(frozen=True, slots=True)
class RowKind:
    cells: Mapping[str, Format]
    blank: Mapping[str, Any]  # What each cell means when it is left empty.
    make: Callable[..., Any]
    split: Callable[[Any], Mapping[str, Any]]

    def row_of(self, entry: Any) -> Row:
        values = self.split(entry)
        return {
            name: "" if values[name] == self.blank[name] else cell.show(values[name])
            for name, cell in self.cells.items()
        }

    def read(
        self, rows: Mapping[str, Row], stored: Iterable[Any], errors: dict[str, str]
    ) -> list[Any]:
        """A row that reads as it was shown stays the stored entry, which its text may blur."""
        unclaimed = [(self.row_of(entry), entry) for entry in stored]
        entries = []
        for row_name, row in rows.items():
            if same := next((pair for pair in unclaimed if pair[0] == row), None):
                unclaimed.remove(same)
                entries.append(same[1])
            else:
                entries.append(self._read_row(row_name, row, errors))
        return entries

    def _read_row(self, row_name: str, row: Row, errors: dict[str, str]) -> Any:
        values = dict(self.blank)
        for name, cell in self.cells.items():
            try:
                if row.get(name, "").strip():
                    values[name] = cell.read(row[name])
            except Invalid as error:
                errors[f"{row_name}-{name}"] = str(error)
        return self.make(**values)


def _of_class(blank: Any, **cells: Format) -> RowKind:
    def split(entry: Any) -> dict[str, Any]:
        return {name: getattr(entry, name) for name in cells}

    return RowKind(cells, split(blank), type(blank), split)


def _of_inputs(option: str, blank: Any, **own: Format) -> RowKind:
    """Every key that SQL takes has a cell."""
    entries = OPTIONS[option]
    assert isinstance(entries, ListOf)
    assert isinstance(entries.item, Record)
    cells = {key: like(shape, key) for key, shape in entries.item.shapes.items()}
    return _of_class(blank, **(cells | own))


_NAMED = RowKind({"name": LINE}, {"name": ""}, lambda name: name, lambda name: {"name": name})
_CHECK = _of_class(Check("", ""), name=LINE, query=CODE)

PARTITION = RowKind(
    {"column": LINE, "value": LINE},
    {"column": "", "value": ""},
    lambda column, value: (column, value),
    lambda pair: {"column": pair[0], "value": pair[1]},
)
# Those of the whole schedule, by their names in SQL.
LISTS = {
    "macros": _of_class(Macro("", ""), name=LINE, expression=CODE),
    "after": _NAMED,
    "wait_for_files": _of_inputs("wait_for_files", FileInput(path="")),
    "wait_for_tables": _of_inputs(
        "wait_for_tables", TableInput(schema="", name=""), columns=COLUMNS
    ),
    "checks": _CHECK,
    "warn_checks": _CHECK,
    "notify": _NAMED,
}


def list_of(field: str) -> str | None:
    """The list that a field is a cell of."""
    cell = _CELL.fullmatch(field)
    return cell["list"] if cell else None


def all_in(texts: Texts, list_name: str) -> dict[str, Row]:
    """In order, each under a name such as `macros-3`. Removing rows leaves gaps in the numbers."""
    cells = [cell for cell in map(_CELL.fullmatch, texts) if cell and cell["list"] == list_name]
    rows: dict[str, Row] = {}
    for cell in sorted(cells, key=lambda cell: int(cell["key"])):
        rows.setdefault(f"{list_name}-{cell['key']}", {})[cell["cell"]] = texts[cell[0]]
    return rows


def filled_in(texts: Texts, list_name: str) -> dict[str, Row]:
    """A row that was added and left empty says nothing."""
    rows = all_in(texts, list_name)
    return {name: row for name, row in rows.items() if any(map(str.strip, row.values()))}


def texts_of(list_name: str, rows: Iterable[Row]) -> dict[str, str]:
    return {
        f"{list_name}-{key}-{cell}": text
        for key, row in enumerate(rows)
        for cell, text in row.items()
    }
