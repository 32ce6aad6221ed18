"""Local folders, S3 and Azure Blob, within the configured roots."""

from querybeat.storage.backend import MissingFile, StorageError, StoredFile, StoreUnavailable
from querybeat.storage.store import Storage

__all__ = ["MissingFile", "Storage", "StorageError", "StoreUnavailable", "StoredFile"]
