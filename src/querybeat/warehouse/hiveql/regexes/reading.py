"""Reads a Java pattern, and spells it for RE2."""

import re
from dataclasses import dataclass, field, replace
from itertools import takewhile

from querybeat.warehouse.hiveql.regexes import classes
from querybeat.warehouse.hiveql.regexes.classes import BeyondRe2
from querybeat.warehouse.hiveql.regexes.scanning import Malformed, Scanner

LINE_END = r"(?:\r\n|[\n\r\x{85}\x{2028}\x{2029}])"
ODD_LINE_END = r"[\r\x{85}\x{2028}\x{2029}]"
FOREIGN_LETTER = r"[^\x00-\x7F\pC\pP\pS\pZ\p{No}\p{Nl}]"
_MOST_REPEATS = 1000  # RE2's limit.
_QUANTIFIER = r"[*+?]|\{(\d+)(?:,(\d*))?\}"


@dataclass(frozen=True, slots=True)
class Doubt:
    """In a text where `sign` is found, RE2 may match otherwise than Java."""

    sign: str
    feature: str


_PAST_DOLLAR = Doubt(f"{LINE_END}$", "matching past a $ in a text that ends with a line end")


@dataclass(frozen=True, slots=True)
class Piece:
    re2: str
    may_be_empty: bool = False
    fits_anywhere: bool = False  # It matches the empty text, whatever stands around.
    prefers_empty: bool = False  # It may try the empty match before a longer one.
    takes_line_end: bool = False
    is_ascii: bool = True
    repeats: int = 1

    @property
    def has_dollar(self) -> bool:
        return "$" in self.re2.replace("(?m:$)", "")


@dataclass(slots=True)
class Regex:
    """A bare `$` in `whole.re2` is Java's, which also matches before a last line end."""

    whole: Piece = Piece("")
    groups: int = 0
    names: dict[str, int] = field(default_factory=dict)
    doubts: list[Doubt] = field(default_factory=list)
    # Java leaves a loop after an empty turn, and keeps what that turn captured. RE2 does neither.
    has_unsure_ends: bool = False
    unsure_groups: set[int] = field(default_factory=set)


def read(java: str) -> Regex:
    reader = _Reader(java)
    regex = reader.regex
    regex.whole = reader.alternatives()
    if reader.take(r"\)"):
        raise Malformed("a ) closes nothing")
    if "(?m:" in regex.whole.re2:
        regex.doubts.append(Doubt(ODD_LINE_END, "(?m) over other line ends than \\n"))
    if "(?m:^)" in regex.whole.re2 and regex.whole.may_be_empty:
        regex.doubts.append(Doubt(r"(?:^|\n)$", "(?m)^ over an empty last line"))
    if regex.whole.has_dollar and r"\z" in regex.whole.re2:
        regex.doubts.append(_PAST_DOLLAR)
    return regex


def without_groups(re2: str) -> str:
    return re.sub(r"\((?!\?)", "(?:", re2)


def _assertion(re2: str) -> Piece:
    return Piece(re2, may_be_empty=True)


def _in_a_row(pieces: list[Piece]) -> Piece:
    return Piece(
        "".join(piece.re2 for piece in pieces),
        all(piece.may_be_empty for piece in pieces),
        all(piece.fits_anywhere for piece in pieces),
        all(piece.may_be_empty for piece in pieces)
        and any(piece.prefers_empty for piece in pieces),
        any(piece.takes_line_end for piece in pieces),
        all(piece.is_ascii for piece in pieces),
        max((piece.repeats for piece in pieces), default=1),
    )


def _boundary_doubt(pieces: list[Piece], place: int) -> Doubt:
    """To Java `ö` is part of a word. That matters only where one touches the boundary."""

    def is_plain(piece: Piece) -> bool:
        return piece.is_ascii and not re.search(r"\\[bB]", piece.re2)

    before = _in_a_row(list(takewhile(is_plain, reversed(pieces[:place])))[::-1])
    after = _in_a_row(list(takewhile(is_plain, pieces[place + 1 :])))
    sign = FOREIGN_LETTER
    if not after.may_be_empty:
        sign += after.re2
    elif not before.may_be_empty:
        sign = before.re2 + sign
    return Doubt(sign, "\\b or \\B beside a letter beyond ASCII")


