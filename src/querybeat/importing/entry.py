"""One job of another scheduler, on its way in."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from querybeat import limits
from querybeat.errors import Denied, Invalid, NotFound
from querybeat.model import built_in_macros, rendering
from querybeat.model.definition import CatchUp, CatchUpSource, Definition, Macro


@dataclass(slots=True, kw_only=True)
class Entry:
    place: str  # By which the user finds it at the source, such as "line 7".
    name: str
    key: str  # Tells it from another of the same name.
    original: str = ""  # Kept in a comment if it does not translate.
    comment: str = ""
    definition: Definition | None = None
    owner: str | None = None
    notes: list[str] = field(default_factory=list)  # How it differs from its source.
    problem: str | None = None  # Why it is left out.

    def define(self, definition: Definition) -> None:
        """Its source runs it until it is enabled here, so no slot before then may be owed."""
        self.definition = replace(
            definition, catch_up=CatchUp.NONE, catch_up_source=CatchUpSource.USER
        )

    @contextmanager
    def left_out_if_refused(self) -> Iterator[None]:
        try:
            yield
        except (Invalid, NotFound, Denied) as error:
            self.problem = str(error)


@dataclass(slots=True)
class Import:
    source: str
    entries: list[Entry] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # What bears on all of them.

    @property
    def translated(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.problem is None]


def without_macros(definition: Definition) -> Definition:
    """For a source that has no macros. Where its text spells one of ours, that gives itself."""
    written = {name for step in definition.steps for name in rendering.names_written(step.text)}
    names = sorted(written & built_in_macros.NAMES)
    return replace(definition, macros=tuple(Macro(name, f'"${name}$"') for name in names))


def give_names(entries: Sequence[Entry], prefix: str) -> None:
    """Valid and unique. Of two with one name, the first keeps it, and the other adds its key."""
    taken: set[str] = set()
    for entry in entries:
        wanted = prefix + entry.name
        visible = "".join(letter if letter.isprintable() else "_" for letter in wanted)
        stem = name = visible.strip()[: limits.NAME_CHARS]
        suffix = ""
        while name.casefold() in taken:
            suffix += f"_{entry.key}"
            name = stem[: limits.NAME_CHARS - len(suffix)] + suffix
        if entry.problem is None and name != wanted:
            entry.notes.append(f"Its name is taken or not valid, so here it is '{name}'.")
        entry.name = name
        taken.add(name.casefold())


def name_or_id(name: str | None, source: str, number: object) -> str:
    """A name of digits alone would be taken for one of our ids."""
    name = (name or "").strip() or str(number)
    return f"{source}_{name}" if name.isdigit() else name
