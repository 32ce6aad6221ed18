"""Finds the strings, comments and statement marks of a script, by its dialect's rules."""

import re
from collections.abc import Collection, Iterator
from functools import cache
from typing import NamedTuple

from querybeat.caching import MEGABYTE, Cache, cached
from querybeat.sql.quoting import Quoting, Rules, quoted_pattern

TAG_NAME = r"(?:[A-Za-z_]\w*+)?"
_COMMENT_OPENING = re.compile(r"--|/\*")
_DEEPEST_COMMENT = 10
_NEARBY_CHARS = 4000


class Span(NamedTuple):
    # "comment", "string", "name", "semicolon" or "separator", or "unclosed" for a comment or a
    # quote that runs to the end of the script.
    kind: str
    start: int
    end: int


def _block_comment(rules: Rules) -> str:
    if rules.versioned_comments:
        return r"/\*(?!M?!).*?\*/"
    if not rules.nested_comments:
        return r"/\*.*?\*/"
    pattern = "(?!)"
    for _ in range(_DEEPEST_COMMENT):
        pattern = rf"/\*(?:[^*/]++|\*(?!/)|/(?!\*)|{pattern})*+\*/"
    return pattern


def _separator_line(rules: Rules) -> str:
    return rf"(?m:^)[ \t]*+(?i:{rules.separator})[ \t;]*+(?:--[^\r\n]*+)?(?=[\r\n]|\Z)"


@cache
def _span_pattern(quoting: Quoting, in_command: bool) -> re.Pattern[str]:
    rules = quoting.value
    comments = [rf"(?:{rules.line_comment})[^\r\n]*+", _block_comment(rules)]
    strings = [quoting.string_pattern]
    openings = [f"[{re.escape(rules.string_quotes + rules.name_quotes)}]", r"/\*"]
    if rules.versioned_comments:  # Only their marks are comments.
        comments += (r"/\*M?!\d*", r"\*/(?!\*)")
    if rules.other_string:
        strings.append(rules.other_string)
        openings.append(r"(?<![\w$#])[nN]?[qQ]'")
    if rules.postgres_strings:
        escaped = quoted_pattern("'", escapes=True)
        strings += (rf"(?<!\w)[eE](?:{escaped})", rf"(?<![\w$])\$(?P<tag>{TAG_NAME})\$")
        openings.append(r"(?<!\w)[eE]'")
    if in_command:  # A path or a value may hold /* and --.
        comments, openings = [r"(?<!\S)--[^\r\n]*+"], openings[:1]
    kinds = {
        "separator": _separator_line(rules) if rules.separator else "",
        "escape": r"\\." if in_command else "",
        "comment": "|".join(comments),
        "string": "|".join(strings),
        "name": quoting.name_pattern,
        "unclosed": f"(?:{'|'.join(openings)}).*",
        "semicolon": ";",
    }
    choices = "|".join(f"(?P<{kind}>{pattern})" for kind, pattern in kinds.items() if pattern)
    # The look-ahead passes over plain text several times faster than the choices would.
    ahead = "" if rules.separator else r"(?=[-/;'\"`$eE#*\[\\])"
    return re.compile(f"{ahead}(?:{choices})", re.DOTALL)


@cache
def _blank_pattern(quoting: Quoting) -> re.Pattern[str]:
    """A comment that never closes is not blank: it would hide the rest of a script."""
    rules = quoting.value
    blanks = [r"[\s\ufeff]+", rf"(?:--|{rules.line_comment})[^\r\n]*+", _block_comment(rules)]
    if rules.separator:  # White space goes line by line, to stop where a separator may start.
        blanks[:1] = (_separator_line(rules), r"[^\S\n]+|[\n\ufeff]")
    return re.compile(f"(?:{'|'.join(blanks)})*+", re.DOTALL)


def skip_blank(script: str, offset: int = 0, quoting: Quoting = Quoting.HIVE) -> int:
    """The offset past any white space, byte order mark, comments and separator lines."""
    blank = _blank_pattern(quoting).match(script, offset)
    return blank.end() if blank else offset


def spans(
    script: str, quoting: Quoting, offset: int = 0, macros: Collection[str] = ()
) -> Iterator[Span]:
    """Each span from `offset` on, where a statement must start.

    In one of Hive's commands, a backslash with the character after it is a span of the kind
    "escape". `macros` are names whose `$name$` is yet to be filled in, and opens no dollar quote.
    """
    sql = _span_pattern(quoting, in_command=False)
    command_start = _command_start(script, offset, quoting)
    while True:
        in_command = command_start is not None and not _comment_first(script, offset, command_start)
        pattern = _span_pattern(quoting, in_command=True) if in_command else sql
        if not (found := pattern.search(script, offset)):
            return
        start, offset = found.span()
        if script[start] == "$":
            if found["tag"] in macros or not _is_closed(script, found):
                continue
            offset = script.index(found[0], offset) + len(found[0])
        yield Span(str(found.lastgroup), start, offset)
        if found.lastgroup == "semicolon":
            command_start = _command_start(script, offset, quoting)


def _command_start(script: str, offset: int, quoting: Quoting) -> int | None:
    """Where the next statement's first word is, if it is a command and not SQL."""
    if not quoting.value.command:
        return None
    start = skip_blank(script, offset, quoting)
    return start if re.compile(quoting.value.command, re.I).match(script, start) else None


def _comment_first(script: str, offset: int, command_start: int) -> bool:
    """Comments before a command are read as in SQL."""
    return bool(_COMMENT_OPENING.search(script, offset, command_start))


def _is_closed(script: str, opening: re.Match[str]) -> bool:
    """Most close nearby, which spares a scan of a script that changes as it is filled in."""
    start = opening.end()
    is_near = script.find(opening[0], start, start + _NEARBY_CHARS) >= 0
    return is_near or _last_tags(script)[opening["tag"]] >= start


@cached(Cache(4 * MEGABYTE))
def _last_tags(script: str) -> dict[str, int]:
    """Where each dollar tag last occurs. One that never closes opens nothing, and costs no scan."""
    return {tag[1]: tag.start() for tag in re.finditer(rf"\$({TAG_NAME})(?=\$)", script)}


def code_of(
    text: str, quoting: Quoting, macros: Collection[str] = (), *, keep_names: bool = False
) -> str:
    """The text with a blank for each comment, and with all that is quoted emptied."""
    stand_ins = {"comment": " ", "string": "''", "unclosed": "''", "escape": "_"}
    if not keep_names:
        stand_ins["name"] = '""'
    parts: list[str] = []
    copied = 0
    for kind, start, end in spans(text, quoting, 0, macros):
        if kind in stand_ins:
            parts += (text[copied:start], stand_ins[kind])
            copied = end
    return "".join(parts) + text[copied:]
