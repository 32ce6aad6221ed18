"""A table's name as a user types it in an option, for any engine."""

import re
from typing import NamedTuple

from querybeat.errors import Invalid
from querybeat.sql.quoting import unquote_name

_PART = r'"(?:[^"\0]|"")+"|`(?:[^`\0]|``)+`|[\w$-]+'
_NAME = re.compile(rf"(?:{_PART})(?:\.(?:{_PART})){{0,2}}")


class NamePart(NamedTuple):
    text: str
    is_quoted: bool

    @property
    def folded(self) -> str:
        """For an engine on which case counts only within quotes."""
        return self.text if self.is_quoted else self.text.lower()


class TableName(NamedTuple):
    parts: tuple[NamePart, ...]  # The table's own comes last.

    @classmethod
    def read(cls, text: str, *, field: str) -> "TableName":
        if not _NAME.fullmatch(text.strip()):
            raise Invalid(
                f"{field}: '{text[:100]}' is not a table's name. Write it like 'raw.orders', "
                "with double quotes around a part that has spaces or signs.",
                field=field,
            )
        parts = []
        for part in re.findall(_PART, text):
            is_quoted = part[0] in '"`'
            parts.append(NamePart(unquote_name(part) if is_quoted else part, is_quoted))
        return cls(tuple(parts))

    def __str__(self) -> str:
        return ".".join(part.text for part in self.parts)
