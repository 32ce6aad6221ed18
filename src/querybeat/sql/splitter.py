"""Finds the statements of a script without parsing it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from querybeat.sql.quoting import Quoting
from querybeat.sql.scanning import Span
from querybeat.sql.scanning import code_of as code_of
from querybeat.sql.scanning import skip_blank as skip_blank
from querybeat.sql.scanning import spans as spans
from querybeat.sql.wildcards import fits

_WORD = re.compile(r"[A-Za-z_][A-Za-z0-9_]*")
_BEGIN = re.compile("BEGIN", re.IGNORECASE)
_DELIMITER = re.compile(r"DELIMITER(?:[ \t]+(?P<mark>\S+)|\s*\Z)", re.IGNORECASE)
_ABOUT_SCHEDULES = re.compile(r"(?:\w+\s+){1,3}SCHEDULED\s+QUER(?:Y|IES)\b", re.IGNORECASE)
_ROUTINE_TOKEN = re.compile(r"[.@]?\w+|\S")
_ROUTINE_KINDS = {"TRIGGER", "FUNCTION", "PROCEDURE", "EVENT"}
_BEFORE_A_STATEMENT = {";", ":", "BEGIN", "ATOMIC", "THEN", "ELSE", "DO", "LOOP", "REPEAT"}
_ENDED_BY_NAME = {"IF", "CASE", "LOOP", "WHILE", "REPEAT", "FOR"}


@dataclass(frozen=True, slots=True)
class Piece:
    """One statement's text without its `;`, and where it starts in the script."""

    text: str
    offset: int

    @property
    def end(self) -> int:
        return self.offset + len(self.text)


def statement_start(script: str, offset: int = 0, quoting: Quoting = Quoting.HIVE) -> int:
    """The offset past any blanks and empty statements."""
    start = skip_blank(script, offset, quoting)
    while script.startswith(";", start):
        start = skip_blank(script, start + 1, quoting)
    return start


def statement_at(
    script: str, offset: int, quoting: Quoting, macros: Collection[str] = ()
) -> Piece | None:
    """The next statement from `offset` on, or None when only blanks and `;` remain.

    All from MySQL's `DELIMITER //` to its `DELIMITER ;` is one piece, for `delimited` to take
    apart, so that each piece can be read without knowing those before it.
    """
    start = statement_start(script, offset, quoting)
    if start == len(script):
        return None
    return Piece(script[start : _end_of(script, start, quoting, macros)].rstrip(), start)


def _end_of(script: str, start: int, quoting: Quoting, macros: Collection[str]) -> int:
    rules = quoting.value
    if rules.delimiter_command and _DELIMITER.match(script, start):
        return _read_delimited(script, start, quoting)[1]
    if not rules.separator and script.find(";", start) < 0:
        return len(script)
    marks = _marks(script, start, quoting, macros)
    mark = next(marks)
    if mark.kind != "semicolon" or not (rules.batch or _BEGIN.search(script, start, mark.start)):
        return mark.start
    code = code_of(script[start : mark.start], quoting, macros).upper().lstrip()
    if follows(rules.batch, code):
        while mark.kind == "semicolon" and not _ends_batch(script, mark, quoting):
            mark = next(marks)
    elif follows(rules.routine, code):
        depth = _open_blocks(code, 0)
        while depth and mark.kind == "semicolon":
            part_start, mark = mark.end, next(marks)
            part = code_of(script[part_start : mark.start], quoting, macros)
            depth = _open_blocks(part.upper(), depth)
    return mark.start


def follows(rule: str, code: str) -> bool:
    """Whether a dialect has this rule, and a statement's code in upper case falls under it."""
    return bool(rule and re.search(rule, code, re.VERBOSE | re.DOTALL))


def _marks(script: str, start: int, quoting: Quoting, macros: Collection[str]) -> Iterator[Span]:
    """The places where a statement could end. The last is the end of the script."""
    for span in spans(script, quoting, start, macros):
        if span.kind in ("semicolon", "separator"):
            yield span
    yield Span("end", len(script), len(script))


def _ends_batch(script: str, semicolon: Span, quoting: Quoting) -> bool:
    """Whether a separator, a statement about schedules or nothing comes next."""
    following = skip_blank(script, semicolon.end, quoting)
    between = spans(script[semicolon.start : following], quoting)
    return (
        following == len(script)
        or any(span.kind == "separator" for span in between)
        or bool(_ABOUT_SCHEDULES.match(script, following))
    )


def _open_blocks(part: str, depth: int) -> int:
    """How many of a routine's BEGINs are open after one more part between semicolons.

    Both words may also name a column, and END also closes a CASE expression. So they count only
    where a statement could start, and BEGIN also at the end of a routine's or a handler's heading.
    """
    tokens = [";", *_ROUTINE_TOKEN.findall(part), ";"]
    in_heading, brackets = False, 0
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        brackets += (token == "(") - (token == ")")
        if brackets:
            continue
        if token == "HANDLER" or (token in _ROUTINE_KINDS and not depth):
            in_heading = True
        elif token == "BEGIN" and (in_heading or before in _BEFORE_A_STATEMENT):
            depth, in_heading = depth + 1, False
        elif token == "END" and before in (";", "BEGIN", "ATOMIC") and after not in _ENDED_BY_NAME:
            depth = max(depth - 1, 0)
    return depth


def delimited(piece: Piece, quoting: Quoting) -> list[Piece]:
    """The statements under a piece's DELIMITER commands, or the piece itself if it has none."""
    start = skip_blank(piece.text, 0, quoting)
    if not (quoting.value.delimiter_command and _DELIMITER.match(piece.text, start)):
        return [piece]
    inner, _ = _read_delimited(piece.text, start, quoting)
    return [Piece(each.text, piece.offset + each.offset) for each in inner]


def _read_delimited(script: str, offset: int, quoting: Quoting) -> tuple[list[Piece], int]:
    """The statements from a DELIMITER on, and the offset of the `;` that ends its effect."""
    pieces: list[Piece] = []
    delimiter = ";"
    while (start := skip_blank(script, offset, quoting)) < len(script):
        if command := _DELIMITER.match(script, start):
            delimiter, offset = command["mark"] or ";", command.end()
            if command["mark"] == ";":
                return pieces, command.start("mark")
            continue
        end = _find_in_code(script, delimiter, start, quoting)
        if text := script[start:end].rstrip("; \t\r\n"):
            pieces.append(Piece(text, start))
        offset = min(end + len(delimiter), len(script))
    return pieces, len(script)


def _find_in_code(script: str, text: str, offset: int, quoting: Quoting) -> int:
    """Where it first starts outside quotes and comments, or else the end of the script."""
    while (found := script.find(text, offset)) >= 0:
        before = script[offset : found + 1]  # Not the whole rest, for each statement anew.
        last = max(spans(before, quoting), key=lambda span: span.end, default=None)
        if not (last and last.start < found - offset < last.end):
            return found
        offset = next(spans(script, quoting, offset + last.start)).end
    return len(script)


def statement_from(script: str, offset: int, quoting: Quoting) -> Piece:
    """The next statement with the comments before it, which may be hints. There must be one."""
    piece = statement_at(script, offset, quoting)
    assert piece is not None
    if quoting.value.separator:
        for span in spans(script[: piece.offset], quoting, offset):
            if span.kind == "separator":
                offset = span.end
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
    return any(fits(name.casefold(), choice.strip()) for choice in choices)
