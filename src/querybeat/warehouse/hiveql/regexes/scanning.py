"""Reads the parts of a Java pattern that stand for one character."""

import re
from functools import reduce
from operator import and_, or_

from querybeat.warehouse.hiveql.regexes import classes
from querybeat.warehouse.hiveql.regexes.classes import BeyondRe2, Characters

_QUOTED = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f", "a": "\a", "e": "\x1b"}
_HEX = "[0-9a-fA-F]"


class Malformed(Exception):
    """The message says what Java would not accept either."""


def _unquoted(found: re.Match[str]) -> str:
    if found[1] is None:
        return found[0]
    return "".join(f"\\x{{{ord(character):x}}}" for character in found[1])


class Scanner:
    def __init__(self, java: str) -> None:
        self._java = _QUOTED.sub(_unquoted, java)
        self._position = 0
        self.flags: frozenset[str] = frozenset()

    def peek(self, shape: str) -> re.Match[str] | None:
        if "x" in self.flags and (comments := self._match(r"(?:[ \t-\r]|#[^\n\r]*)+")):
            self._position = comments.end()
        return self._match(shape)

    def take(self, shape: str) -> re.Match[str] | None:
        if found := self.peek(shape):
            self._position = found.end()
        return found

    def _match(self, shape: str) -> re.Match[str] | None:
        return re.compile(shape, re.DOTALL).match(self._java, self._position)

    def characters(self) -> Characters:
        if self.take(r"\."):
            return classes.ANY if "s" in self.flags else ~classes.LINE_ENDS
        if named := self._named_or_bracketed():
            return named
        code = self._code()
        return self._range(code, code)

    def _named_or_bracketed(self) -> Characters | None:
        if self.take(r"\["):
            return self._bracketed()
        if found := self.take(r"\\([dswhvDSWHV])"):
            named = classes.ESCAPED[found[1].lower()]
        elif found := self.take(r"\\([pP])(?:\{([^}]*)\}|(\w))"):
            named = classes.named(found[2] or found[3] or "", "i" in self.flags)
        else:
            return None
        return classes.negated(named) if found[1].isupper() else named

    def _bracketed(self) -> Characters:
        is_negated = self.take(r"\^")
        sides: list[list[Characters]] = [[]]  # Of `&&`.
        while not (any(sides) and self.take(r"\]")):
            if self.peek(r"\Z"):
                raise Malformed("a [ is not closed")
            if self.take("&&"):
                sides.append([])
            else:
                sides[-1].append(self._named_or_bracketed() or self._one_or_range())
        members = reduce(and_, [reduce(or_, side) for side in sides if side])
        return ~members if is_negated else members

    def _one_or_range(self) -> Characters:
        first = self._code()
        last = self._code() if self.take(r"-(?![][]|\Z)") else first
        if last < first:
            raise Malformed("a range runs backwards")
        return self._range(first, last)

    def _range(self, first: int, last: int) -> Characters:
        characters = classes.between(first, last)
        return characters.in_either_case("u" in self.flags) if "i" in self.flags else characters

    def _code(self) -> int:
        if found := self.take(rf"\\u([dD][89abAB]{_HEX}{{2}})\\u([dD][c-fC-F]{_HEX}{{2}})"):
            return ord(bytes.fromhex(found[1] + found[2]).decode("utf-16-be"))
        if found := self.take(rf"\\u({_HEX}{{4}})|\\x({_HEX}{{2}})|\\x\{{({_HEX}+)\}}"):
            code = int(found[1] or found[2] or found[3], 16)
            if code > classes.LAST:
                raise Malformed(f"{found[0]} is no character")
            return code
        if found := self.take(r"\\0([0-3]?[0-7]{1,2})"):
            return int(found[1], 8)
        if found := self.take(r"\\c(.)"):
            return ord(found[1]) ^ 64
        if found := self.take(r"\\([tnrfae])"):
            return ord(_CONTROLS[found[1]])
        if found := self.take(r"\\([^a-zA-Z0-9])|([^\\])"):
            return ord(found[1] or found[2])
        if self.take(r"\\[1-9k]"):
            raise BeyondRe2("a backreference")
        if found := self.take(r"\\[GNX]"):
            raise BeyondRe2(found[0])
        found = self.take(r"\\.")
        raise Malformed(f"{found[0]} means nothing" if found else "it ends with a backslash")
