"""Puts a password that has a key of its own into its URL, where every engine looks for one."""

import re
from urllib.parse import quote

from querybeat.errors import Invalid

# The user ends at the last @ before the path, since some services' user names hold one.
_SERVER_URL = re.compile(r"(?P<scheme>[\w+.-]+://)(?:(?P<user>[^/?]*)@)?(?P<rest>.*)", re.DOTALL)
_HAS_PASSWORD = re.compile(r"[?&;]password=|^[\w+.-]+://[^:/?@]*:(?!\d+[,/?]).*@", re.IGNORECASE)
_OF_FILES = ("sqlite", "duckdb")


def with_password(url: str, password: str | None, key: str) -> str:
    """`key` is the password's, for a refusal to name."""
    if password is None:
        return url
    if url.lower().startswith(_OF_FILES):
        raise Invalid(f"{key}: a database in a file takes no password. Remove it.")
    parts = _SERVER_URL.fullmatch(url)
    if has_password(url):
        raise Invalid(f"{key} is set, and its URL has a password too. Keep one.")
    if parts is None:
        return url  # JDBC's has no way to spell every character, so its engine reads the key.
    return f"{parts['scheme']}{parts['user'] or ''}:{quote(password, safe='')}@{parts['rest']}"


def has_password(url: str) -> bool:
    parts = _SERVER_URL.fullmatch(url)
    return bool(_HAS_PASSWORD.search(url) or (parts and ":" in (parts["user"] or "")))


def without_password(url: str) -> str:
    parts = _SERVER_URL.fullmatch(url)
    if parts is None:
        return url
    user = (parts["user"] or "").partition(":")[0]
    return f"{parts['scheme']}{user}@{parts['rest']}"
