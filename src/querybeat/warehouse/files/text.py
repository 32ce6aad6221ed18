"""Lines of delimited text, cut as Hadoop cuts them.

DuckDB's own reader skips empty lines, stops at a byte that is not UTF-8 and misreads mixed line
ends. So it gets a clean copy, in which each line starts with the number of its partition.
"""

import bz2
import csv
import gzip
import io
import re
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Layout
from querybeat.warehouse.duck import literal
from querybeat.warehouse.hiveql.refusals import unsupported

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_OTHER_CODECS = (".snappy", ".lzo", ".lz4", ".zst", ".deflate", ".orc", ".avro")
_LINES_PER_BATCH = 20_000
_LINE_BYTES = 16 * 1024 * 1024
_BREAKS = {"n": "\n", "r": "\r"}


def clean_copy(path: Path, location: str, layout: Layout, number: int, width: int) -> Iterator[str]:
    """In pieces, so that a cancel need not wait for the whole file."""
    suffix = Path(location).suffix.lower()
    if suffix in _OTHER_CODECS:
        raise unsupported(f"{suffix} files, such as {location}")
    encoding = "utf-8-sig" if layout.encoding == "utf-8" else layout.encoding
    try:
        with _OPENERS.get(suffix, open)(path, "rt", encoding=encoding, errors="replace") as file:
            lines = _without_footer(islice(file, layout.header_lines, None), layout.footer_lines)
            if _is_plain(layout):
                start = f"{number}{layout.delimiters[0]}"
                while batch := list(islice(lines, _LINES_PER_BATCH)):
                    yield start + start.join(batch).removesuffix("\n") + "\n"
            else:
                rows = _rows(lines, layout)
                while cut := list(islice(rows, _LINES_PER_BATCH)):
                    yield _as_csv(cut, number, width)
    except (OSError, EOFError, zlib.error, csv.Error, UnicodeError) as error:
        raise StatementFailed(f"Cannot read {location}: {error}. Mend or remove it.") from None


def read_copy(path: Path, layout: Layout, width: int) -> str:
    """A table with the columns `partition`, `c0`, `c1` and so on."""
    columns = ", ".join(["partition: 'INTEGER'", *(f"c{n}: 'VARCHAR'" for n in range(width))])
    form = "delim = ',', quote = '\"', escape = '\"', allow_quoted_nulls = false"
    if _is_plain(layout):
        form = (
            f"delim = {literal(layout.delimiters[0])}, quote = '', escape = '', "
            f"nullstr = {literal(layout.null)}, null_padding = true, strict_mode = false"
        )
    return (
        f"read_csv({literal(str(path))}, columns = {{{columns}}}, {form}, new_line = '\\n', "
        f"header = false, auto_detect = false, hive_partitioning = false, "
        f"max_line_size = {_LINE_BYTES}, buffer_size = {2 * _LINE_BYTES})"
    )


def write_rows(file: TextIO, rows: Iterable[Sequence[str]], layout: Layout) -> None:
    delimiter = layout.delimiters[0]
    for row in rows:
        line = delimiter.join([_protected(field, layout) for field in row])
        if layout.quote is None and ("\n" in line or "\r" in line):
            raise _unwritable("a line break")
        if _is_plain(layout) and line.count(delimiter) >= len(row):
            raise _unwritable(f"the delimiter {delimiter!r}")
        file.write(line + "\n")


def _unwritable(what: str) -> StatementFailed:
    return StatementFailed(
        f"A value holds {what}, so its row would be read back wrongly. "
        "Add ESCAPED BY '\\\\' to the row format, or use STORED AS PARQUET."
    )


def _protected(field: str, layout: Layout) -> str:
    quote, escape = layout.quote, layout.escape
    if field == layout.null:
        return field
    if escape and escape != quote:
        field = field.replace(escape, escape * 2)
    if quote:
        return quote + field.replace(quote, quote * 2) + quote
    if escape:
        field = field.replace(layout.delimiters[0], escape + layout.delimiters[0])
        field = field.replace("\n", f"{escape}n").replace("\r", f"{escape}r")
    return field


def _is_plain(layout: Layout) -> bool:
    return layout.quote is None and layout.escape is None


def _without_footer(lines: Iterator[str], count: int) -> Iterator[str]:
    if not count:
        return lines
    held = deque(islice(lines, count))

    def delayed() -> Iterator[str]:
        for line in lines:
            held.append(line)
            yield held.popleft()

    return delayed()


def _rows(lines: Iterator[str], layout: Layout) -> Iterator[Sequence[str | None]]:
    delimiter, escape = layout.delimiters[0], layout.escape
    if layout.quote:
        escape = None if escape == layout.quote else escape
        yield from csv.reader(lines, delimiter=delimiter, quotechar=layout.quote, escapechar=escape)
        return
    assert escape is not None
    escaped = re.compile(rf"{re.escape(escape)}(.)")
    field = re.compile(rf"((?:{escaped.pattern}|.)*?){re.escape(delimiter)}")
    for line in lines:
        texts = [found[1] for found in field.finditer(line.removesuffix("\n") + delimiter)]
        yield [
            None if text == layout.null else escaped.sub(lambda c: _BREAKS.get(c[1], c[1]), text)
            for text in texts
        ]


def _as_csv(rows: Iterable[Sequence[str | None]], number: int, width: int) -> str:
    text = io.StringIO()
    for row in rows:
        fields = ["" if f is None else '"' + f.replace('"', '""') + '"' for f in row[:width]]
        text.write(",".join([str(number), *fields, *[""] * (width - len(fields))]) + "\n")
    return text.getvalue()
