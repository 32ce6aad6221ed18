"""The lines of a text file, cut as Hadoop cuts them, without its header and footer."""

import bz2
import codecs
import gzip
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.catalog import Layout
from querybeat.warehouse.files.damage import Damage
from querybeat.warehouse.hiveql.refusals import unsupported

LINE_BYTES = 16 * 1024 * 1024

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open}
_OTHER_CODECS = (".snappy", ".lzo", ".lz4", ".zst", ".deflate", ".xz", ".zip")
_OTHER_FORMATS = (".orc", ".parquet", ".avro", ".xlsx")
_LINES_PER_BATCH = 20_000

# No decoder gives a lone surrogate, so this marks a bad byte and nothing else. U+FFFD would not.
_BAD_BYTE = "\udcff"
_MARK_BAD_BYTES = "querybeat-mark"
codecs.register_error(_MARK_BAD_BYTES, lambda error: (_BAD_BYTE, getattr(error, "end", 0)))


class TextFile(NamedTuple):
    path: Path  # Its copy, if it is remote.
    number: int
    layout: Layout
    damage: Damage

    @property
    def location(self) -> str:
        return self.damage.files[self.number]

    def note(self, what: str, line: int) -> None:
        self.damage.note(what, self.number, line)

    def fault(self, line: int, what: str) -> StatementFailed:
        return StatementFailed(f"Cannot read {self.location}, line {line}: {what}")

    def batches(self) -> Iterator[tuple[int, list[str]]]:
        """Each with the number of its first line. Every line ends in a line feed."""
        with self._opened() as file:
            first = self.layout.header_lines + 1
            lines = _without_footer(islice(file, first - 1, None), self.layout)
            while batch := list(islice(lines, _LINES_PER_BATCH)):
                yield first, self._mended(batch, first)
                first += len(batch)

    def numbered_lines(self) -> Iterator[tuple[int, str]]:
        for first, batch in self.batches():
            yield from enumerate(batch, first)

    def header(self) -> list[str]:
        with self._opened() as file:
            return list(islice(file, self.layout.header_lines))

    @contextmanager
    def _opened(self) -> Iterator[TextIO]:
        layout, suffix = self.layout, Path(self.location).suffix.lower()
        if suffix in _OTHER_CODECS:
            raise unsupported(f"{suffix} files, such as {self.location}")
        if suffix in _OTHER_FORMATS:
            raise StatementFailed(
                f"{self.location} is not text, and its table is STORED AS {layout.format}. "
                "Move the file, or create the table in the file's format."
            )
        opener = _OPENERS.get(suffix, open)
        encoding = "utf-8-sig" if layout.encoding == "utf-8" else layout.encoding
        try:
            with opener(self.path, "rt", encoding=encoding, errors=_MARK_BAD_BYTES) as file:
                yield file
        except (OSError, EOFError, zlib.error, UnicodeError) as error:
            raise StatementFailed(
                f"Cannot read {self.location}: {error}. Mend or remove it."
            ) from None

    def _mended(self, batch: list[str], first: int) -> list[str]:
        batch[-1] = batch[-1].removesuffix("\n") + "\n"
        whole = "".join(batch)
        if len(whole) > LINE_BYTES and len(longest := max(batch, key=len)) > LINE_BYTES:
            raise self.fault(first + batch.index(longest), "a line may be 16 MiB long at most.")
        if _BAD_BYTE not in whole:
            return batch
        what = (
            f"line(s) have bytes that are not {self.layout.encoding.upper()}, which were read as "
            "U+FFFD\nName the files' encoding in the property 'serialization.encoding', "
            "such as 'windows-1252' or 'UTF-16'."
        )
        for number, line in enumerate(batch, first):
            if _BAD_BYTE in line:
                self.note(what, number)
        return [line.replace(_BAD_BYTE, "\ufffd") for line in batch]


def _without_footer(lines: Iterator[str], layout: Layout) -> Iterator[str]:
    if not layout.footer_lines:
        return lines
    held = deque(islice(lines, layout.footer_lines))

    def delayed() -> Iterator[str]:
        for line in lines:
            held.append(line)
            yield held.popleft()

    return delayed()
