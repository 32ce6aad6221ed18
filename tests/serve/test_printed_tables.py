"""The command line's tables, with Rich's own layout as the judge."""

import io
import random
import re
import sys

import pytest
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from querybeat.doors.cli.output import plain, print_table

PIECES = [
    *("a", "word", "a-rather-long-word", " ", " ", "  ", "\n", "\r\n", "\x1b[31m", "\x00", "\x9b"),
    *("[bold]", "[/]", ":smile:", "日本語", "e\u0301", "😀", "\\"),
]


def as_rich_prints(header, rows, width):
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(Text(plain(name)), overflow="fold")
    for row in rows:
        table.add_row(*(Text(plain(cell)) for cell in row))
    console = Console(file=io.StringIO(), width=width)
    console.print(table)
    return console.file.getvalue()


@pytest.fixture
def printed(capsys, monkeypatch):
    """`printed(header, rows, width)`, on a terminal of that width or into a pipe."""

    def show(header, rows, width=None):
        monkeypatch.setenv("COLUMNS", str(width or 20))
        monkeypatch.setenv("TERM", "xterm")
        monkeypatch.setattr(sys.stdout, "isatty", lambda: bool(width))
        print_table(header, rows)
        return re.sub(r"\x1b\[[01]m", "", capsys.readouterr().out)

    return show


@pytest.mark.parametrize("width", [None, 40, 61])
def test_a_table_looks_as_richs_does(printed, width):
    chance = random.Random(width or 0)

    def text():
        return "".join(chance.choices(PIECES, k=chance.choice([0, 1, 3, 9])))

    for _ in range(12):
        header = [f"c{text()}" for _ in range(chance.randint(1, 4))]
        rows = [[text() for _ in header] for _ in range(chance.randint(0, 4))]
        assert printed(header, rows, width) == as_rich_prints(header, rows, width or 10_000)


def test_a_tab_keeps_its_row_on_one_line(printed):
    assert printed(["a", "b"], [["x\ty", 1]]).splitlines()[2:] == ["x       y   1"]


def test_no_column_vanishes_on_a_narrow_terminal(printed):
    letters = list("abcdefghijkl")
    assert printed(letters, [letters], 20).splitlines()[2].split() == letters


def test_rich_handles_no_cell_that_fits(printed, monkeypatch):
    made, make = [], Text.__init__
    monkeypatch.setattr(Text, "__init__", lambda *a, **k: made.append(1) or make(*a, **k))
    assert len(printed(["n", "text"], [[n, "日本\n語"] for n in range(500)]).splitlines()) == 1002
    assert len(made) < 20
