"""The one way to files, for SQL, inputs and scripts alike."""

import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from querybeat.config import StorageConfig
from querybeat.storage.backend import Backend, StorageError, StoredFile, is_hidden
from querybeat.storage.local import LocalFolders, replacing
from querybeat.storage.roots import Roots, is_irregular, is_remote, split
from querybeat.storage.survey import Survey

if TYPE_CHECKING:
    from querybeat.storage.filesystem import RemoteFileSystem
    from querybeat.storage.remote import Bucket


@dataclass(frozen=True, slots=True)
class _Reach:
    """What a reload replaces."""

    config: StorageConfig
    roots: Roots
    local: LocalFolders
    buckets: "dict[str, Bucket]" = field(default_factory=dict)


class Storage:
    """Files within some roots. Safe across threads; creating it contacts no store.

    Every method raises Denied for a location outside the roots, and StorageError when the store
    fails. `setting` is the configuration key that holds the roots, for refusals to name.
    """

    def __init__(
        self, roots: Sequence[str], config: StorageConfig, *, setting: str = "data_roots"
    ) -> None:
        account = config.azure.account_name or os.environ.get("AZURE_STORAGE_ACCOUNT_NAME")
        endpoint = (
            config.azure.endpoint
            or os.environ.get("AZURE_STORAGE_ENDPOINT")
            or os.environ.get("AZURE_ENDPOINT")
        )
        allowed = Roots(roots, setting, account, endpoint)
        self._latest = _Reach(config, allowed, LocalFolders(allowed))
        self._thread = threading.local()

    def adopt(self, other: "Storage") -> None:
        """Take over its roots and keys, for all who hold this one."""
        self._latest = other._latest

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """Meanwhile, this thread keeps the roots and keys that there are now."""
        self._thread.reach = self._latest
        try:
            yield
        finally:
            self._thread.reach = None

    @property
    def _reach(self) -> _Reach:
        return getattr(self._thread, "reach", None) or self._latest

    @property
    def _roots(self) -> Roots:
        return self._reach.roots

    @property
    def roots(self) -> tuple[str, ...]:
        """The roots, spelled as `resolve` spells them."""
        return self._roots.canonical

    def resolve(self, location: str) -> str:
        """An absolute path, `s3://bucket/key` or `az://container/key`, with no trailing slash.

        A relative path is under the first root. Links are followed.
        """
        return self._roots.resolve(location)

    def with_links(self, location: str) -> str:
        """Like `resolve`, but for keeping: it goes on following the links within the roots."""
        return self._roots.with_links(location)

    def as_written(self, location: str) -> str:
        """Like `resolve`, but an S3 key keeps its `//`. Reading tries that key, then the other."""
        return self._roots.as_written(location)

    def exists(self, location: str) -> bool:
        """Whether it is a file, or has a file anywhere under it."""
        backend, location = self._open(location)
        return backend.exists(location)

    def has_data(self, location: str) -> bool:
        """Whether it is a file, or has one under it that is not hidden. That may be empty."""
        backend, location = self._open(location)
        itself = backend.file(location)
        if itself and not backend.is_folder_marker(itself):
            return True
        visible = (
            each for each in backend.walk(location) if not is_hidden(each.location, location)
        )
        return any(not backend.is_folder_marker(file) for file in visible)

    def survey(self) -> Survey:
        """For `has_data` of many locations at one time."""
        return Survey(self._roots, self.has_data, self._bucket)

    def store_of(self, location: str) -> str:
        """The bucket or container that it names, or "" for a local one. It may hold macros."""
        if not location.startswith("/") and "://" not in location and self.roots:
            location = self.roots[0]
        scheme, _, rest = location.partition("://")
        return "" if scheme == "file" else rest.partition("/")[0]

    def files(self, location: str, *, recursive: bool = False) -> list[StoredFile]:
        """A folder's files in order of name, or the file itself. Empty if there is neither."""
        backend, location = self._open(location)
        itself = backend.file(location)
        if itself and itself.size:
            return [itself]
        # An empty object with files under it only marks their folder.
        found = backend.files_under(location, recursive=recursive)
        if itself and not found:
            return [itself]
        return sorted(found, key=lambda file: file.location)

    def folders(self, location: str) -> list[str]:
        """The locations of the folders directly under it, in order of name."""
        backend, location = self._open(location)
        return sorted(backend.folders(location))

    def read(self, location: str, *, max_bytes: int | None = None) -> bytes:
        """The whole file. Raises MissingFile, or StorageError if it is over `max_bytes`."""
        backend, location = self._open(location)
        content = bytearray()
        for chunk in backend.chunks(location):
            content += chunk
            if max_bytes is not None and len(content) > max_bytes:
                raise StorageError(f"{location} is too large. The limit is {max_bytes:,} bytes.")
        return bytes(content)

    def write(self, location: str, data: bytes) -> None:
        """Readers see the old file or the new one, never a part. So with the next two."""
        location = self.resolve(location)
        self._backend(location).write(location, data)

    def upload(self, path: str | Path, location: str) -> None:
        """Copy in a local file, which may be outside the roots."""
        location = self.resolve(location)
        self._backend(location).write(location, Path(path))

    def download(self, location: str, path: str | Path) -> None:
        """Copy out to a local file, which may be outside the roots. Raises MissingFile."""
        backend, location = self._open(location)
        with replacing(Path(path)) as target:
            target.writelines(backend.chunks(location))

    def delete(self, location: str) -> None:
        """Remove a file, or all that is under a folder. It need not exist."""
        location = self.as_written(location)  # Never `t/x` for a `t//x` that is gone.
        self._backend(location).delete(location)

    def filesystems(self) -> "list[RemoteFileSystem]":
        """One fsspec filesystem for each scheme among the remote roots, confined as this is."""
        schemes = sorted({root.partition("://")[0] for root in self.roots if is_remote(root)})
        if not schemes:
            return []
        from querybeat.storage.filesystem import FILESYSTEMS

        return [FILESYSTEMS[scheme](self.resolve, self._find, self._bucket) for scheme in schemes]

    def _open(self, location: str) -> tuple[Backend, str]:
        found = self._find(location)
        return self._backend(found), found

    def _find(self, location: str) -> str:
        """The location as written, if something is there. Else the canonical one."""
        written = self.as_written(location)
        if not (is_remote(written) and is_irregular(split(written)[1])):
            return written
        return written if self._bucket(written).exists(written) else self.resolve(location)

    def _backend(self, location: str) -> Backend:
        return self._bucket(location) if is_remote(location) else self._reach.local

    def _bucket(self, location: str) -> "Bucket":
        from querybeat.storage.remote import Bucket  # Local use does not load obstore.

        url, _ = split(location)
        reach = self._reach
        if url not in reach.buckets:
            reach.buckets[url] = Bucket(url, reach.config, reach.roots.azure_account)
        return reach.buckets[url]
