"""Proves that rows which pass some conditions pass another. "No" only means that it cannot tell."""

import operator
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

from sqlglot import exp

from querybeat.warehouse.hiveql.types import MAX_PRECISION, Kind, Type, type_of

_HOLDS: dict[type[exp.Expr], Callable[[Any, Any], object]] = {
    exp.EQ: operator.eq,
    exp.NEQ: operator.ne,
    exp.LT: operator.lt,
    exp.LTE: operator.le,
    exp.GT: operator.gt,
    exp.GTE: operator.ge,
}
_MIRRORED: dict[type[exp.Expr], type[exp.Expr]] = {
    exp.LT: exp.GT,
    exp.LTE: exp.GTE,
    exp.GT: exp.LT,
    exp.GTE: exp.LTE,
}
_BELOW, _ABOVE = (exp.LT, exp.LTE), (exp.GT, exp.GTE)

_DAY = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d( \d\d:\d\d:\d\d(\.\d{1,6})?)?", re.ASCII)
_BIGINT_DIGITS = 19


@dataclass(frozen=True, slots=True)
class _Bound:
    """`column <comparison> limit`."""

    column: str
    comparison: type[exp.Expr]
    limit: Any


@dataclass(frozen=True, slots=True)
class _Present:
    column: str


@dataclass(frozen=True, slots=True)
class _All:
    parts: frozenset["_Claim"]


@dataclass(frozen=True, slots=True)
class _Any:
    parts: frozenset["_Claim"]


_Claim = _Bound | _Present | _All | _Any | str  # A text stands for itself, and proves only itself.


class Facts:
    """Conditions that hold. Their columns have bare names, which are the keys of `types`."""

    def __init__(self, conditions: Iterable[exp.Expr], types: Mapping[str, Type]) -> None:
        self._types = types
        self._equals = {name: frozenset([name]) for name in types}
        conditions = list(conditions)
        for pair in filter(None, map(self._equated, conditions)):
            group = self._equals[pair[0]] | self._equals[pair[1]]
            self._equals.update(dict.fromkeys(group, group))
        joined = [_Present(min(group)) for group in self._equals.values() if len(group) > 1]
        self._known = _All(frozenset([*map(self._claim, conditions), *joined]))

    def equal_to(self, column: str) -> frozenset[str]:
        """The columns that have the very same value in each row, this one included."""
        return self._equals[column]

    def imply(self, condition: exp.Expr) -> bool:
        return _follows(self._claim(condition), self._known)

    def _equated(self, condition: exp.Expr) -> tuple[str, str] | None:
        """Values can be equal and yet differ, as '01' and 1 do, or 0.0 and -0.0."""
        sides = [side.unnest() for side in condition.iter_expressions()]
        if isinstance(condition, exp.EQ) and all(isinstance(side, exp.Column) for side in sides):
            left, right = (self._types[side.name] for side in sides)
            if left == right and not left.is_floating and not left.parts:
                return sides[0].name, sides[1].name
        return None

    def _claim(self, condition: exp.Expr) -> _Claim:
        condition = condition.unnest()
        if isinstance(condition, exp.And | exp.Or):
            parts = frozenset(map(self._claim, condition.flatten()))
            return _All(parts) if isinstance(condition, exp.And) else _Any(parts)
        if (pair := self._equated(condition)) and pair[1] in self._equals[pair[0]]:
            return _Present(self._leader(pair[0]))
        return self._about_one_column(condition) or self._text(condition)

    def _about_one_column(self, condition: exp.Expr) -> _Claim | None:
        kind, subject = type(condition), condition.this
        if isinstance(condition, exp.Not) and isinstance(subject, exp.Is):
            if isinstance(subject.left, exp.Column) and isinstance(subject.right, exp.Null):
                return _Present(self._leader(subject.left.name))
        elif kind in _HOLDS:
            mirrored = self._bound(condition.expression, _MIRRORED.get(kind, kind), subject)
            return mirrored or self._bound(subject, kind, condition.expression)
        elif isinstance(condition, exp.Between) and not condition.args.get("symmetric"):
            low = self._bound(subject, exp.GTE, condition.args["low"])
            high = self._bound(subject, exp.LTE, condition.args["high"])
            return _All(frozenset([low, high])) if low and high else None
        elif isinstance(condition, exp.In) and condition.expressions:
            points = [self._bound(subject, exp.EQ, each) for each in condition.expressions]
            return _Any(frozenset(filter(None, points))) if all(points) else None
        return None

    def _bound(
        self, column: exp.Expr, comparison: type[exp.Expr], other: exp.Expr
    ) -> _Bound | None:
        if not isinstance(column, exp.Column):
            return None
        limit = _constant(other, self._types[column.name])
        return None if limit is None else _Bound(self._leader(column.name), comparison, limit)

    def _leader(self, column: str) -> str:
        return min(self._equals[column])

    def _text(self, condition: exp.Expr) -> str:
        def by_leader(node: exp.Expr) -> exp.Expr:
            return exp.column(self._leader(node.name)) if isinstance(node, exp.Column) else node

        condition = condition.transform(by_leader)
        if isinstance(condition, exp.EQ):
            return repr(sorted([text_of(condition.left), text_of(condition.right)]))
        return text_of(condition)


