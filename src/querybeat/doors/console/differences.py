"""How two definitions differ, as lines of their SQL."""

import difflib
from dataclasses import dataclass

from querybeat.model.definition import Definition
from querybeat.sql.grammar import render_create

_MOST_LINES = 2000  # Comparing takes quadratic time.


@dataclass(frozen=True, slots=True)
class Line:
    mark: str  # "+", "-", " ", or "@" where unchanged lines are left out.
    text: str


def difference(old: Definition, new: Definition) -> list[Line]:
    before, after = (
        render_create("it", each, owner=None, enabled=None).splitlines() for each in (old, new)
    )
    compared = list(difflib.unified_diff(before[1:_MOST_LINES], after[1:_MOST_LINES], n=2))[3:]
    lines = [Line(line[0], "" if line[0] == "@" else line[1:]) for line in compared]
    if before[_MOST_LINES:] != after[_MOST_LINES:]:
        lines.append(Line(" ", f"They differ past line {_MOST_LINES:,}, which is not shown here."))
    return lines
