"""What takes the place of a match. Java writes a group as `$1` and escapes with a backslash."""

import re
from dataclasses import dataclass

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.hiveql.bindings import bind, refusal
from querybeat.warehouse.hiveql.regexes.reading import Regex
from querybeat.warehouse.hiveql.types import INT, STRING, array_of, struct_of
from querybeat.warehouse.hiveql.values import Value, text

_PARTS = array_of(struct_of([("words", STRING), ("number", INT)]))
_PIECE = re.compile(r"\$([0-9]+)|\$\{(\w+)\}|\\(.)|([^$\\]+|.)", re.DOTALL)
_COMPUTED = r"""list_transform(
    regexp_extract_all($java, '(?s)[$][\d{]|\\.|[^$\\]+|.'),
    lambda piece: CASE
        WHEN piece = '${' THEN error($named)
        WHEN piece LIKE '$_' THEN {'words': NULL, 'number': CAST(piece[2] AS INTEGER)}
        ELSE {'words': if(piece[1] = '\', piece[-1], piece), 'number': NULL} END)"""
_MOST_GROUPS_IN_RE2 = 9


@dataclass(frozen=True, slots=True)
class Replacement:
    parts: Value  # Each has either words or the number of a group.
    groups: set[int] | None  # Those that it uses, unless it is computed.
    re2: Value | None  # For DuckDB's `regexp_replace`, if that can say it.

    @property
    def is_empty(self) -> bool:
        return self.re2 is not None and self.re2.literal == ""


def of_parts(parts: list[str | int]) -> Replacement:
    listed = [
        f"{{'words': {text(part).sql}, 'number': NULL}}"
        if isinstance(part, str)
        else f"{{'words': NULL, 'number': {part}}}"
        for part in parts
    ]
    constant = Value(f"CAST([{', '.join(listed)}] AS {_PARTS.sql})", _PARTS)
    groups = {part for part in parts if isinstance(part, int)}
    if max(groups, default=0) > _MOST_GROUPS_IN_RE2:
        return Replacement(constant, groups, None)
    re2 = (part.replace("\\", "\\\\") if isinstance(part, str) else f"\\{part}" for part in parts)
    return Replacement(constant, groups, text("".join(re2)))


def read(java: Value, regex: Regex | None) -> Replacement:
    if not isinstance(java.literal, str):
        named = refusal("${name} in a replacement that is computed")
        return Replacement(bind(_COMPUTED, _PARTS, java=java, named=named), None, None)
    parts: list[str | int] = []
    for digits, name, escaped, words in _PIECE.findall(java.literal):
        if digits:
            parts += _group_and_digits(digits, regex)
        elif name and regex and name in regex.names:
            parts.append(regex.names[name])
        elif name:
            raise _no_group(name)
        else:
            parts.append(escaped or words)
    return of_parts(parts)


def _group_and_digits(digits: str, regex: Regex | None) -> list[str | int]:
    """Java reads as many digits as still name a group."""
    size = 1
    while regex and size < len(digits) and int(digits[: size + 1]) <= regex.groups:
        size += 1
    if regex and int(digits[:size]) > regex.groups:
        raise _no_group(digits[:size])
    return [int(digits[:size]), digits[size:]]


def _no_group(name: str) -> StatementFailed:
    return StatementFailed(
        f"The replacement asks for group {name}, which the regular expression does not have. "
        "For a dollar sign, write \\\\$."
    )