def text_of(expression: exp.Expr) -> str:
    return expression.sql(comments=False)


def _follows(claim: _Claim, known: _Claim) -> bool:
    if claim == known or (isinstance(claim, _Any) and known in claim.parts):
        return True
    if isinstance(claim, _All):
        return all(_follows(part, known) for part in claim.parts)
    if isinstance(known, _Any):
        return all(_follows(claim, part) for part in known.parts)
    if isinstance(known, _All) and any(_follows(claim, part) for part in known.parts):
        return True
    if isinstance(claim, _Any):
        return any(_follows(part, known) for part in claim.parts)
    if isinstance(known, _Bound) and isinstance(claim, _Bound | _Present):
        return claim.column == known.column and (
            isinstance(claim, _Present) or _is_within(known, claim)
        )
    return False


def _is_within(known: _Bound, claim: _Bound) -> bool:
    if known.comparison is exp.EQ:
        return bool(_HOLDS[claim.comparison](known.limit, claim.limit))
    if claim.comparison is exp.NEQ:
        return not _HOLDS[known.comparison](claim.limit, known.limit)
    for side in (_BELOW, _ABOVE):
        if known.comparison in side and claim.comparison in side:
            if known.limit == claim.limit:
                return known.comparison in (exp.LT, exp.GT) or claim.comparison is known.comparison
            return bool(_HOLDS[claim.comparison](known.limit, claim.limit))
    return False


def _constant(node: exp.Expr, column: Type) -> Decimal | datetime | str | None:
    """The literal's value, if Python orders such values as the engine does for this column."""
    if column.is_number:
        return _number(node, column)
    if column.is_time:
        return _moment(node, column)
    return node.name if node.is_string and column.kind is Kind.STRING else None


def _number(node: exp.Expr, column: Type) -> Decimal | None:
    written = text_of(node) if node.is_number else ""
    if not re.fullmatch(r"-?\d+(\.\d+)?", written):
        return None
    # With more digits, a comparison may round: the literal to a float, or the column's fraction.
    digits = sum(map(str.isdigit, written))
    scale = max(column.scale, len(written.partition(".")[2]))
    whole = max(column.precision - column.scale, _BIGINT_DIGITS)
    exact = digits <= (6 if column.kind is Kind.FLOAT else 15) and whole + scale <= MAX_PRECISION
    return Decimal(written) if exact else None


def _moment(node: exp.Expr, column: Type) -> datetime | None:
    read_as = column
    if isinstance(node, exp.Cast):
        node, read_as = node.this, type_of(node.to)
    shape = _DAY if read_as.kind is Kind.DATE else _MOMENT
    if not (read_as.is_time and node.is_string and shape.fullmatch(node.name)):
        return None
    try:
        return datetime.fromisoformat(node.name)
    except ValueError:
        return None
