"""Only someone who may read files may learn whether they are there."""

from collections.abc import Callable, Iterable
from itertools import chain
from typing import Protocol, runtime_checkable

from querybeat.engines.protocol import Engine
from querybeat.errors import Denied, Invalid
from querybeat.model.folders import FolderRight
from querybeat.model.identity import Identity
from querybeat.storage import Storage
from querybeat.storage.given_folders import GivenFolders
from querybeat.storage.links import targets_under


@runtime_checkable
class OwnsFiles(Protocol):
    """An engine whose tables lie under `data_roots`."""

    def file_guard(self, identity: Identity) -> Callable[[str, str], None]:
        """It takes a real path and the one to show, and raises Denied unless it may be read."""


class Guard:
    def __init__(self, identity: Identity, data: Storage, engines: Iterable[Engine]) -> None:
        self._identity = identity
        self._data = data
        self._folders = GivenFolders(identity.folders)
        self._of_tables = [e.file_guard(identity) for e in engines if isinstance(e, OwnsFiles)]

    def require(self, location: str) -> None:
        """One that is no location within the roots is for the probe to report."""
        try:
            real = self._data.resolve(location)
        except (Denied, Invalid):
            return
        self.require_at(real, location)

    def require_at(self, real: str, shown: str) -> None:
        """For a location that is resolved already."""
        if self._identity.is_admin:
            return
        for path in chain([real], targets_under(real, self._data.roots)):
            self._folders.require(self._identity.user, FolderRight.READ, path, shown)
            for require in self._of_tables:
                require(path, shown)
