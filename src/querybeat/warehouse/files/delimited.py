"""Reads delimited text: Hive's own, and OpenCSVSerde's with quotes.

DuckDB's own reader skips empty lines, stops at a byte that is not UTF-8 and misreads mixed line
ends. So it gets a clean copy, in which each line starts with the numbers of its file and its line.
"""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Layout
from querybeat.warehouse.duck import literal, quoted, unique_name
from querybeat.warehouse.files.conversion import as_text
from querybeat.warehouse.files.lines import LINE_BYTES, TextFile
from querybeat.warehouse.hiveql.types import Kind, Type

_BREAKS = {"n": "\n", "r": "\r"}
_NO_ESCAPE = "If a backslash is data in these files, set 'escapeChar' = '\"'."
_SPANNING = (
    "row(s) go on over several lines within quotes, where Hive would see several rows\n"
    "If they should not, look there for a quote that is not closed."
)
_SHUFFLED = (
    "file(s) have a header that puts the table's columns in other places\n"
    "As in Hive, fields are read by position."
)
_DROPPED = "line(s) lost an escape character that escapes nothing, as in Hive\n" + _NO_ESCAPE

csv.field_size_limit(max(csv.field_size_limit(), LINE_BYTES))

Row = tuple[int, Sequence[str | None]]  # With the number of its first line.


def clean_copy(file: TextFile, kinds: Sequence[Type]) -> Iterator[str]:
    width = len(kinds)
    if file.layout.header_lines:
        _check_header(file)
    if _is_plain(file.layout):
        delimiter = file.layout.delimiters[0]
        start = f"{file.number}{delimiter}"
        for first, batch in file.batches():
            yield "".join([f"{start}{n}{delimiter}{line}" for n, line in enumerate(batch, first)])
        return
    rows = _quoted_rows(file) if file.layout.quote else _escaped_rows(file, kinds)
    for number, row in rows:
        fields = ["" if f is None else '"' + f.replace('"', '""') + '"' for f in row[: width + 1]]
        fields += [""] * (width + 1 - len(fields))
        yield f"{file.number},{number},{len(row)},{','.join(fields)}\n"


def read_copy(path: Path, layout: Layout, width: int) -> str:
    """A table with `$file`, `$line`, `$short`, `$long`, and the fields as `c0`, `c1` and so on."""
    columns = ["\"$file\": 'INTEGER'", "\"$line\": 'BIGINT'"]
    if _is_plain(layout):
        # Only a field that is missing is NULL for DuckDB, which tells how many a line has.
        form = (
            f"delim = {literal(layout.delimiters[0])}, quote = '', escape = '', "
            f"nullstr = '{_unused_text(layout)}', null_padding = true, strict_mode = false"
        )
        fields = [f"nullif(f{n}, {literal(layout.null)}) AS c{n}" for n in range(width)]
        is_short = f"f{width - 1} IS NULL"
    else:
        form = "delim = ',', quote = '\"', escape = '\"', allow_quoted_nulls = false"
        columns.append("width: 'INTEGER'")
        fields = [f"f{n} AS c{n}" for n in range(width)]
        is_short = f"width < {width}"
    columns += [f"f{n}: 'VARCHAR'" for n in range(width + 1)]
    return (
        f'(SELECT "$file", "$line", {is_short} AS "$short", f{width} <> \'\' AS "$long", '
        f"{', '.join(fields)} FROM read_csv({literal(str(path))}, "
        f"columns = {{{', '.join(columns)}}}, {form}, new_line = '\\n', "
        f"header = false, auto_detect = false, hive_partitioning = false, "
        f"max_line_size = {LINE_BYTES}, buffer_size = {2 * LINE_BYTES}))"
    )


def shape_conditions(layout: Layout, width: int) -> dict[str, str]:
    delimiter = f"The table's delimiter is {layout.delimiters[0]!r}"
    quotes = "." if layout.quote else ", and quotes are data unless it uses OpenCSVSerde."
    short = f"line(s) have fewer than {width} fields, so the rest are NULL\n{delimiter}."
    long = f"line(s) have more than {width} field(s), so the rest are left out\n{delimiter}{quotes}"
    return {short: '"$short"', long: '"$long"'}


def split(text: str, kind: Type, layout: Layout, depth: int = 1) -> str:
    """SQL for a field that is cut into its parts, which are still text."""
    if not kind.parts:
        return text
    if layout.escape and not layout.quote:  # It was cut while its escapes were still there.
        return f"CAST(CAST({text} AS JSON) AS {as_text(kind)})"
    item = f"part{depth}"
    items = f"string_split({text}, {delimiter_at(layout, depth)})"

    def inner(part: str, part_kind: Type, levels: int = 1) -> str:
        return split(f"nullif({part}, {literal(layout.null)})", part_kind, layout, depth + levels)

    if kind.kind is Kind.STRUCT:
        members = (
            f"{quoted(name)} := {inner(f'{items}[{number}]', part)}"
            for number, (name, part) in enumerate(zip(kind.names, kind.parts, strict=True), 1)
        )
        return f"CASE WHEN {text} IS NOT NULL THEN struct_pack({', '.join(members)}) END"
    items = f"CASE WHEN {text} = '' THEN [] ELSE {items} END"
    if kind.kind is Kind.ARRAY:
        return f"list_transform({items}, lambda {item}: {inner(item, kind.parts[0])})"
    separator = delimiter_at(layout, depth + 1)
    halves = f"string_split({item}, {separator})"
    key = inner(f"{halves}[1]", kind.parts[0], 2)
    rest = f"CASE WHEN len({halves}) > 1 THEN array_to_string({halves}[2:], {separator}) END"
    value = inner(rest, kind.parts[1], 2)
    return f"list_transform({items}, lambda {item}: {{'key': {key}, 'value': {value}}})"


