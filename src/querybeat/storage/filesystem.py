"""Object stores as fsspec filesystems, which is how DuckDB reaches them with no extension.

obstore's own adapter is not confined to the roots, matches no glob and cuts a key at `#` or `?`.
"""

import tempfile
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from fsspec.spec import AbstractBufferedFile, AbstractFileSystem

from querybeat.storage.backend import StoredFile
from querybeat.storage.remote import Bucket


class RemoteFileSystem(AbstractFileSystem):  # type: ignore[misc]
    """Nothing is cached, so a new file is seen at once. Subclasses name the scheme."""

    cachable = False

    def __init__(
        self,
        resolve: Callable[[str], str],
        find_written: Callable[[str], str],
        bucket_of: Callable[[str], Bucket],
    ) -> None:
        super().__init__()
        self._resolve = resolve
        self._find_written = find_written
        self._bucket_of = bucket_of

    def locate(self, path: str, *, to_write: bool = False) -> tuple[Bucket, str]:
        spell = self._resolve if to_write else self._find_written
        location = spell(f"{self.protocol}://{self._strip_protocol(path)}")
        return self._bucket_of(location), location

    def info(self, path: str, **options: Any) -> dict[str, Any]:
        bucket, location = self.locate(path)
        if file := bucket.file(location):
            return self._file_entry(file)
        if bucket.exists(location):
            return self._folder_entry(location)
        raise FileNotFoundError(location)

    def exists(self, path: str, **options: Any) -> bool:
        """fsspec's own would take any failure for absence; so would the next two."""
        bucket, location = self.locate(path)
        return bucket.exists(location)

    def isfile(self, path: str) -> bool:
        bucket, location = self.locate(path)
        return bucket.file(location) is not None

    def isdir(self, path: str) -> bool:
        return not self.isfile(path) and self.exists(path)

    def ls(self, path: str, detail: bool = True, **options: Any) -> list[Any]:
        bucket, location = self.locate(path)
        entries = [self._file_entry(file) for file in bucket.files_under(location, recursive=False)]
        entries += [self._folder_entry(folder) for folder in bucket.folders(location)]
        return entries if detail else [entry["name"] for entry in entries]

    def modified(self, path: str) -> datetime:
        modified: datetime = self.info(path)["mtime"]
        return modified

    def cp_file(self, path1: str, path2: str, **options: Any) -> None:
        source_bucket, source = self.locate(path1)
        with self.open(path2, "wb") as target:
            for chunk in source_bucket.chunks(source):
                target.write(chunk)

    def mv(self, path1: str, path2: str, **options: Any) -> None:
        self.cp_file(path1, path2)
        self.rm(path1)

    def rm(self, path: str, recursive: bool = False, maxdepth: int | None = None) -> None:
        bucket, location = self.locate(path)
        if recursive or self.isfile(path):
            bucket.delete(location)

    def _open(self, path: str, mode: str = "rb", **options: Any) -> "_RemoteFile":
        return _RemoteFile(self, path, mode)

    def _file_entry(self, file: StoredFile) -> dict[str, Any]:
        name = self._strip_protocol(file.location)
        return {"name": name, "type": "file", "size": file.size, "mtime": file.modified}

    def _folder_entry(self, location: str) -> dict[str, Any]:
        return {"name": self._strip_protocol(location), "type": "directory", "size": 0}


class _S3FileSystem(RemoteFileSystem):
    protocol = "s3"


class _AzureFileSystem(RemoteFileSystem):
    protocol = "az"


FILESYSTEMS = {"s3": _S3FileSystem, "az": _AzureFileSystem}


class _RemoteFile(AbstractBufferedFile):  # type: ignore[misc]
    """Read by ranges. Written to a local draft that is uploaded whole on close."""

    def __init__(self, filesystem: RemoteFileSystem, path: str, mode: str) -> None:
        self._bucket, self._location = filesystem.locate(path, to_write=mode != "rb")
        super().__init__(filesystem, path, mode)

    def _fetch_range(self, start: int, end: int) -> bytes:
        end = min(end, self.size)
        return self._bucket.read_range(self._location, start, end) if start < end else b""

    def _initiate_upload(self) -> None:
        self._draft = tempfile.NamedTemporaryFile()  # noqa: SIM115 - closed with the last chunk.

    def _upload_chunk(self, final: bool = False) -> None:
        self._draft.write(self.buffer.getvalue())
        if final:
            with self._draft:
                self._draft.flush()
                self._bucket.write(self._location, Path(self._draft.name))
