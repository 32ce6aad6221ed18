"""Comparisons, IN and LIKE."""

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.coercion import comparable, comparison_type
from querybeat.warehouse.hiveql.scope import Relation, Scope, aliased
from querybeat.warehouse.hiveql.types import BOOLEAN, STRING
from querybeat.warehouse.hiveql.values import Value, fill, listed, text


def compare(operator: str, left: Value, right: Value, dialect: Dialect) -> Value:
    return fill(f"($1 {operator} $2)", BOOLEAN, *comparable([left, right], dialect))


def joined(connector: str, conditions: list[Value]) -> Value:
    """By AND or OR."""
    return Value("(" + f" {connector} ".join(each.sql for each in conditions) + ")", BOOLEAN)


def between(value: Value, low: Value, high: Value, dialect: Dialect) -> Value:
    return fill("($1 BETWEEN $2 AND $3)", BOOLEAN, *comparable([value, low, high], dialect))


def among(row: list[Value], choices: list[list[Value]], dialect: Dialect) -> Value:
    """`row IN (choices)`, where a row is one value or several in parentheses."""
    if not choices or any(len(choice) != len(row) for choice in choices):
        raise StatementFailed(f"IN needs a list in which each item has {len(row)} value(s).")
    if len(row) == 1:
        value, *others = comparable([row[0], *(choice[0] for choice in choices)], dialect)
        return Value(f"({value.sql} IN ({listed(*others)}))", BOOLEAN)
    matches = [
        joined("AND", [compare("=", *pair, dialect) for pair in zip(row, choice, strict=True)])
        for choice in choices
    ]
    return joined("OR", matches)


def against_query(row: list[Value], operator: str, query: Relation, scope: Scope) -> Value:
    """`row IN (query)`, or with an operator such as `> ALL`."""
    if len(row) != len(query.types):
        raise StatementFailed(
            f"The subquery gives {len(query.types)} column(s), where {len(row)} are compared."
        )
    source, fields = aliased(f"({query.sql})", "", query, scope)
    ours, theirs = [], []
    for value, field in zip(row, fields, strict=True):
        common = comparison_type([value.type, field.value.type])
        ours.append(convert(value, common, scope.dialect))
        theirs.append(convert(field.value, common, scope.dialect))
    return Value(
        f"(({listed(*ours)}) {operator} (SELECT {listed(*theirs)} FROM {source}))", BOOLEAN
    )


def like(
    operator: str, value: Value, pattern: Value, escape: Value | None, dialect: Dialect
) -> Value:
    value, pattern = convert(value, STRING, dialect), convert(pattern, STRING, dialect)
    may_escape = not isinstance(pattern.literal, str) or "\\" in pattern.literal
    if escape is None and may_escape and dialect is not Dialect.PRESTO:
        escape = text("\\")
        if dialect is Dialect.HIVE:  # A backslash escapes % and _, and is otherwise itself.
            doubled = r"regexp_replace($1, '\\([%_])|(\\)', '\\\1\2', 'g')"
            pattern = fill(doubled, STRING, pattern)
    if escape is None:
        return fill(f"($1 {operator} $2)", BOOLEAN, value, pattern)
    return fill(f"($1 {operator} $2 ESCAPE $3)", BOOLEAN, value, pattern, escape)
