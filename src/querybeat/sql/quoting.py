"""Writes names and strings as Hive's SQL reads them back."""

import re

_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def quote_name(name: str) -> str:
    """A name as Hive's SQL reads it back, in backticks only where it needs them."""
    if _WORD.fullmatch(name):
        return name
    return "`" + name.replace("`", "``") + "`"


def quote_string(text: str) -> str:
    """A string literal as Hive's SQL reads it back."""
    escaped = text.replace("\\", "\\\\").replace("'", "\\'").replace("\r", "\\r")
    return f"'{escaped}'"
