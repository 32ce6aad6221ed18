"""A schedule as a file declares it, and how the files' problems are told."""

from collections.abc import Sequence
from dataclasses import dataclass

from querybeat.errors import Invalid
from querybeat.model.definition import Draft

_PROBLEMS_SHOWN = 20


@dataclass(frozen=True, slots=True)
class Declared:
    draft: Draft
    name: str
    place: str  # The file and the line.


def refuse(problems: Sequence[str]) -> None:
    if problems:
        more = len(problems) - _PROBLEMS_SHOWN
        lines = [*problems[:_PROBLEMS_SHOWN], *([f"And {more} more."] if more > 0 else [])]
        raise Invalid("\n".join([*lines, "Nothing was changed."]))
