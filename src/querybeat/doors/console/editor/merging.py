"""Brings a form up to a version that was saved while it was open. Nothing typed is lost."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from querybeat.doors.console.editor import rows
from querybeat.doors.console.editor.rows import Row
from querybeat.doors.console.editor.values import Texts


@dataclass(frozen=True, slots=True)
class Other:
    """The text that a field does not hold, of two."""

    text: str
    is_theirs: bool


@dataclass(slots=True)
class Merge:
    texts: dict[str, str] = field(default_factory=dict)
    others: dict[str, Other] = field(default_factory=dict)  # By field.
    changed_lists: list[str] = field(default_factory=list)
    homeless: list[str] = field(default_factory=list)  # Typed into a step that is gone.


def merge(opened: Texts, mine: Texts, theirs: Texts, lists: Sequence[str]) -> Merge:
    """A field takes their text unless I changed it too. `lists` are those of their form."""
    result = Merge()
    for name, their_text in _outside_lists(theirs).items():
        old = opened.get(name, their_text)
        my_text = mine.get(name, old)
        result.texts[name] = their_text if my_text == old else my_text
        if their_text not in (old, my_text):
            is_clash = my_text != old
            result.others[name] = Other(their_text if is_clash else my_text, is_theirs=is_clash)
    for name in lists:
        old_rows, my_rows, their_rows = (
            list(rows.filled_in(texts, name).values()) for texts in (opened, mine, theirs)
        )
        merged = _merged_rows(old_rows, my_rows, their_rows)
        result.texts |= rows.texts_of(name, merged)
        if merged != my_rows:
            result.changed_lists.append(name)
    gone = [name for name in _outside_lists(opened) if name not in theirs]
    result.homeless = [mine[name] for name in gone if mine[name] != opened[name]]
    return result


def _outside_lists(texts: Texts) -> dict[str, str]:
    return {name: text for name, text in texts.items() if rows.list_of(name) is None}


def _merged_rows(opened: list[Row], mine: list[Row], theirs: list[Row]) -> list[Row]:
    """A row that both of us changed is there twice, for the user to remove one."""
    if mine == opened:
        return theirs
    merged = [row for row in mine if row in theirs or row not in opened]
    for place, row in enumerate(theirs):
        if row not in opened and row not in mine:
            merged.insert(place, row)
    return merged
