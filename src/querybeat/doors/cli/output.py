"""Printing for people and for programs. Users' text is never markup or a terminal command."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Annotated, Any

import typer

from querybeat.client.replies import Reply
from querybeat.timing.zones import format_utc

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """With control characters spelled out."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text.replace("\r\n", "\n"))


def say(text: str) -> None:
    print(plain(text))


def note(text: str) -> None:
    """On standard error, which keeps standard output for what a script would read."""
    print(plain(text), file=sys.stderr)


def print_data(text: str) -> None:
    """Exactly as it is, unless a terminal would act on it."""
    print(plain(text) if sys.stdout.isatty() else text, end="")


def json_text(value: object, indent: int | None = None) -> str:
    """JSON itself escapes only the controls below a space, and a terminal knows more."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    return _CONTROL.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def print_json(value: Any) -> None:
    print(json_text(value, indent=2))


def print_replies(replies: Iterable[Reply]) -> None:
    print_json([reply.raw for reply in replies])


def print_table(columns: Sequence[str], rows: Iterable[Sequence[object]], null: str = "-") -> None:
    """Wrapped to a terminal's width. In a pipe each row stays on its line."""
    from querybeat.doors.cli.grid import Grid  # Rich is slow to import.

    cells = [[_shown(cell_text(cell, null)) for cell in row] for row in rows]
    Grid(list(map(_shown, columns)), cells, wraps=sys.stdout.isatty()).print()


def _shown(text: str) -> str:
    return text if text.isprintable() else plain(text).expandtabs()


def print_facts(facts: Iterable[tuple[str, object]]) -> None:
    """A label and its value on each line. A fact that is None is left out."""
    known = [(label, value) for label, value in facts if value is not None]
    width = max(len(label) for label, _ in known)
    for label, value in known:
        say(f"{label:<{width}}  {_text(value)}".replace("\n", "\n" + " " * (width + 2)))


def cell_text(cell: object, null: str) -> str:
    if cell is None:
        return null
    return json.dumps(cell) if isinstance(cell, bool) else _text(cell)


def _text(value: object) -> str:
    return format_utc(value) if isinstance(value, datetime) else str(value)
