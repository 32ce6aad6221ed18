"""S3 keys with an empty or `.` segment, such as `t//part-0`.

obstore cannot name them, and fails a whole listing that holds one. botocore takes a key as it is.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from botocore.exceptions import BotoCoreError, ClientError

from querybeat.storage.vacancies import Page

if TYPE_CHECKING:
    from obstore import ObjectMeta

_PAGE_KEYS = 200


class ExactKeys:
    """Keys that end in a slash mark folders, and are left out of listings."""

    def __init__(self, client: Any, bucket: str) -> None:
        self._client = client
        self._bucket = bucket

    def head(self, key: str) -> "ObjectMeta":
        with _as_obstore_errors():
            found = self._client.head_object(Bucket=self._bucket, Key=key)
        return _entry(key, found["ContentLength"], found["LastModified"])

    def walk(self, key: str) -> Iterator["ObjectMeta"]:
        for page in self._pages(Prefix=f"{key}/" if key else ""):
            yield from _entries(page)

    def page(self, prefix: str, after: str) -> Page:
        """Here with the keys that mark folders. obstore cannot ask for less than a thousand."""
        with _as_obstore_errors():
            listed = self._client.list_objects_v2(
                Bucket=self._bucket, Prefix=prefix, StartAfter=after, MaxKeys=_PAGE_KEYS
            )
        return Page([each["Key"] for each in listed.get("Contents", ())], not listed["IsTruncated"])

    def children(self, key: str) -> tuple[list["ObjectMeta"], list[str]]:
        """The files and the folders directly under it. `t//x` is directly under `t`."""
        files: list[ObjectMeta] = []
        folders = []
        prefixes = [f"{key}/" if key else ""]
        while prefixes:
            prefix = prefixes.pop()
            for page in self._pages(Prefix=prefix, Delimiter="/"):
                files += _entries(page)
                for folder in (each["Prefix"] for each in page.get("CommonPrefixes", ())):
                    if folder in (f"{prefix}/", f"{prefix}./"):
                        prefixes.append(folder)
                    else:
                        folders.append(folder.removesuffix("/"))
        return files, folders

    def chunks(self, key: str, **options: str) -> Iterator[bytes]:
        with _as_obstore_errors():
            found = self._client.get_object(Bucket=self._bucket, Key=key, **options)
            yield from found["Body"].iter_chunks(1024 * 1024)

    def delete(self, key: str) -> None:
        with _as_obstore_errors():
            self._client.delete_object(Bucket=self._bucket, Key=key)

    def _pages(self, **options: str) -> Iterator[dict[str, Any]]:
        with _as_obstore_errors():
            lister = self._client.get_paginator("list_objects_v2")
            yield from lister.paginate(Bucket=self._bucket, **options)


def _entries(page: dict[str, Any]) -> list["ObjectMeta"]:
    files = (each for each in page.get("Contents", ()) if not each["Key"].endswith("/"))
    return [_entry(each["Key"], each["Size"], each["LastModified"]) for each in files]


def _entry(key: str, size: int, modified: Any) -> "ObjectMeta":
    return {"path": key, "size": size, "last_modified": modified, "e_tag": None, "version": None}


@contextmanager
def _as_obstore_errors() -> Iterator[None]:
    """In obstore's words, so that a bucket explains the failures of both alike."""
    try:
        yield
    except ClientError as error:
        status = error.response["ResponseMetadata"]["HTTPStatusCode"]
        kind = FileNotFoundError if status == 404 else OSError
        raise kind(
            f"status code: {status} <Code>{error.response['Error']['Code']}</Code>"
        ) from None
    except BotoCoreError:
        raise OSError("HTTP error") from None
