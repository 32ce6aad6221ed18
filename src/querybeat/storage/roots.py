"""The one spelling of each location, and whether it lies within the roots. Contacts no store."""

import copy
import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from querybeat.errors import Denied, Invalid

# Not urlsplit: in a path or a key, `?`, `#` and `%` are ordinary characters.
_URL = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]*):(?://(?P<host>[^/]*)|(?=/))(?P<path>.*)")
_BUCKET = re.compile(r"[A-Za-z0-9$][A-Za-z0-9._-]*")
_AZURE_HOST = re.compile(
    r"(?P<container>[^@:]+)@(?P<account>[A-Za-z0-9]+)(?P<domain>\.[A-Za-z0-9.-]+)?"
)
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_S3_SCHEMES = ("s3", "s3n", "s3a")
_AZURE_SCHEMES = ("az", "wasb", "wasbs", "abfs", "abfss")


def is_remote(location: str) -> bool:
    """Whether a canonical location is in an object store."""
    return location.startswith(("s3://", "az://"))


def within(location: str, folder: str) -> bool:
    return f"{location}/".startswith(f"{folder.rstrip('/')}/")


def split(location: str) -> tuple[str, str]:
    """A canonical remote location as its bucket's URL and its key."""
    scheme, _, rest = location.partition("://")
    bucket, _, key = rest.partition("/")
    return f"{scheme}://{bucket}", key


def is_irregular(key: str) -> bool:
    """Whether it has a segment that a canonical location leaves out."""
    return bool(key) and not {"", "."}.isdisjoint(key.split("/"))


@dataclass(frozen=True, slots=True)
class AzureAccount:
    name: str
    host: str | None  # As the roots name it, outside the public cloud.
    endpoint: str | None  # A configured one, which goes before any host.


class Roots:
    """All roots share one Azure account: the configured one, else the first that they name."""

    def __init__(
        self,
        roots: Sequence[str],
        setting: str,
        azure_account: str | None,
        azure_endpoint: str | None = None,
    ) -> None:
        self._setting = setting
        self._real_path: Callable[[str], str] = os.path.realpath
        self.azure_account = _azure_account(roots, azure_account, azure_endpoint)
        self.canonical = tuple(self._canonical(root) for root in roots)

    def following_links_by(self, real_path: Callable[[str], str]) -> "Roots":
        twin = copy.copy(self)
        twin._real_path = real_path
        return twin

    def resolve(self, location: str) -> str:
        if not location.strip():
            raise Invalid("The location is empty. Give a path or a URL.")
        if not self.canonical:
            raise Denied(f"No location may be used, because {self._setting} is empty.")
        if ".." in location.split("/"):
            raise Denied(f"A location may not hold '..'. Give its path within {self._setting}.")
        if not location.startswith("/") and not _URL.match(location):
            location = f"{self.canonical[0]}/{location}"
        canonical = self._canonical(location)
        if not self._holds(canonical):
            raise Denied(
                f"{location} is outside {self._setting} ({', '.join(self.canonical)}). "
                f"Use a location within them, or add it to {self._setting} in querybeat.toml."
            )
        return canonical

    def with_links(self, location: str) -> str:
        """Like `resolve`, but the links within the roots stay in the path."""
        canonical = self.resolve(location)
        if is_remote(canonical):
            return canonical
        url = _URL.fullmatch(location)
        path = Path(self.canonical[0], url["path"] if url else location)
        for start in reversed(path.parents):
            if self._holds(real := os.path.realpath(start)):
                return str(real / path.relative_to(start))
        return canonical

    def as_written(self, location: str) -> str:
        """Like `resolve`, but an S3 key keeps its `//` and `/./`, which make it another key."""
        canonical = self.resolve(location)
        url = _URL.fullmatch(location)
        if not (url and canonical.startswith("s3://")):
            return canonical
        written = f"s3://{url['host']}{url['path'].rstrip('/')}"
        return written if self._holds(written) else canonical

    def _holds(self, location: str) -> bool:
        return any(within(location, root) for root in self.canonical)

    def _canonical(self, location: str) -> str:
        if _UNPRINTABLE.search(location):
            raise Invalid("A location may not hold line breaks or other control characters.")
        url = _URL.fullmatch(location)
        if url is None:
            return self._real_path(location)
        scheme, host, path = url["scheme"].lower(), url["host"] or "", url["path"]
        if scheme == "file":
            if host not in ("", "localhost"):
                raise Invalid("A file URL names no host. Write it as file:///path.")
            return self._real_path(path or "/")
        if scheme in _S3_SCHEMES:
            return _remote("s3", host, path)
        if scheme in _AZURE_SCHEMES:
            return _remote("az", self._container(host), path)
        raise Invalid(
            f"{scheme}:// locations are not supported. Use a local path, S3 (s3, s3n, s3a) "
            "or Azure Blob (wasb, wasbs, abfs, abfss, az)."
        )

    def _container(self, host: str) -> str:
        named = _AZURE_HOST.fullmatch(host)
        if named is None:
            return host
        account = self.azure_account
        if not account or named["account"].lower() != account.name:
            raise Denied(
                f"The Azure account '{named['account']}' is outside {self._setting}. "
                "Only the account_name under [storage.azure] can be used."
            )
        if named["domain"] and not account.endpoint and _blob_host(named) != account.host:
            raise Denied(
                f"{named['account']}{named['domain']} is in another Azure cloud than "
                f"{self._setting}. Use the same host in both."
            )
        return named["container"]


def _remote(scheme: str, bucket: str, path: str) -> str:
    if not _BUCKET.fullmatch(bucket):
        # Not echoed: old Hadoop URLs carry their secret key here.
        raise Invalid(
            "The URL has no valid bucket or container name. Write s3://bucket/path or "
            "wasbs://container@account.blob.core.windows.net/path; keys go under [storage]."
        )
    segments = [segment for segment in path.split("/") if segment not in ("", ".")]
    return "/".join([f"{scheme}://{bucket}", *segments])


def _azure_account(
    roots: Sequence[str], name: str | None, endpoint: str | None
) -> AzureAccount | None:
    """Only the roots choose the host, since the account's key is sent there."""
    for root in roots:
        url = _URL.fullmatch(root)
        named = url and _AZURE_HOST.fullmatch(url["host"] or "")
        if named:
            return AzureAccount(name or named["account"].lower(), _blob_host(named), endpoint)
    return AzureAccount(name, None, endpoint) if name else None


def _blob_host(named: re.Match[str]) -> str | None:
    """None in Azure's public cloud, which a client finds by itself."""
    domain = (named["domain"] or "").lower().replace(".dfs.", ".blob.")
    if ".blob." not in domain or domain.endswith(".core.windows.net"):
        return None
    return named["account"].lower() + domain
