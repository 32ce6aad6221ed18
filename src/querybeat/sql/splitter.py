"""Splits a script into statements without parsing them."""

import fnmatch
import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache

_LINE_COMMENT = r"--[^\r\n]*"
_BLOCK_COMMENT = r"/\*.*?(?:\*/|\Z)"
_COMMENTS = rf"{_LINE_COMMENT}|{_BLOCK_COMMENT}"
# A comment that never closes is not blank: it would hide the rest of a script without a word.
_LEADING = re.compile(rf"(?:[\s\ufeff]+|{_LINE_COMMENT}|/\*.*?\*/)*+", re.DOTALL)
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")


def _escaped(quote: str) -> str:
    return rf"{quote}(?:[^{quote}\\]|\\.)*+{quote}?"


def _plain(quote: str) -> str:
    return rf"{quote}[^{quote}]*+{quote}?"


def _tokens(*quoted: str) -> re.Pattern[str]:
    return re.compile("|".join([_COMMENTS, *quoted, ";"]), re.DOTALL)


_TAG_NAME = r"(?:[A-Za-z_]\w*+)?"


class Quoting(Enum):
    """How a family of engines ends a quoted string."""

    HIVE = _tokens(_escaped("'"), _escaped('"'), _plain("`"))
    STANDARD = _tokens(
        r"(?<!\w)[eE]" + _escaped("'"),
        _plain("'"),
        _plain('"'),
        rf"(?<![\w$])\$(?P<tag>{_TAG_NAME})\$",
    )


@dataclass(frozen=True, slots=True)
class Statement:
    """One statement without its `;`, and where it starts in the script."""

    text: str
    offset: int

    @property
    def end(self) -> int:
        return self.offset + len(self.text)


def skip_blank(script: str, offset: int = 0) -> int:
    """The offset past any white space, byte order mark and comments."""
    blank = _LEADING.match(script, offset)
    return blank.end() if blank else offset


def statement_start(script: str, offset: int = 0) -> int:
    """The offset past any blanks and empty statements."""
    start = skip_blank(script, offset)
    while script.startswith(";", start):
        start = skip_blank(script, start + 1)
    return start


def statement_at(
    script: str, offset: int, quoting: Quoting, macros: Collection[str] = ()
) -> Statement | None:
    """The next statement from `offset` on, or None when only blanks and `;` remain.

    `macros` are names whose `$name$` is yet to be filled in, and so opens no dollar quote.
    """
    start = offset = statement_start(script, offset)
    if start == len(script):
        return None
    while token := quoting.value.search(script, offset):
        offset = token.end()
        if token.lastgroup == "tag":
            if token["tag"] not in macros and _last_tags(script)[token["tag"]] >= offset:
                offset = script.index(token.group(), offset) + len(token.group())
        elif token.group() == ";":
            return Statement(script[start : token.start()].rstrip(), start)
    return Statement(script[start:].rstrip(), start)


@lru_cache(maxsize=4)
def _last_tags(script: str) -> dict[str, int]:
    """Where each dollar tag last occurs. One that never closes opens nothing, and costs no scan."""
    return {tag[1]: tag.start() for tag in re.finditer(rf"\$({_TAG_NAME})(?=\$)", script)}


def split(script: str, quoting: Quoting = Quoting.HIVE) -> list[Statement]:
    statements = []
    offset = 0
    while statement := statement_at(script, offset, quoting):
        statements.append(statement)
        offset = statement.end
    return statements


def leading_words(script: str, count: int, offset: int = 0) -> tuple[str, ...]:
    """Up to `count` opening keywords, in upper case."""
    words: list[str] = []
    while len(words) < count and (word := _WORD.match(script, skip_blank(script, offset))):
        words.append(word.group().upper())
        offset = word.end()
    return tuple(words)


def position(script: str, offset: int) -> tuple[int, int]:
    """The line and column of an offset, both from 1."""
    line = script.count("\n", 0, offset) + 1
    before = script[script.rfind("\n", 0, offset) + 1 : offset]
    return line, len(before.removeprefix("\ufeff")) + 1


def matches(name: str, pattern: str) -> bool:
    """A SHOW statement's pattern: `*` or `%` is any text, `_` any character, and `|` means or."""
    wildcards = str.maketrans({"%": "*", "_": "?", "[": "[[]", "?": "[?]"})
    choices = pattern.casefold().translate(wildcards).split("|")
    return any(fnmatch.fnmatchcase(name.casefold(), choice.strip()) for choice in choices)
