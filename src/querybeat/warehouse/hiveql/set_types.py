"""The type of a column of UNION, INTERSECT or EXCEPT."""

from collections.abc import Sequence

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.coercion import common_type
from querybeat.warehouse.hiveql.types import INTEGER_BITS, STRING, TIMESTAMP, VOID, Kind, Type

_NUMBERS = (*INTEGER_BITS, Kind.DECIMAL, Kind.FLOAT, Kind.DOUBLE)


def step_by_step(branches: Sequence[Type], dialect: Dialect) -> list[Type]:
    """The column's type after each operator. Hive settles two sides at a time."""
    steps: list[Type] = []
    for right in branches[1:]:
        left = steps[-1] if steps else branches[0]
        step = _as_in_hive(left, right) if dialect is Dialect.HIVE else None
        if step is None:
            return [common_type(branches)] * (len(branches) - 1)
        steps.append(step)
    return steps


def _as_in_hive(left: Type, right: Type) -> Type | None:
    """None for sides that Hive would refuse, such as a number and a text."""
    if VOID in (left, right):
        return right if left == VOID else left
    if left.kind is right.kind and left.is_text:
        return max(left, right, key=lambda side: side.precision)
    if left.kind is right.kind:
        return common_type([left, right])
    if left.is_number and right.is_number:
        # A decimal is not widened for an integer's digits, so those that do not fit become NULL.
        return max(left, right, key=lambda side: _NUMBERS.index(side.kind))
    if left.is_text and right.is_text:
        return STRING
    return TIMESTAMP if left.is_time and right.is_time else None
