"""A result as a CSV file or a workbook, in which users' text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from querybeat import limits
from querybeat.model.result import Column, FileFormat, Result, Value

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|Infinity)")
_DECIMAL = re.compile(r"-?[0-9]+(?:\.[0-9]{1,30})?")  # Excel shows no more than 30 places.
_NOT_IN_A_NAME = re.compile(r"[^A-Za-z0-9_-]+")
MEDIA_TYPES = {
    FileFormat.CSV: "text/csv",
    FileFormat.XLSX: "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

_EXCEL_DIGITS = 15
_EXCEL_COLUMNS = 16_384
_EXCEL_CELL_UNITS = 32_767  # Of UTF-16.
_EXCEL_SMALLEST, _EXCEL_LARGEST = 1e-307, 1e308
_CUT = " [cut]"
_ROWS_MEASURED = 100
_WIDEST_COLUMN = 50


@dataclass(frozen=True, slots=True)
class File:
    name: str  # It says so if rows or parts of cells are missing.
    media_type: str
    content: bytes
    cut_cells: int = 0  # Longer than Excel allows.


def to_file(result: Result, form: FileFormat, title: str) -> File:
    """Raises Invalid for a result that is too large for a workbook."""
    cut_cells = 0
    if form is FileFormat.XLSX:
        content, cut_cells = _to_xlsx(result)
    else:
        text = to_csv([column.name for column in result.columns], result.rows)
        # Without the byte order mark, Excel reads UTF-8 as the local code page.
        content = text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")
    name = _NOT_IN_A_NAME.sub("_", title)
    if result.truncated:
        name += f"-cut-to-{len(result.rows)}-rows"
    if cut_cells:
        name += "-long-cells-cut"
    return File(f"{name}.{form}", MEDIA_TYPES[form], content, cut_cells)


def text_of(value: Value) -> str:
    """NULL is empty."""
    if value is None:
        return ""
    return json.dumps(value) if isinstance(value, bool) else str(value)


def to_csv(columns: Sequence[str] | None, rows: Iterable[Sequence[Value]]) -> str:
    """NULL is an empty field. Without `columns` there is no header."""
    text = io.StringIO()
    writer = csv.writer(text)
    if columns is not None:
        writer.writerow(map(_field, columns))
    writer.writerows(map(_field, row) for row in rows)
    return text.getvalue()


def _field(value: Value) -> str:
    text = text_of(value)
    # A spreadsheet would run it as a formula. Decimals are text here, and must stay numbers.
    if text.startswith(_FORMULA_STARTS) and not _NUMBER.fullmatch(text):
        return f"'{text}"
    return text


def _to_xlsx(result: Result) -> tuple[bytes, int]:
    """The workbook, and how many of its cells were cut."""
    import xlsxwriter  # Many nodes never need it.

    limits.check(len(result.columns), _EXCEL_COLUMNS, "columns for a workbook")
    cells = len(result.columns) * len(result.rows)
    limits.check(cells, limits.WORKBOOK_CELLS, "cells for a workbook")

    output, cut_cells = io.BytesIO(), 0
    with xlsxwriter.Workbook(output, {"in_memory": True}) as book:
        sheet = book.add_worksheet("Cut result" if result.truncated else "Result")
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        for place, column in enumerate(result.columns):
            values = [row[place] for row in result.rows]
            number_format = _number_format(column, values)
            style = book.add_format({"num_format": number_format or "@"})
            sheet.set_column(place, place, _width(column, values))
            sheet.write_string(0, place, _fit_cell(column.name), bold)
            for line, value in enumerate(values, 1):
                if value is None:
                    continue
                if number_format:
                    sheet.write_number(line, place, float(value), style)
                else:
                    text = text_of(value)
                    fitted = _fit_cell(text)
                    cut_cells += fitted != text
                    sheet.write_string(line, place, fitted, style)
    return output.getvalue(), cut_cells


def _number_format(column: Column, values: Sequence[Value]) -> str | None:
    """None makes the whole column text, since a sum would skip the text among numbers."""
    present = [value for value in values if value is not None]
    if all(isinstance(value, float) and _is_in_range(value) for value in present):
        return "General"
    places = 0
    for value in present:
        is_decimal = column.type.startswith("decimal") and _DECIMAL.fullmatch(str(value))
        if not (is_decimal or type(value) is int):
            return None
        whole, _, fraction = str(value).partition(".")
        if len((whole + fraction.rstrip("0")).lstrip("-0")) > _EXCEL_DIGITS:
            return None
        places = max(places, len(fraction))
    return f"0.{'0' * places}" if places else "0"


def _is_in_range(number: float) -> bool:
    return number == 0 or _EXCEL_SMALLEST < abs(number) < _EXCEL_LARGEST


def _fit_cell(text: str) -> str:
    units = text.encode("utf-16-le", errors="surrogatepass")
    if len(units) <= 2 * _EXCEL_CELL_UNITS:
        return text
    return units[: 2 * (_EXCEL_CELL_UNITS - len(_CUT))].decode("utf-16-le", errors="ignore") + _CUT


def _width(column: Column, values: Sequence[Value]) -> int:
    texts = [column.name, *map(text_of, values[:_ROWS_MEASURED])]
    return min(max(map(len, texts)), _WIDEST_COLUMN) + 2