class _Reader(Scanner):
    def __init__(self, java: str) -> None:
        super().__init__(java)
        self.regex = Regex()

    def alternatives(self) -> Piece:
        choices = [self._sequence()]
        while self.take(r"\|"):
            choices.append(self._sequence())
        return replace(
            _in_a_row(choices),
            re2="|".join(choice.re2 for choice in choices),
            may_be_empty=any(choice.may_be_empty for choice in choices),
            fits_anywhere=any(choice.fits_anywhere for choice in choices),
            prefers_empty=choices[-1].prefers_empty
            or any(each.may_be_empty for each in choices[:-1]),
        )

    def _sequence(self) -> Piece:
        pieces: list[Piece] = []
        while not self.peek(r"[|)]|\Z"):
            if found := self.take(r"\(\?([a-zA-Z]*)(?:-([a-zA-Z]*))?\)"):
                self._set_flags(found)
            else:
                first_group = self.regex.groups + 1
                pieces.append(self._quantified(self._atom(), first_group))
        for place, piece in enumerate(pieces):
            if re.fullmatch(r"\\[bB]|\(\?:\\[bB]\)\W.*", piece.re2):
                self.regex.doubts.append(_boundary_doubt(pieces, place))
            if piece.has_dollar and _in_a_row(pieces[place + 1 :]).takes_line_end:
                self.regex.doubts.append(_PAST_DOLLAR)
        return _in_a_row(pieces)

    def _set_flags(self, found: re.Match[str]) -> None:
        if unknown := set(found[1]) - set("imsux"):
            raise BeyondRe2(f"the flag {min(unknown)}")
        self.flags = (self.flags | set(found[1])) - set(found[2] or "")

    def _atom(self) -> Piece:
        if self.take(r"\("):
            return self._group()
        if found := self.take(r"[$^]"):
            return _assertion(f"(?m:{found[0]})" if "m" in self.flags else found[0])
        if found := self.take(r"\\[AbBzZ]"):
            return _assertion("$" if found[0] == r"\Z" else found[0])
        if self.take(r"\\R"):
            return Piece(
                rf"(?:\r\n|{classes.ESCAPED['v'].re2})", takes_line_end=True, is_ascii=False
            )
        if found := self.take(_QUANTIFIER):
            raise Malformed(f"{found[0]} has nothing to repeat")
        characters = self.characters()
        return Piece(
            characters.re2, takes_line_end=characters.may_end_a_line, is_ascii=characters.is_ascii
        )

    def _group(self) -> Piece:
        outer_flags, opening = self.flags, "(?:"
        if self.take(r"\?<?[=!]"):
            raise BeyondRe2("a lookahead or lookbehind")
        if self.take(r"\?>"):
            raise BeyondRe2("an atomic group")
        if found := self.take(r"\?([a-zA-Z]*)(?:-([a-zA-Z]*))?:"):
            self._set_flags(found)
        else:
            opening = "("
            self.regex.groups += 1
            if found := self.take(r"\?P?<(\w+)>"):
                self.regex.names[found[1]] = self.regex.groups
        inside = self.alternatives()
        if not self.take(r"\)"):
            raise Malformed("a ( is not closed")
        self.flags = outer_flags
        return replace(inside, re2=f"{opening}{inside.re2})")

    def _quantified(self, atom: Piece, first_group: int) -> Piece:
        found = self.take(_QUANTIFIER)
        if not found:
            return atom
        if self.take(r"\+"):
            raise BeyondRe2("a possessive quantifier")
        fewest = int(found[1] or found[0] == "+")
        most = int(found[2] or fewest)
        if most < fewest:
            raise Malformed(f"{found[0]} counts backwards")
        repeats = atom.repeats * max(most, 1)
        if repeats > _MOST_REPEATS:
            raise BeyondRe2(f"a count above {_MOST_REPEATS}")
        is_lazy = bool(self.take(r"\?"))
        if most > 1 or found[0] in ("*", "+") or found[2] == "":
            self._note_loop(atom, fewest, first_group)
        quantifier = re.sub(r"\b0+(?=\d)", "", found[0]) + "?" * is_lazy
        is_assertion = atom.may_be_empty and not atom.re2.startswith("(")
        return replace(
            atom,
            re2=(f"(?:{atom.re2})" if is_assertion else atom.re2) + quantifier,
            may_be_empty=atom.may_be_empty or not fewest,
            fits_anywhere=atom.fits_anywhere or not fewest,
            prefers_empty=atom.prefers_empty or (is_lazy and not fewest),
            repeats=repeats,
        )

    def _note_loop(self, body: Piece, fewest: int, first_group: int) -> None:
        if body.has_dollar and body.takes_line_end:
            self.regex.doubts.append(_PAST_DOLLAR)
        if not body.may_be_empty:
            return
        self.regex.unsure_groups.update(range(first_group, self.regex.groups + 1))
        self.regex.has_unsure_ends |= body.prefers_empty
        if fewest > 1 and not body.fits_anywhere and body.re2.startswith("("):
            raise BeyondRe2("a counted group that can match an anchor alone")
