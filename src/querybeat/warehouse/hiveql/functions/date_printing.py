"""Prints a timestamp field by field, for any language of patterns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from querybeat.warehouse.hiveql.steps import stepwise
from querybeat.warehouse.hiveql.types import STRING
from querybeat.warehouse.hiveql.values import Value, fill, text

_NO_TEXT = "left(strftime(moment, '%Y'), 0)"  # NULL for NULL, like any field.


@dataclass(frozen=True, slots=True)
class Field:
    """Where it has both parts, the quicker `specifier` is right for the years 1 to 9999."""

    specifier: str = ""  # For DuckDB's `strftime`.
    sql: str = ""  # Text, worked out from `moment`.


def verbatim(words: str) -> Field:
    return Field(words.replace("%", "%%"))


def padded(number: str, width: int) -> str:
    return f"printf('%0{width}d', {number})"


def printed(moment: Value, fields: Sequence[Field]) -> Value:
    specifiers = "".join(field.specifier for field in fields)
    if specifiers and not any(field.sql for field in fields):
        return fill("strftime($1, $2)", STRING, moment, text(specifiers))
    exact = _joined(fields)
    quick = _joined([Field(field.specifier) if field.specifier else field for field in fields])
    if quick != exact:
        exact = f"if(moment BETWEEN '0001-01-01' AND '9999-12-31 23:59:59', {quick}, {exact})"
    return stepwise([{"moment": moment.sql}], exact, STRING)


def _joined(fields: Sequence[Field]) -> str:
    pieces = []
    for is_computed, run in groupby(fields, lambda field: bool(field.sql)):
        if is_computed:
            pieces += [field.sql for field in run]
        elif specifiers := "".join(field.specifier for field in run):
            pieces.append(f"strftime(moment, {text(specifiers).sql})")
    return " || ".join(pieces) or _NO_TEXT
