"""Lays text out in columns. Rich would do all of it, but takes thirty times as long as a CSV."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest

from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, RenderResult
from rich.measure import Measurement
from rich.table import Table
from rich.text import Text

_GAP = "   "
_NARROWEST = 2  # A wide character must fit.


class Grid:
    """Its cells hold no control characters but newlines. With `wraps`, it fits the terminal."""

    def __init__(self, header: Sequence[str], rows: Sequence[Sequence[str]], *, wraps: bool):
        self._console = Console()
        self._header = header
        self._rows = rows
        self._widths = list(map(_widest, zip(header, *rows, strict=True)))
        if wraps and self._width > self._console.width:
            self._widths = _squeezed(self._widths, self._console)

    @property
    def _width(self) -> int:
        return sum(self._widths) + len(_GAP) * (len(self._widths) - 1)

    def print(self) -> None:
        names = [
            self._lines_of(*each)[::-1] for each in zip(self._header, self._widths, strict=True)
        ]
        for line in reversed(list(self._side_by_side(names))):  # They stand on the rule.
            self._console.print(Text(line, "bold"), soft_wrap=True)
        lines = ["─" * self._width]
        for row in self._rows:
            lines += self._side_by_side(list(map(self._lines_of, row, self._widths)))
        print("\n".join(lines))

    def _side_by_side(self, cells: Sequence[Sequence[str]]) -> Iterator[str]:
        for parts in zip_longest(*cells, fillvalue=""):
            yield _GAP.join(map(_padded, parts, self._widths))

    def _lines_of(self, cell: str, width: int) -> list[str]:
        lines = []
        for line in cell.split("\n"):
            if _width_of(line) <= width:
                lines.append(line)
            else:
                wrapped = Text(line).wrap(self._console, width, overflow="fold")
                lines += [part.plain for part in wrapped]
        return lines


def _width_of(line: str) -> int:
    return len(line) if line.isascii() else cell_len(line)


def _widest(cells: Sequence[str]) -> int:
    return max(map(_width_of, "\n".join(cells).split("\n")))


def _padded(line: str, width: int) -> str:
    return line + " " * (width - _width_of(line))


def _squeezed(widths: Sequence[int], console: Console) -> list[int]:
    """As Rich shares out the terminal's width."""
    columns = [_StandIn(width) for width in widths]
    table = Table(box=box.SIMPLE_HEAD, show_header=False, show_edge=False, pad_edge=False)
    table.add_row(*columns)
    console.render_lines(table)
    return [max(column.given, min(column.wanted, _NARROWEST)) for column in columns]


class _StandIn:
    """For a whole column. It asks for a width, and notes what it is given."""

    def __init__(self, wanted: int) -> None:
        self.wanted = wanted
        self.given = 0

    def __rich_measure__(self, console: Console, options: ConsoleOptions) -> Measurement:
        return Measurement(0, self.wanted)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        self.given = options.max_width
        return ()
