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
        render_create("it", each, owner=None, enabled=None).splitlines()[1:_MOST_LINES]
        for each in (old, new)
    )
    lines = list(difflib.unified_diff(before, after, n=2))[3:]
    return [Line(line[0], "" if line[0] == "@" else line[1:]) for line in lines]
