"""Comparisons, IN and LIKE, of values that are already translated."""

import re
from collections import defaultdict

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.coercion import comparable, comparison_type
from querybeat.warehouse.hiveql.scope import Relation, Scope, aliased
from querybeat.warehouse.hiveql.types import BIGINT, BOOLEAN, INT, STRING, VOID, Type
from querybeat.warehouse.hiveql.values import Value, boolean, fill, listed, text

# In Hive a backslash escapes % and _, and is otherwise itself.
_BACKSLASH = r"\\([%_])|(\\)"
_DOUBLED = r"\\\1\2"


def truth(value: Value, dialect: Dialect) -> Value:
    """An operand of AND, OR or NOT. To Hive a container is true if it is there."""
    if value.type.parts and dialect is Dialect.HIVE:
        return fill("($1 IS NOT NULL)", BOOLEAN, value)
    return convert(value, BOOLEAN, dialect)


def negated(condition: Value) -> Value:
    return fill("(NOT $1)", BOOLEAN, condition)


def joined(connector: str, conditions: list[Value]) -> Value:
    """By AND or OR."""
    return Value("(" + f" {connector} ".join(each.sql for each in conditions) + ")", BOOLEAN)


def has_truth(value: Value, wanted: bool, dialect: Dialect) -> Value:
    """`IS TRUE` or `IS FALSE`. Hive goes by way of an int, so that 0.5D is false."""
    if dialect is Dialect.HIVE and (value.type.is_floating or value.type == BIGINT):
        value = convert(value, INT, dialect)
    return fill("($1 IS NOT DISTINCT FROM $2)", BOOLEAN, truth(value, dialect), boolean(wanted))


def compare(operator: str, left: Value, right: Value, dialect: Dialect) -> Value:
    return fill(f"($1 {operator} $2)", BOOLEAN, *comparable([left, right], dialect))


def between(value: Value, low: Value, high: Value, dialect: Dialect) -> Value:
    return fill("($1 BETWEEN $2 AND $3)", BOOLEAN, *comparable([value, low, high], dialect))


def among(value: Value, choices: list[Value], dialect: Dialect) -> Value:
    """`value IN (choices)`. Hive compares with each choice in the type that the two share."""
    groups: dict[Type, list[Value]] = defaultdict(list)
    for choice in choices:
        groups[_group_of(choice.type, value.type) if dialect is Dialect.HIVE else VOID] += [choice]
    tests = []
    for group in groups.values():
        tested, *others = comparable([value, *group], dialect)
        tests.append(Value(f"({tested.sql} IN ({listed(*others)}))", BOOLEAN))
    if len(tests) > 1 and "random()" in value.sql:
        once = among(Value("tested", value.type), choices, dialect)
        return Value(f"invoke(lambda tested: {once.sql}, {value.sql})", BOOLEAN)
    return joined("OR", tests) if tests else boolean(False)


def _group_of(choice: Type, tested: Type) -> Type:
    """Choices share one list where they can, which DuckDB hashes if it is long."""
    common = comparison_type([tested, choice])
    is_exact = common.is_number and not common.is_floating
    return VOID if is_exact or choice in (tested, VOID) else common


def against_query(row: list[Value], operator: str, query: Relation, scope: Scope) -> Value:
    """`row IN (query)`, or with an operator such as `> ALL`."""
    if len(row) != len(query.types):
        raise StatementFailed(
            f"The subquery gives {len(query.types)} column(s), where {len(row)} are compared."
        )
    source, fields = aliased(f"({query.sql})", "", query, scope)
    is_lookup = operator in ("IN", "= ANY", "<> ALL")
    pairs = [
        _against_column(value, field.value, is_lookup, scope.dialect)
        for value, field in zip(row, fields, strict=True)
    ]
    ours, theirs = zip(*pairs, strict=True)
    return Value(
        f"(({listed(*ours)}) {operator} (SELECT {listed(*theirs)} FROM {source}))", BOOLEAN
    )


def _against_column(value: Value, column: Value, is_lookup: bool, dialect: Dialect) -> list[Value]:
    sides = [value, column]
    if dialect is not Dialect.HIVE:
        common = comparison_type([side.type for side in sides])
        return [convert(side, common, dialect) for side in sides]
    converted = comparable(sides, dialect)
    if not is_lookup or value.type.is_text == column.type.is_text:
        return converted
    # Hive looks for NULLs before it converts. So text that it cannot read only matches nothing.
    return [
        fill(_unless_null(key.type, side.type.is_text), STRING, side, key)
        for side, key in zip(sides, converted, strict=True)
    ]


def _unless_null(key: Type, is_text: bool) -> str:
    """A list of the key `$2`, which is empty for unreadable text `$1`, and NULL for NULL."""
    if not is_text:
        return "if($1 IS NULL, NULL, [$2])"
    return f"if($1 IS NULL, NULL, if($2 IS NULL, CAST([] AS {key.sql}[]), [$2]))"


def like(
    operator: str, value: Value, pattern: Value, escape: Value | None, dialect: Dialect
) -> Value:
    value, pattern = convert(value, STRING, dialect), convert(pattern, STRING, dialect)
    may_escape = not isinstance(pattern.literal, str) or "\\" in pattern.literal
    if escape is None and may_escape and dialect is not Dialect.PRESTO:
        escape = text("\\")
        if dialect is Dialect.HIVE:
            pattern = _with_backslashes_doubled(pattern)
    if escape is None:
        return fill(f"($1 {operator} $2)", BOOLEAN, value, pattern)
    return fill(f"($1 {operator} $2 ESCAPE $3)", BOOLEAN, value, pattern, escape)


def _with_backslashes_doubled(pattern: Value) -> Value:
    if isinstance(pattern.literal, str):
        return text(re.sub(_BACKSLASH, _DOUBLED, pattern.literal))
    return fill(f"regexp_replace($1, '{_BACKSLASH}', '{_DOUBLED}', 'g')", STRING, pattern)


def like_several(connector: str, tests: list[Value], patterns: list[Value]) -> Value:
    """Hive's LIKE ANY or LIKE ALL, which is NULL if any pattern is, whatever the others say."""
    verdict = joined(connector, tests)
    nulls = [fill("$1 IS NULL", BOOLEAN, each) for each in patterns if each.literal is None]
    return fill("if($1, NULL, $2)", BOOLEAN, joined("OR", nulls), verdict) if nulls else verdict
