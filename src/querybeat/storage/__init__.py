"""Local folders, S3 and Azure Blob, within the configured roots."""

from querybeat.storage.store import Storage

__all__ = ["Storage"]
