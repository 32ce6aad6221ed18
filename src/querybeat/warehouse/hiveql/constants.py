"""Constants as they were written, which Hive reads otherwise than computed values."""

import re
from collections.abc import Callable
from decimal import ROUND_DOWN, ROUND_HALF_UP, Context, Decimal

from sqlglot import exp

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import values
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.grammar.operators import SUFFIXED
from querybeat.warehouse.hiveql.types import (
    FLOAT,
    INTEGER_BITS,
    MAX_PRECISION,
    Kind,
    Type,
    decimal,
    type_of,
)
from querybeat.warehouse.hiveql.values import Value

# With a sign only if it is a minus, no spaces, and no zeros before a whole number.
_NUMBER = re.compile(r"(-?(?!0\d+$)(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d{1,3})?)[dDfFlL]?", re.ASCII)
_EXACT = Context(prec=1100, traps=[])
_FOLDED: dict[type[exp.Expr], Callable[[Decimal, Decimal], Decimal]] = {
    exp.Add: _EXACT.add,
    exp.Sub: _EXACT.subtract,
    exp.Mul: _EXACT.multiply,
}


def written(node: exp.Expr) -> str | Decimal | None:
    """The text or the number, if the node is a literal such as `'a'`, `-1` or `0.5D`."""
    node = node.unnest()
    if isinstance(node, exp.Neg):
        amount = written(node.this)
        return amount.copy_negate() if isinstance(amount, Decimal) else None
    if isinstance(node, exp.Cast) and node.meta.get(SUFFIXED):
        return Decimal(node.this.name)
    if isinstance(node, exp.Literal):
        return node.name if node.is_string else Decimal(node.name)
    return None


def in_type_of_column(constant: str | Decimal, value: Value, column: Type) -> Value | None:
    """What Hive compares a column with. None if no value of the column's type can equal it."""
    if column.is_number:
        amount = _number_in(constant)
        return None if amount is None else _number_as(amount, column)
    if isinstance(constant, str) and column.kind in (Kind.CHAR, Kind.VARCHAR):
        content = constant.rstrip(" ") if column.kind is Kind.CHAR else constant
        return convert(value, column, Dialect.HIVE) if len(content) <= column.precision else None
    return value


def _number_in(constant: str | Decimal) -> Decimal | None:
    if isinstance(constant, Decimal):
        return constant
    shape = _NUMBER.fullmatch(constant)
    return Decimal(shape[1]) if shape else None


def _number_as(amount: Decimal, column: Type) -> Value | None:
    if column.is_integer:
        half = 2 ** (INTEGER_BITS[column.kind] - 1)
        fits = -half <= amount < half and amount == int(amount)
        return values.integer(int(amount)) if fits else None
    if column.is_floating:
        digits = str(amount) if column == FLOAT else repr(float(amount))
        return Value(f"TRY_CAST('{digits}' AS {column.sql})", column)
    if amount.copy_abs() >= 10**MAX_PRECISION:
        return None
    return tightest(_to_scale(amount, MAX_PRECISION - max(amount.adjusted() + 1, 0)))


def tightest(amount: Decimal) -> Value:
    """As a decimal with no more digits than it needs."""
    digits = f"{amount.normalize(_EXACT):f}"
    whole, _, fraction = digits.lstrip("-").partition(".")
    fitting = decimal(max(len(whole.lstrip("0")) + len(fraction), 1), len(fraction))
    return Value(f"CAST('{digits}' AS {fitting.sql})", fitting, amount)


def folded(node: exp.Expr) -> Decimal | None:
    """The value of an exact number that is made of literals by `+`, `-`, `*` and CAST."""
    node = node.unnest()
    if isinstance(node, exp.Literal) and node.is_number:
        return Decimal(node.name)
    if isinstance(node, exp.Neg):
        amount = folded(node.this)
        return None if amount is None else amount.copy_negate()
    if isinstance(node, exp.Cast):
        constant = written(node.this)
        amount = folded(node.this) if constant is None else _number_in(constant)
        return None if amount is None else _cast(amount, type_of(node.to))
    if type(node) in _FOLDED and (right := folded(node.expression)) is not None:
        left = folded(node.this)
        return None if left is None else _FOLDED[type(node)](left, right)
    return None


def _cast(amount: Decimal, to: Type) -> Decimal | None:
    if to.is_integer:
        whole = amount.to_integral_value(ROUND_DOWN)
        return whole if whole.copy_abs() < 2 ** (INTEGER_BITS[to.kind] - 1) else None
    if to.kind is not Kind.DECIMAL:
        return None
    amount = _to_scale(amount, to.scale)
    return amount if amount.copy_abs() < 10 ** (to.precision - to.scale) else None


def _to_scale(amount: Decimal, scale: int) -> Decimal:
    return amount.quantize(Decimal(1).scaleb(-scale), ROUND_HALF_UP, _EXACT)
