"""One look at many locations, in which few of them cost a request or a walk of their own."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from querybeat.storage.roots import Roots, is_remote, within

if TYPE_CHECKING:
    from querybeat.storage.remote import Bucket

_DEEPEST = 100  # Folders. Well within Python's limit on recursion.


class Place(NamedTuple):
    """A location as `Storage.resolve` and `Storage.as_written` spell it."""

    real: str
    written: str


class Survey:
    """For one thread and one moment: it goes through each folder, and lists each root, only once.

    By itself it finds only that nothing is there. For all else it asks `has_data`.
    """

    def __init__(
        self, roots: Roots, has_data: Callable[[str], bool], bucket: "Callable[[str], Bucket]"
    ) -> None:
        self._roots = roots.following_links_by(self._real_path)
        self._has_data = has_data
        self._bucket = bucket
        self._real_paths: dict[str, str] = {}
        self._places: dict[str, Place] = {}
        self._to_list: dict[str, set[str]] = defaultdict(set)  # By root.
        self._vacant: set[str] = set()

    def locate(self, location: str) -> Place:
        if location not in self._places:
            real = self._roots.resolve(location)
            written = self._roots.as_written(location) if is_remote(real) else real
            self._places[location] = Place(real, written)
        return self._places[location]

    def expect(self, location: str) -> None:
        """Those on S3 that are expected before the first is asked about share their listings."""
        with suppress(Exception):  # It is reported when its turn comes, and holds up no other.
            real, written = self.locate(location)
            if real == written and real.startswith("s3://"):
                self._to_list[self._root_of(real)].add(real)

    def has_data(self, place: Place) -> bool:
        is_vacant = self._is_vacant_in_bucket if is_remote(place.real) else _is_vacant_on_disk
        return not is_vacant(place.written) and self._has_data(place.written)

    def _is_vacant_in_bucket(self, location: str) -> bool:
        if expected := self._to_list.pop(self._root_of(location), None):
            self._vacant |= self._bucket(location).vacant(expected)
        return location in self._vacant

    def _root_of(self, location: str) -> str:
        """A node's credentials may list no more than its roots."""
        return next(root for root in self._roots.canonical if within(location, root))

    def _real_path(self, path: str) -> str:
        """As `os.path.realpath`, which goes through a folder again for every path in it."""
        folder, _, name = path.rpartition("/")
        is_plain = folder and name not in ("", ".", "..") and folder.count("/") < _DEEPEST
        if not is_plain or os.path.islink(path):  # noqa: PTH114
            return os.path.realpath(path)
        if folder not in self._real_paths:
            self._real_paths[folder] = self._real_path(folder).rstrip("/")
        return f"{self._real_paths[folder]}/{name}"


def _is_vacant_on_disk(path: str) -> bool:
    """Whether it is nothing, or an empty folder."""
    try:
        with os.scandir(path) as entries:
            return next(entries, None) is None
    except OSError as error:
        return isinstance(error, FileNotFoundError)
