"""Java's regular expressions for RE2, which DuckDB uses."""

import re

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.hiveql.refusals import too_deep, unsupported
from querybeat.warehouse.hiveql.regexes import reading
from querybeat.warehouse.hiveql.regexes.classes import BeyondRe2
from querybeat.warehouse.hiveql.regexes.reading import Regex
from querybeat.warehouse.hiveql.regexes.scanning import Malformed
from querybeat.warehouse.hiveql.types import STRING
from querybeat.warehouse.hiveql.values import Value, fill, text

_REPLACEMENT = r"""array_to_string(list_transform(
    regexp_extract_all($1, '(?s)[$]\d|\\.|.'),
    lambda piece: CASE
        WHEN length(piece) = 1 OR piece = '\\' THEN piece
        WHEN piece[1] = '\' THEN piece[2]
        ELSE '\' || piece[2] END), '')"""


def read(java: str) -> Regex:
    try:
        return reading.read(java)
    except BeyondRe2 as feature:
        raise unsupported(f"{feature} in the regular expression {java!r}") from None
    except Malformed as fault:
        raise StatementFailed(
            f"The regular expression {java!r} is not valid: {fault}. To match a character such as "
            "( or * itself, write two backslashes before it."
        ) from None
    except RecursionError:
        raise too_deep() from None


def pattern(java: Value) -> Value:
    """A pattern that is computed goes as it is, and DuckDB refuses what RE2 cannot read."""
    return text(read(java.literal).whole.re2) if isinstance(java.literal, str) else java


def replacement(java: Value) -> Value:
    """Java writes a group as `$1` and escapes with a backslash. RE2 writes a group as `\\1`."""
    if isinstance(java.literal, str) and not re.search(r"[$\\]", java.literal):
        return java
    return fill(_REPLACEMENT, STRING, java)
