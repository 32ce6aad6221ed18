"""What a place that holds files must do, and how it fails."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Protocol

from querybeat.errors import NotFound, QuerybeatError


class StorageError(QuerybeatError):
    """Storage could not do what was asked. The text is one line and holds no secret."""


class StoreUnavailable(StorageError):
    """The fault is with the whole bucket or container, so its other files would fail too."""


class MissingFile(StorageError, NotFound):
    """The store answered, and has no such file."""

    def __init__(self, location: str) -> None:
        super().__init__(f"There is no file at {location}.")


@dataclass(frozen=True, slots=True)
class StoredFile:
    location: str
    size: int
    modified: datetime


class Backend(Protocol):
    """`Storage` documents these. Every location here is canonical and within the roots."""

    def exists(self, location: str) -> bool: ...

    def file(self, location: str) -> StoredFile | None: ...

    def files_under(self, location: str, *, recursive: bool) -> list[StoredFile]: ...

    def folders(self, location: str) -> list[str]: ...

    def chunks(self, location: str) -> Iterator[bytes]: ...

    def write(self, location: str, source: bytes | Path) -> None: ...

    def delete(self, location: str) -> None: ...
