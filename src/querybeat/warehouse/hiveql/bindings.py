"""Builds longer expressions, whose parts have names and are computed once."""

import re
from collections.abc import Callable

from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import Type, array_of
from querybeat.warehouse.hiveql.values import Value, text

_SLOT = re.compile(r"\$([a-z]\w*)")


def bind(template: str, result: Type, /, **arguments: Value) -> Value:
    """Put each argument in the place of its `$name`. A template never holds a user's text.

    Unlike with `fill`, a slot may stand inside a lambda, where DuckDB allows no subquery. A literal
    stays in place, so that DuckDB compiles a pattern once and not for each row.
    """
    computed = {name: value.sql for name, value in arguments.items() if value.literal is None}
    body = _SLOT.sub(
        lambda slot: slot[1] if slot[1] in computed else arguments[slot[1]].sql, template
    )
    return Value(where(body, **computed), result)


def where(body: str, /, **parts: str) -> str:
    """SQL in which each name stands for its part. The parts do not see each other."""
    parts = {name: part for name, part in parts.items() if part != name}
    if not parts:
        return f"({body})"
    return f"invoke(lambda {', '.join(parts)}: {body}, {', '.join(parts.values())})"


def let(body: Callable[..., Value], /, **arguments: Value) -> Value:
    """`bind`, for a body that is built by code. It gets the arguments by name."""
    computed = {name: value for name, value in arguments.items() if value.literal is None}
    built = body(**arguments | {name: Value(name, value.type) for name, value in computed.items()})
    parts = {name: value.sql for name, value in computed.items()}
    return Value(where(built.sql, **parts), built.type)


def each(name: str, elements: Value, body: Callable[[Value], Value]) -> Value:
    built = body(Value(name, elements.type.parts[0]))
    return Value(
        f"list_transform({elements.sql}, lambda {name}: {built.sql})", array_of(built.type)
    )


def joined(texts: str, separator: str = "''") -> str:
    """SQL that joins a list of texts, and computes it once. NULL elements are left out."""
    body = f"if(len(texts) = 0, '', list_aggr(texts, 'string_agg', {separator}))"
    return where(body, texts=texts)


def refusal(what: str) -> Value:
    """The message for `error()`, where only the rows show that we have no answer."""
    return text(str(unsupported(what)))


def rewritten(content: str, pieces: str, piece: str) -> str:
    """SQL that cuts text into the matches of the pattern `pieces`, and rewrites each `piece`."""
    found = f"regexp_extract_all({content}, '{pieces}')"
    return joined(f"list_transform({found}, lambda piece: {piece})")
