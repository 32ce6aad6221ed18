"""Whether a schedule's `SCRIPT FROM` files are still those that it was saved with."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from querybeat import limits
from querybeat.errors import QuerybeatError
from querybeat.model import rendering, slot_use
from querybeat.model.definition import Definition
from querybeat.sql import variables
from querybeat.storage import Storage


@dataclass(frozen=True, slots=True)
class _File:
    digest: str | None = None
    problem: str | None = None  # Why it could not be read.
    has_variables: bool = False


def changed_scripts(saved: Definition, digests: Iterable[tuple[str, str]]) -> list[str]:
    """Their locations. Nothing is known of a file that was not there when it was saved."""
    now = dict(digests)
    return [place for place, digest in saved.script_digests if now.get(place, digest) != digest]


class ScriptFiles:
    """Reads each file once, however many schedules name it."""

    def __init__(self, scripts: Storage) -> None:
        self._scripts = scripts
        self._read: dict[str, _File] = {}

    def digests(self, definition: Definition) -> tuple[tuple[str, str], ...]:
        """By location, of those that can be read."""
        files = self._files(definition)
        return tuple((location, file.digest) for location, file in files if file.digest)

    def problems(self, definition: Definition) -> list[str]:
        files = self._files(definition)
        return [f"Its script cannot be read: {file.problem}" for _, file in files if file.problem]

    def notices(self, definition: Definition) -> Iterator[str]:
        for location, file in self._files(definition):
            if file.has_variables:
                yield f"Variables are not filled into {location}. Use macros there."

    def _files(self, definition: Definition) -> Iterator[tuple[str, _File]]:
        """A location with a macro in it may be another file for each slot, and is left out."""
        locations = (step.script_location or "" for step in slot_use.scripts_of(definition))
        for location in dict.fromkeys(locations):
            if not rendering.names_written(location):
                if location not in self._read:
                    self._read[location] = self._fetch(location)
                yield location, self._read[location]

    def _fetch(self, location: str) -> _File:
        try:
            content = self._scripts.read(location, max_bytes=limits.STATEMENT_CHARS)
        except QuerybeatError as error:
            return _File(problem=str(error))
        # Line endings are no part of a definition.
        text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        return _File(digest, has_variables=bool(variables.REFERENCE.search(text)))