def delimiter_at(layout: Layout, depth: int) -> str:
    return literal(_delimiter(layout, depth))


def _delimiter(layout: Layout, depth: int) -> str:
    if depth >= len(layout.delimiters):
        raise StatementFailed("A type is nested too deeply for a text file. Use Parquet.")
    return layout.delimiters[depth]


def _check_header(file: TextFile) -> None:
    columns = [column.name for column in file.damage.table.columns]
    for number, line in enumerate(file.header(), 1):
        names = [name.strip("\"' \n").lower() for name in line.split(file.layout.delimiters[0])]
        if any(name in names and names.index(name) != place for place, name in enumerate(columns)):
            file.note(_SHUFFLED, number)
            return


def _is_plain(layout: Layout) -> bool:
    return layout.quote is None and layout.escape is None and not layout.last_takes_rest


def _unused_text(layout: Layout) -> str:
    return unique_name().replace(layout.delimiters[0], "")


def _escaped_rows(file: TextFile, kinds: Sequence[Type]) -> Iterator[Row]:
    cutter = _Cutter(file.layout)
    limit = len(kinds) if file.layout.last_takes_rest else None
    for number, line in file.numbered_lines():
        texts = cutter.cut(line[:-1], 0, limit)
        yield number, [*map(cutter.field, texts, kinds), *texts[len(kinds) :]]


class _Cutter:
    """Cuts text at the delimiters that are not escaped."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._escaped = re.compile(f"{re.escape(layout.escape)}(.)" if layout.escape else "(?!)")

    def cut(self, text: str, depth: int, limit: int | None = None) -> list[str]:
        """The last of `limit` parts takes the rest."""
        delimiter, escape = _delimiter(self._layout, depth), self._layout.escape
        if escape and escape in text:
            part = rf"((?:{self._escaped.pattern}|.)*?){re.escape(delimiter)}"
            parts = [found[1] for found in re.finditer(part, text + delimiter)]
        else:
            parts = text.split(delimiter)
        if limit and len(parts) > limit:
            parts[limit - 1 :] = [delimiter.join(parts[limit - 1 :])]
        return parts

    def field(self, text: str, kind: Type) -> str | None:
        """With escapes, a nested one comes as JSON."""
        if text == self._layout.null:
            return None
        if kind.parts and self._layout.escape:
            return json.dumps(self._part(text, kind, 1))
        return self._unescaped(text)

    def _part(self, text: str | None, kind: Type, depth: int) -> object:
        # The release escaped the mark for NULL within a nested value.
        if text is None or self._layout.null in (text, self._unescaped(text)):
            return None
        if not kind.parts:
            return self._unescaped(text)
        items = self.cut(text, depth)
        if kind.kind is Kind.STRUCT:
            members = zip(kind.names, kind.parts, chain(items, repeat(None)), strict=False)
            return {name: self._part(item, part, depth + 1) for name, part, item in members}
        if not text:
            return []
        if kind.kind is Kind.ARRAY:
            return [self._part(item, kind.parts[0], depth + 1) for item in items]
        return [self._entry(item, kind, depth + 1) for item in items]

    def _entry(self, text: str, kind: Type, depth: int) -> dict[str, object]:
        key, *rest = self.cut(text, depth, limit=2)
        return {
            "key": self._part(key, kind.parts[0], depth + 1),
            "value": self._part(rest[0] if rest else None, kind.parts[1], depth + 1),
        }

    def _unescaped(self, text: str) -> str:
        return self._escaped.sub(lambda found: _BREAKS.get(found[1], found[1]), text)


def _quoted_rows(file: TextFile) -> Iterator[Row]:
    """A row may go on over several lines, as a spreadsheet saves it, if its quoting is faultless.

    Otherwise one stray quote would swallow the rows after it.
    """
    delimiter, quote = file.layout.delimiters[0], file.layout.quote or '"'
    escape = None if file.layout.escape == quote else file.layout.escape
    lines = file.numbered_lines()
    taken: list[tuple[int, str]] = []  # The lines of the row that is being read.

    def parse(texts: Iterable[str], **options: Any) -> Iterator[list[str]]:
        return csv.reader(texts, delimiter=delimiter, quotechar=quote, escapechar=escape, **options)

    def feed() -> Iterator[str]:
        for number, line in lines:
            if escape and escape in line:
                line = _without_idle_escapes(file, number, line)
            taken.append((number, line))
            yield line
        if taken:
            raise csv.Error

    try:
        for row in parse(feed()):
            number, line = taken[0]
            if len(taken) > 1:
                next(parse([text for _, text in taken], strict=True))
                file.note(_SPANNING, number)
            elif f" {quote}" in line and any(_is_quoted_late(field, quote) for field in row):
                row = next(parse([line], skipinitialspace=True))
            taken.clear()
            yield number, row
    except csv.Error:
        number, line = taken[0]
        advice = _NO_ESCAPE if escape and escape + quote in line else "Mend or remove the line."
        raise file.fault(number, f"a quote is not closed. {advice}") from None


def _is_quoted_late(field: str, quote: str) -> bool:
    """As in `1, "a"`, where Hive drops the blank and takes the quote for one."""
    return field.startswith(" ") and field.lstrip(" ").startswith(quote)


def _without_idle_escapes(file: TextFile, number: int, line: str) -> str:
    """Python's reader would take one at the end of a line for joining the next."""
    layout = file.layout
    special = (layout.escape, layout.quote)
    pair = re.compile(f"{re.escape(layout.escape or '')}(.)", re.DOTALL)
    kept = pair.sub(lambda found: found[0] if found[1] in special else found[1], line)
    if kept != line:
        file.note(_DROPPED, number)
    return kept
