"""The name patterns of catalog calls."""

import fnmatch
import re

# JDBC's wildcards and escapes, and the two wildcards that impyla and Hive's own tools send.
_WILDCARDS = {"%": "*", ".*": "*", "*": "*", "_": "?"}
_PIECE = re.compile(r"\\(.)|\.\*|.", re.DOTALL)


def matches(name: str, pattern: str | None) -> bool:
    """Case is ignored, and no pattern matches every name."""
    if not pattern:
        return True
    return fnmatch.fnmatchcase(name.casefold(), _PIECE.sub(_as_glob, pattern.casefold()))


def _as_glob(piece: re.Match[str]) -> str:
    if wildcard := _WILDCARDS.get(piece[0]):
        return wildcard
    literal = piece[1] or piece[0]
    return f"[{literal}]" if literal in "*?[" else literal
