"""Files in an S3 bucket or an Azure container."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING

from obstore.exceptions import BaseError, NotFoundError, PermissionDeniedError
from obstore.store import AzureStore, S3Store

from querybeat.config import StorageConfig
from querybeat.storage.backend import MissingFile, StorageError, StoredFile, StoreUnavailable
from querybeat.storage.clients import azure_client, exact_s3_client, s3_client
from querybeat.storage.local import local_errors
from querybeat.storage.roots import AzureAccount, is_irregular, split
from querybeat.storage.vacancies import vacant_keys

if TYPE_CHECKING:
    from obstore import ObjectMeta

    from querybeat.storage.exact_keys import ExactKeys

_NOT_FOUND = (FileNotFoundError, NotFoundError)
_UNSPELLABLE = re.compile(r"EmptySegment|BadSegment|empty path segment|illegal character")
_STATUS = re.compile(r"status code: (\d{3})")
_CODE = re.compile(r"<Code>(\w{1,60})</Code>")


class Bucket:
    """Azure's containers are buckets too."""

    def __init__(self, url: str, config: StorageConfig, azure_account: AzureAccount | None) -> None:
        self._url = url
        self._config = config
        scheme, _, name = url.partition("://")
        self._settings = "[storage.s3]" if scheme == "s3" else "[storage.azure]"
        self._client: S3Store | AzureStore
        try:
            if scheme == "s3":
                self._client = s3_client(name, config.s3)
            else:
                self._client = azure_client(name, azure_account, config.azure)
        except (BaseError, ValueError):
            raise StoreUnavailable(
                f"Cannot use {url}: a key or the endpoint under {self._settings} is "
                "missing or malformed."
            ) from None

    @cached_property
    def _exact(self) -> "ExactKeys":
        from querybeat.storage.exact_keys import ExactKeys

        return ExactKeys(exact_s3_client(self._config.s3), self._url.removeprefix("s3://"))

    def exists(self, location: str) -> bool:
        # The listing also tells a missing bucket from a missing key, which HEAD does not.
        return self.file(location) is not None or any(self.walk(location))

    def vacant(self, locations: Iterable[str]) -> set[str]:
        """Those on S3 that a few listings show to have nothing at or under them. Maybe not all."""
        found = set()
        # Each of the rest is asked about by itself, and reports whatever has gone wrong.
        with suppress(Exception):
            for key in vacant_keys(filter(None, map(_key, locations)), self._exact.page):
                found.add(f"{self._url}/{key}")
        return found

    def file(self, location: str) -> StoredFile | None:
        if not (key := _key(location)):
            return None
        with self._errors("read", location):
            try:
                return self._stored((self._exact if is_irregular(key) else self._client).head(key))
            except _NOT_FOUND:
                return None

    def files_under(self, location: str, *, recursive: bool) -> list[StoredFile]:
        key = _key(location)
        with self._errors("list", location):
            entries = list(self._walk(key, 1000)) if recursive else self._children(key)[0]
        # Consoles and Hadoop mark a folder with an empty object of its name.
        folders = {key} | {str(PurePosixPath(entry["path"]).parent) for entry in entries}
        return [self._stored(e) for e in entries if e["size"] or e["path"] not in folders]

    def walk(self, location: str) -> Iterator[StoredFile]:
        key = _key(location)
        with self._errors("list", location):
            yield from (self._stored(each) for each in self._walk(key, 1) if each["path"] != key)

    def _walk(self, key: str, chunk_size: int) -> Iterator["ObjectMeta"]:
        seen: set[str] = set()
        if not is_irregular(key):
            with self._unless_unspellable():
                for page in self._client.list(key, chunk_size=chunk_size):
                    seen.update(entry["path"] for entry in page)
                    yield from page
                return
        yield from (entry for entry in self._exact.walk(key) if entry["path"] not in seen)

    def _children(self, key: str) -> tuple[Sequence["ObjectMeta"], Sequence[str]]:
        if not is_irregular(key):
            with self._unless_unspellable():
                listing = self._client.list_with_delimiter(key)
                return listing["objects"], listing["common_prefixes"]
        return self._exact.children(key)

    @contextmanager
    def _unless_unspellable(self) -> Iterator[None]:
        """Leaves the block quietly at an S3 key that obstore cannot name."""
        try:
            yield
        except (BaseError, ValueError) as error:
            if not (isinstance(self._client, S3Store) and _UNSPELLABLE.search(str(error))):
                raise

    def is_folder_marker(self, file: StoredFile) -> bool:
        """Whether it is an empty object that stands for a folder. A listing does not tell."""
        if file.size or is_irregular(_key(file.location)):
            return False
        with self._errors("read", file.location):
            try:
                head = self._client.get(_key(file.location), options={"head": True})
            except _NOT_FOUND:  # Its key ends in a slash, which the listing drops.
                return True
        labels = {name.lower(): value.lower() for name, value in head.attributes.items()}
        return (
            labels.get("hdi_isfolder") == "true"
            or labels.get("content-type", "").startswith("application/x-directory")
            or any(self.walk(file.location))
        )

    def folders(self, location: str) -> list[str]:
        with self._errors("list", location):
            _, prefixes = self._children(_key(location))
        return [f"{self._url}/{prefix}" for prefix in prefixes]

    def chunks(self, location: str) -> Iterator[bytes]:
        if self.file(location) is None:
            self.exists(location)  # Raises if it is the bucket that is missing.
            raise MissingFile(location)
        with self._errors("read", location):
            if is_irregular(key := _key(location)):
                yield from self._exact.chunks(key)
            else:
                yield from map(bytes, self._client.get(key).stream(min_chunk_size=1024 * 1024))

    def read_range(self, location: str, start: int, end: int) -> bytes:
        with self._errors("read", location):
            if is_irregular(key := _key(location)):
                return b"".join(self._exact.chunks(key, Range=f"bytes={start}-{end - 1}"))
            return bytes(self._client.get_range(key, start=start, end=end))

    def write(self, location: str, source: bytes | Path) -> None:
        if isinstance(source, Path):
            with local_errors("copy", source):  # Or a missing source would be blamed on the store.
                source.stat()
        with self._errors("write", location):
            self._client.put(_key(location), source)

    def delete(self, location: str) -> None:
        files = self.files_under(location, recursive=True)
        if itself := self.file(location):
            files.append(itself)
        keys = [_key(file.location) for file in files]
        with self._errors("delete", location):
            self._client.delete([key for key in keys if not is_irregular(key)])
            for key in filter(is_irregular, keys):
                self._exact.delete(key)

    def _stored(self, entry: "ObjectMeta") -> StoredFile:
        return StoredFile(f"{self._url}/{entry['path']}", entry["size"], entry["last_modified"])

    @contextmanager
    def _errors(self, action: str, location: str) -> Iterator[None]:
        """obstore's own text runs to pages and can quote a signed URL, so none is passed on."""
        try:
            yield
        except (BaseError, OSError, ValueError) as error:
            raise self._explain(error, f"Cannot {action} {location}") from None

    def _explain(self, error: Exception, failure: str) -> StorageError:
        text = str(error)
        status = match[1] if (match := _STATUS.search(text)) else None
        code = match[1] if (match := _CODE.search(text)) else None
        answer = code or f"HTTP {status}"
        if code in ("NoSuchBucket", "ContainerNotFound"):
            return StoreUnavailable(f"{failure}: {self._url} does not exist.")
        if status in ("401", "403") or isinstance(error, PermissionDeniedError):
            return StoreUnavailable(
                f"{failure}: access was refused ({answer}). "
                f"Check the credentials under {self._settings}."
            )
        if "redirect" in text.lower() or code == "AuthorizationHeaderMalformed":
            return StoreUnavailable(f"{failure}: check the region under {self._settings}.")
        if status:
            kind = StoreUnavailable if status.startswith("5") else StorageError
            return kind(f"{failure}: the store answered {answer}.")
        if "HTTP error" in text:
            return StoreUnavailable(
                f"{failure}: the store does not answer. Check the endpoint under {self._settings}."
            )
        if _UNSPELLABLE.search(text):
            return StorageError(
                f"{failure}: a name under it has `//`, `/./` or a control character. Rename it."
            )
        return StorageError(f"{failure}: a name or a reply from the store is not valid.")


def _key(location: str) -> str:
    return split(location)[1]
