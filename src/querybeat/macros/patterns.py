"""The regular expressions that cannot backtrack, such as /-/g, /[: ]/g and /^0+/."""

import re
from dataclasses import dataclass

from querybeat import limits
from querybeat.errors import Invalid
from querybeat.macros.values import Builtin

_PATTERN_CHARS = 100
_SUBJECT_CHARS = 1000

_ESCAPE = r"\\[dDwWsStnr]|\\[^A-Za-z0-9]"
_ATOM = rf"(?:{_ESCAPE}|\[\^?+(?:{_ESCAPE}|(?!--|&&|~~|\|\|)[^\\\[\]])+\]|[^\\^$*+?(){{}}\[\]|])"
_SIMPLE = re.compile(rf"/(?P<run>\^?{_ATOM}+)(?P<repeat>[+*]?)(?P<end>\$?)/(?P<flags>g?i?|ig)")


@dataclass(frozen=True)
class Pattern(Builtin):
    source: str
    regex: re.Pattern[str]
    is_global: bool

    def __str__(self) -> str:
        return self.source

    def over(self, text: str) -> re.Pattern[str]:
        """The expression, once it is known to be quick over this text."""
        limits.check(len(text), _SUBJECT_CHARS, "characters for a regular expression to search")
        return self.regex


def compile_pattern(source: str) -> Pattern:
    limits.check(len(source), _PATTERN_CHARS, "characters in a regular expression")
    parts = _SIMPLE.fullmatch(source)
    if parts is None:
        raise Invalid(
            f"The regular expression {source!r} is not supported. Use characters, classes, ^ and "
            "$, with at most one + or * at the end. Literal text needs its own quotes."
        )
    repeat = parts["repeat"] and parts["repeat"] + "+"  # Possessive.
    end = parts["end"] and r"\Z"
    flags = re.ASCII | (re.IGNORECASE if "i" in parts["flags"] else 0)
    try:
        regex = re.compile(parts["run"] + repeat + end, flags)
    except re.error as error:
        raise Invalid(f"The regular expression {source!r} is faulty: {error.msg}.") from None
    return Pattern(source, regex, "g" in parts["flags"])
