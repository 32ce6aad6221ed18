"""`${var:NAME}`: how it is written, and how a value is spelled so that it stays a value."""

import re
from bisect import bisect_right
from collections.abc import Callable, Collection, Mapping

from querybeat.errors import Invalid
from querybeat.sql.quoting import Quoting
from querybeat.sql.scanning import Span, code_of, spans

NAME = re.compile(r"[^\W\d][\w.-]*")
OPENING = "${var:"
# With more than one colon it is no variable, and stands for itself with one colon less.
# A shell's `:-default` is matched so that it is refused, and does not reach a cluster as text.
REFERENCE = re.compile(
    rf"\$\{{var:(?P<escape>:*)(?P<rest> *(?P<name>{NAME.pattern}) *(?P<default>:-[^${{}}\n]*)?\}})"
)

_AFTER_A_BACKSLASH = re.compile(r"(?<!\\)\\(?:\\\\)*\$\{var:(?!:)")
_QUOTES = re.compile(r"""['"`\\]""")
_SPECIAL_TO_PROGRAMS = re.compile(r"""['"`\\;$&|<>()]""")

# Spells a value for the place where its reference stands. None stands for a comment.
Spelling = Callable[[str], str] | None


def escaped(text: str) -> str:
    """Text in which nothing is a variable, and which reads back as it was."""
    return REFERENCE.sub(lambda found: f"{OPENING}:{found['escape']}{found['rest']}", text)


def check(values: Mapping[str, str]) -> None:
    for name, value in values.items():
        if not NAME.fullmatch(name):
            raise Invalid(
                f"{name[:60]!r} cannot name a variable. Use letters, digits, _, . and -, "
                "and start with a letter."
            )
        if re.search(r"[\r\n\0]", value):
            raise Invalid(f"The value of {name} has a line break or a NUL. Give it on one line.")


def in_sql(text: str, quoting: Quoting, macros: Collection[str]) -> Callable[[int], Spelling]:
    """Finds the spelling for an offset in a cluster's SQL."""
    found = list(spans(text, quoting, 0, macros))
    starts = [span.start for span in found]

    def at(offset: int) -> Spelling:
        span = found[bisect_right(starts, offset) - 1] if found else Span("code", 0, 0)
        inside = span.start <= offset < span.end
        # A hint looks like a comment, but the engine reads it.
        if inside and span.kind == "comment" and not text.startswith("/*+", span.start):
            return None
        if inside and span.kind in ("string", "name"):
            return in_quotes(text[span.start : span.end], offset - span.start, quoting)
        return lambda value: _apart(text[offset - 1 : offset], as_code(value, quoting))

    return at


def _apart(before: str, code: str) -> str:
    """In `1-${var:n}`, a value of -5 would start a comment."""
    return f" {code}" if before + code[:1] in ("--", "/*") else code


def as_code(value: str, quoting: Quoting) -> str:
    """Outside quotes a value is SQL, such as a name or a list, but it stays within its place."""
    padded = f"x {value} x"  # So that it opens none of Hive's commands.
    kinds = {span.kind for span in spans(padded, quoting)}
    if kinds - {"string", "name"} or "*/" in code_of(padded, quoting):
        raise Invalid(
            "stands outside quotes, where its value may not hold a semicolon, a comment or an "
            "open quote. If it is text, put it in quotes."
        )
    return value


def in_quotes(literal: str, offset: int, quoting: Quoting) -> Callable[[str], str]:
    """The spelling at an offset within a string or a quoted name."""
    if literal[0] == "$":
        return lambda value: _in_dollar_quotes(value, literal, offset)
    opening = literal.lstrip("eE")[0]
    if opening not in "'\"`[":
        return as_plain_text
    closing = literal[-1]
    is_string = opening in quoting.value.string_quotes
    if is_string and (quoting.value.backslash_escapes or literal[0] in "eE"):
        if _AFTER_A_BACKSLASH.search(literal):
            return _after_a_backslash
        return lambda value: value.replace("\\", "\\\\").replace(closing, f"\\{closing}")
    return lambda value: value.replace(closing, closing * 2)


def _after_a_backslash(value: str) -> str:
    raise Invalid("stands after a backslash, which would escape its value. Double the backslash.")


def _in_dollar_quotes(value: str, literal: str, offset: int) -> str:
    tag = literal[: literal.index("$", 1) + 1]
    if tag in f"{value}$":
        raise Invalid(f"stands in {tag} quotes, which its value would end. Choose another $tag$.")
    # Such a string may be text, or the code of a function with strings of its own.
    if _QUOTES.search(value) and _QUOTES.search(literal[:offset]):
        raise Invalid(
            f"stands after a quote within {tag} quotes, where a quote or a backslash in its "
            "value could be text or code. Use a value without them."
        )
    return value


def as_plain_text(value: str) -> str:
    """For a language whose quoting is not known here."""
    if special := _SPECIAL_TO_PROGRAMS.search(value):
        raise Invalid(
            "stands in text whose quoting is not known here, so its value may not hold "
            f"{special[0]!r}. A program takes any value in its `arguments`."
        )
    return value
