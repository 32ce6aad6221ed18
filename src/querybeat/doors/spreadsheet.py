"""A result as CSV in which users' text stays text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence

from querybeat.model.result import Value

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"[-+]?(?:[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?|Infinity)")


def to_csv(columns: Sequence[str] | None, rows: Iterable[Sequence[Value]]) -> str:
    """NULL is an empty field. Without `columns` there is no header."""
    text = io.StringIO()
    writer = csv.writer(text)
    if columns is not None:
        writer.writerow(map(_field, columns))
    writer.writerows(map(_field, row) for row in rows)
    return text.getvalue()


def _field(value: Value) -> Value:
    if isinstance(value, bool):
        return json.dumps(value)
    # A spreadsheet would run it as a formula. Decimals are text here, and must stay numbers.
    if (
        isinstance(value, str)
        and value.startswith(_FORMULA_STARTS)
        and not _NUMBER.fullmatch(value)
    ):
        return f"'{value}"
    return value
