"""Sets of characters, as Java's regular expressions name them."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache

LAST = 0x10FFFF


class BeyondRe2(Exception):
    """The message names a feature that RE2 lacks."""


@dataclass(frozen=True, slots=True)
class Characters:
    ranges: tuple[tuple[int, int], ...] = ()  # In order, and apart.
    properties: tuple[str, ...] = ()  # Unicode's, in RE2's spelling. RE2 has the tables.
    is_negated: bool = False  # Only with properties, which we cannot invert ourselves.

    def __or__(self, other: "Characters") -> "Characters":
        if self.is_negated or other.is_negated:
            raise BeyondRe2("a negated Unicode property within a nested class")
        return Characters(_merged(self.ranges + other.ranges), self.properties + other.properties)

    def __and__(self, other: "Characters") -> "Characters":
        if self.properties or other.properties:
            raise BeyondRe2("&& with a Unicode property")
        return ~(~self | ~other)

    def __invert__(self) -> "Characters":
        if self.properties:
            return Characters(self.ranges, self.properties, not self.is_negated)
        starts = [0, *(last + 1 for _, last in self.ranges)]
        ends = [*(first - 1 for first, _ in self.ranges), LAST]
        gaps = zip(starts, ends, strict=True)
        return Characters(tuple((first, last) for first, last in gaps if first <= last))

    @property
    def is_ascii(self) -> bool:
        return not self.properties and all(last < 0x80 for _, last in self.ranges)

    @property
    def may_end_a_line(self) -> bool:
        if self.properties:
            is_visible = all(
                name.startswith("\\p") and name[3] in "LMNPS" for name in self.properties
            )
            return self.is_negated or not is_visible or Characters(self.ranges).may_end_a_line
        return bool((self & LINE_ENDS).ranges)

    def in_either_case(self, beyond_ascii: bool) -> "Characters":
        """Unless the flag `u` is set, Java knows the case of ASCII letters alone."""
        letters = _letters_by_case(0x20000 if beyond_ascii else 0x80)
        held = {
            folded
            for letter, folded in letters.items()
            if any(first <= letter <= last for first, last in self.ranges)
        }
        twins = [(letter, letter) for letter, folded in letters.items() if folded in held]
        return self | Characters(_merged(twins))

    @property
    def re2(self) -> str:
        if not self.ranges and not self.properties:
            return rf"[^\x00-{_spelled(LAST)}]"
        listed = [
            _spelled(first) if first == last else f"{_spelled(first)}-{_spelled(last)}"
            for first, last in self.ranges
        ]
        if len(listed) == 1 and "-" not in listed[0] and not self.properties:
            return listed[0]
        return f"[{'^' * self.is_negated}{''.join([*listed, *self.properties])}]"


def _merged(ranges: Iterable[tuple[int, int]]) -> tuple[tuple[int, int], ...]:
    merged: list[tuple[int, int]] = []
    for first, last in sorted(ranges):
        if merged and first <= merged[-1][1] + 1:
            merged[-1] = merged[-1][0], max(merged[-1][1], last)
        else:
            merged.append((first, last))
    return tuple(merged)


def _spelled(code: int) -> str:
    """No punctuation stays bare, so that all of it in a translated pattern is syntax."""
    return chr(code) if code < 0x80 and chr(code).isalnum() else f"\\x{{{code:X}}}"


@cache
def _letters_by_case(below: int) -> dict[int, str]:
    """The letters that have a case, each with the form that its other cases share."""
    letters = (letter for letter in map(chr, range(below)) if letter.lower() != letter.upper())
    return {
        ord(letter): (letter.upper() if len(letter.upper()) == 1 else letter).lower()[0]
        for letter in letters
    }


def between(first: int, last: int) -> Characters:
    return Characters(((first, last),))


def _listed(spans: str) -> Characters:
    """From the likes of "az|AZ|_"."""
    return Characters(_merged((ord(span[0]), ord(span[-1])) for span in spans.split("|")))


ANY = between(0, LAST)
LINE_ENDS = _listed("\n|\r|\x85|\u2028\u2029")
ESCAPED = {
    "d": _listed("09"),
    "s": _listed("\t\r| "),
    "w": _listed("09|AZ|az|_"),
    "h": _listed("\t| |\xa0|\u1680|\u180e|\u2000\u200a|\u202f|\u205f|\u3000"),
    "v": _listed("\n\r|\x85|\u2028\u2029"),
}
_POSIX = {
    "Lower": "az", "Upper": "AZ", "ASCII": "\0\x7f", "Alpha": "az|AZ", "Digit": "09",
    "Alnum": "09|az|AZ", "Punct": "!/|:@|[`|{~", "Graph": "!~", "Print": " ~", "Blank": " |\t",
    "Cntrl": "\0\x1f|\x7f", "XDigit": "09|af|AF", "Space": "\t\r| ",
}  # fmt: skip
_CATEGORIES = """L Lu Ll Lt Lm Lo M Mn Mc Me N Nd Nl No P Pc Pd Ps Pe Pi Pf Po S Sm Sc Sk So
    Z Zs Zl Zp C Cc Cf Co Cs"""
_SCRIPTS = """Arabic Armenian Bengali Bopomofo Braille Cherokee Common Coptic Cyrillic Devanagari
    Ethiopic Georgian Greek Gujarati Gurmukhi Han Hangul Hebrew Hiragana Inherited Kannada Katakana
    Khmer Lao Latin Malayalam Mongolian Myanmar Oriya Sinhala Syriac Tamil Telugu Thaana Thai
    Tibetan Yi"""
_SYNONYMS = {"IsLetter": "L", "IsDigit": "Nd", "IsPunctuation": "P", "IsControl": "Cc"}


def named(name: str, ignores_case: bool) -> Characters:
    """What stands between the braces of `\\p{...}`."""
    if name in _POSIX:
        posix = _listed(_POSIX[name])
        return posix.in_either_case(beyond_ascii=False) if ignores_case else posix
    bare = _SYNONYMS.get(name, name).removeprefix("Is")
    for prefix in ("script=", "sc=", "general_category=", "gc="):
        bare = bare.removeprefix(prefix)
    if bare.title() in _SCRIPTS.split():
        return Characters(properties=(f"\\p{{{bare.title()}}}",))
    if bare not in _CATEGORIES.split():
        raise BeyondRe2(f"\\p{{{name}}}")
    cased = ("Lu", "Ll", "Lt")
    categories = cased if ignores_case and bare in cased else (bare,)
    return Characters(properties=tuple(f"\\p{{{category}}}" for category in categories))


def negated(characters: Characters) -> Characters:
    """In a form that can still join others in a class."""
    if len(characters.properties) == 1 and not characters.ranges:
        return Characters(properties=(characters.properties[0].replace("\\p", "\\P"),))
    return ~characters
