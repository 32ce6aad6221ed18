"""Whether a schedule's `SCRIPT FROM` files are still those that it was saved with."""

import hashlib
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from querybeat import limits
from querybeat.access import Right
from querybeat.caching import MEGABYTE, Cache
from querybeat.errors import QuerybeatError
from querybeat.metastore import schedule_writes
from querybeat.model import rendering, slot_use
from querybeat.model.definition import Definition
from querybeat.model.schedule import Schedule
from querybeat.service.caller import Caller
from querybeat.sql import variables
from querybeat.storage import Storage

Digests = tuple[tuple[str, str], ...]  # Each after its location.
_KEPT_BYTES = 32 * MEGABYTE


@dataclass(frozen=True, slots=True)
class _File:
    digest: str | None = None
    problem: str | None = None  # Why it could not be read.
    has_variables: bool = False


def changed_scripts(saved: Definition, digests: Digests) -> list[str]:
    """Their locations. Nothing is known of a file that was not there when it was saved."""
    now = dict(digests)
    return [place for place, digest in saved.script_digests if now.get(place, digest) != digest]


class ScriptFiles:
    """For one request. Reads each file once, however many schedules and checks name it."""

    def __init__(self, scripts: Storage) -> None:
        self._scripts = scripts
        self._read: dict[str, _File] = {}
        self._contents = Cache(_KEPT_BYTES, lambda _key, content: len(content))

    def read(self, location: str, *, max_bytes: int = limits.STATEMENT_CHARS) -> bytes:
        content: bytes | None = self._contents.get((location, max_bytes))
        if content is None:
            content = self._scripts.read(location, max_bytes=max_bytes)
            self._contents.put((location, max_bytes), content)
        return content

    def text(self, location: str, values: Mapping[str, str]) -> str:
        """Macros are filled into the location alone. What is not UTF-8 is for a run to refuse."""
        return self.read(rendering.substitute(location, values)).decode(errors="replace")

    def digests(self, definition: Definition, but: Container[str] = ()) -> Digests:
        """Of those that can be read."""
        files = self._files(definition, but)
        return tuple((location, file.digest) for location, file in files if file.digest)

    def gone(self, saved: Definition) -> list[str]:
        """The locations that could be read when it was saved, and cannot now."""
        known = dict(saved.script_digests)
        return [place for place, file in self._files(saved) if file.problem and place in known]

    def problems(self, definition: Definition) -> list[str]:
        files = self._files(definition)
        return [f"Its script cannot be read: {file.problem}" for _, file in files if file.problem]

    def notices(self, definition: Definition) -> Iterator[str]:
        for location, file in self._files(definition):
            if file.has_variables:
                yield f"Variables are not filled into {location}. Use macros there."

    def _files(
        self, definition: Definition, but: Container[str] = ()
    ) -> Iterator[tuple[str, _File]]:
        """A location with a macro in it may be another file for each slot, and is left out."""
        locations = (step.script_location or "" for step in slot_use.scripts_of(definition))
        for location in dict.fromkeys(locations):
            if location not in but and not rendering.names_written(location):
                if location not in self._read:
                    self._read[location] = self._fetch(location)
                yield location, self._read[location]

    def _fetch(self, location: str) -> _File:
        try:
            content = self.read(location)
        except QuerybeatError as error:
            return _File(problem=str(error))
        # Line endings are no part of a definition.
        text = content.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        digest = hashlib.sha256(text.encode()).hexdigest()[:16]
        return _File(digest, has_variables=bool(variables.REFERENCE.search(text)))


def record_new_digests(caller: Caller, unchanged: Iterable[Schedule], files: ScriptFiles) -> None:
    """For scripts that had none when they were saved. That is no edit, so it makes no version."""
    for schedule in unchanged:
        saved = schedule.definition
        new = files.digests(saved, but=dict(saved.script_digests))
        if new and caller.principal.may(Right.ALTER, schedule):
            definition = replace(saved, script_digests=saved.script_digests + new)
            with caller.store.write() as tx:
                schedule_writes.amend_version(tx, replace(schedule, definition=definition))
