"""Finds the strings, comments and statements of a script without parsing it."""

import fnmatch
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from querybeat.sql.quoting import Quoting, quoted_pattern

_LINE_COMMENT = r"--[^\r\n]*+"
# A comment that never closes is not blank: it would hide the rest of a script without a word.
_BLANK = re.compile(rf"(?:[\s\ufeff]+|{_LINE_COMMENT}|/\*.*?\*/)*+", re.DOTALL)
_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_TAG_NAME = r"(?:[A-Za-z_]\w*+)?"
_CREATED = re.compile(r"\b(?:(?P<routine>TRIGGER|FUNCTION|PROCEDURE)|TABLE|VIEW|INDEX|SCHEDULED)\b")
_BEGIN = re.compile(r"\bBEGIN\b")


def _span_pattern(quoting: Quoting) -> re.Pattern[str]:
    """What never closes runs to the end of the script, for the engine to refuse."""
    rules = quoting.value
    strings = f"{quoting.string_pattern}|[{rules.string_quotes}].*"
    if rules.postgres_strings:
        escaped = quoted_pattern("'", escapes=True)
        strings = rf"(?<!\w)[eE](?:{escaped}|'.*)|(?<![\w$])\$(?P<tag>{_TAG_NAME})\$|{strings}"
    kinds = {
        "comment": rf"{_LINE_COMMENT}|/\*.*?(?:\*/|\Z)",
        "string": strings,
        "name": f"{quoting.name_pattern}|[{rules.name_quotes}].*",
        "semicolon": ";",
    }
    choices = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items())
    # The look-ahead passes over plain text several times faster than the choices would.
    return re.compile(rf"(?=[-/;'\"`$eE])(?:{choices})", re.DOTALL)


_SPANS = {quoting: _span_pattern(quoting) for quoting in Quoting}


class Span(NamedTuple):
    kind: str  # "comment", "string", "name" or "semicolon".
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Piece:
    """One statement's text without its `;`, and where it starts in the script."""

    text: str
    offset: int

    @property
    def end(self) -> int:
        return self.offset + len(self.text)


def spans(
    script: str, quoting: Quoting, offset: int = 0, macros: Collection[str] = ()
) -> Iterator[Span]:
    """Each comment, string, quoted name and semicolon from `offset` on.

    `macros` are names whose `$name$` is yet to be filled in, and so opens no dollar quote.
    """
    pattern = _SPANS[quoting]
    while found := pattern.search(script, offset):
        start, offset = found.span()
        if script[start] == "$":
            if found["tag"] in macros or _last_tags(script)[found["tag"]] < offset:
                continue
            offset = script.index(found[0], offset) + len(found[0])
        yield Span(str(found.lastgroup), start, offset)


@lru_cache(maxsize=4)
def _last_tags(script: str) -> dict[str, int]:
    """Where each dollar tag last occurs. One that never closes opens nothing, and costs no scan."""
    return {tag[1]: tag.start() for tag in re.finditer(rf"\$({_TAG_NAME})(?=\$)", script)}


def code_of(
    text: str, quoting: Quoting, macros: Collection[str] = (), *, keep_names: bool = False
) -> str:
    """The text with a blank for each comment, and with all that is quoted emptied."""
    stand_ins = {"comment": " ", "string": "''"}
    if not keep_names:
        stand_ins["name"] = '""'
    parts: list[str] = []
    copied = 0
    for kind, start, end in spans(text, quoting, 0, macros):
        if kind in stand_ins:
            parts += (text[copied:start], stand_ins[kind])
            copied = end
    return "".join(parts) + text[copied:]


def skip_blank(script: str, offset: int = 0) -> int:
    """The offset past any white space, byte order mark and comments."""
    blank = _BLANK.match(script, offset)
    return blank.end() if blank else offset


def statement_start(script: str, offset: int = 0) -> int:
    """The offset past any blanks and empty statements."""
    start = skip_blank(script, offset)
    while script.startswith(";", start):
        start = skip_blank(script, start + 1)
    return start


def statement_at(
    script: str, offset: int, quoting: Quoting, macros: Collection[str] = ()
) -> Piece | None:
    """The next statement from `offset` on, or None when only blanks and `;` remain."""
    start = statement_start(script, offset)
    if start == len(script):
        return None
    if script.find(";", start) < 0:
        return Piece(script[start:].rstrip(), start)
    found = spans(script, quoting, start, macros)
    semicolons = (span.start for span in found if span.kind == "semicolon")
    end = next(semicolons, len(script))
    if _opens_routine_body(script[start:end], quoting):
        # The body has semicolons of its own, and the last one follows END.
        words: list[str] = []
        while words != ["END"] and end < len(script):
            part_start, end = end + 1, next(semicolons, len(script))
            words = code_of(script[part_start:end], quoting).upper().split()
    return Piece(script[start:end].rstrip(), start)


def _opens_routine_body(text: str, quoting: Quoting) -> bool:
    if text[:6].upper() != "CREATE":
        return False
    code = code_of(text, quoting).upper()
    created = _CREATED.search(code)
    if not (created and created["routine"] and _BEGIN.search(code, created.end())):
        return False
    return code.split()[-3:] != ["BEGIN", "ATOMIC", "END"]


def statement_from(script: str, offset: int, quoting: Quoting) -> Piece:
    """The next statement with the comments before it, which may be hints. There must be one."""
    piece = statement_at(script, offset, quoting)
    assert piece is not None
    text = script[offset : piece.end].lstrip("\ufeff; \t\r\n")
    return Piece(text, piece.end - len(text))


def split(script: str, quoting: Quoting = Quoting.HIVE) -> list[Piece]:
    pieces = []
    offset = 0
    while piece := statement_at(script, offset, quoting):
        pieces.append(piece)
        offset = piece.end
    return pieces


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
