"""Exact arithmetic, with Hive's precision and scale."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import digits
from querybeat.warehouse.hiveql.coercion import as_decimal
from querybeat.warehouse.hiveql.types import MAX_PRECISION, Type, decimal
from querybeat.warehouse.hiveql.values import Value, fill, listed, try_cast, typed

_KEPT_SCALE = 6  # A result that needs over 38 digits loses its fraction down to this.
_NARROW = 18  # Up to this precision DuckDB computes in 64 bits, and does not widen by itself.


def calculate(operator: str, left: Value, right: Value, dialect: Dialect) -> Value:
    """One of `+ - * / %`. One side is a decimal, and the other a decimal or an integer."""
    left, right = _decimal(left, dialect), _decimal(right, dialect)
    result = _result_type(operator, left.type, right.type, dialect)
    match operator:
        case "*":
            return _multiply(left, right, result, dialect)
        case "/":
            return divide(left, right, result)
        case "%":
            return _remainder(left, right, result)
    return _add(operator, left, right, result, dialect)


def divide(left: Value, right: Value, result: Type) -> Value:
    """Of two decimals. Rounded half up, and NULL for a divisor of zero."""
    return digits.divide(left, right, result)


def _decimal(value: Value, dialect: Dialect) -> Value:
    if isinstance(value.literal, int) and dialect is not Dialect.PRESTO:
        return typed(value, decimal(len(str(abs(value.literal))), 0))
    return typed(value, as_decimal(value.type)) if value.type.is_integer else value


def _whole_digits(of: Type) -> int:
    return of.precision - of.scale


def _result_type(operator: str, left: Type, right: Type, dialect: Dialect) -> Type:
    scale = max(left.scale, right.scale)
    match operator:
        case "*":
            whole, scale = _whole_digits(left) + _whole_digits(right) + 1, left.scale + right.scale
        case "/":
            whole = _whole_digits(left) + right.scale
            if dialect is not Dialect.PRESTO:
                scale = max(_KEPT_SCALE, left.scale + right.precision + 1)
        case "%":
            whole = min(_whole_digits(left), _whole_digits(right))
        case _:
            whole = max(_whole_digits(left), _whole_digits(right)) + 1
    if whole + scale > MAX_PRECISION and dialect is not Dialect.PRESTO:
        scale = max(MAX_PRECISION - whole, min(scale, _KEPT_SCALE))
    return decimal(max(whole + scale, 1), scale)


def _add(operator: str, left: Value, right: Value, result: Type, dialect: Dialect) -> Value:
    scale = max(left.type.scale, right.type.scale)
    needed = max(_whole_digits(left.type), _whole_digits(right.type)) + 1 + scale
    working = decimal(needed, scale)

    def plainly(a: Value, b: Value) -> Value:
        total = fill(f"($1 {operator} $2)", working, typed(a, working), typed(b, working))
        return try_cast(total, result)

    if needed <= MAX_PRECISION:
        return plainly(left, right)
    a, b = _parameters(left, right)
    by_digits = digits.add(a, fill(f"({operator} $1)", b.type, b), result)
    return _by_size("+", scale, plainly(a, b), _or_failure(by_digits, dialect), left, right)


def _multiply(left: Value, right: Value, result: Type, dialect: Dialect) -> Value:
    needed = left.type.precision + right.type.precision
    scale = left.type.scale + right.type.scale

    def plainly(a: Value, b: Value) -> Value:
        if needed > _NARROW:
            a = typed(a, decimal(MAX_PRECISION, a.type.scale))
        return try_cast(fill("($1 * $2)", result, a, b), result)

    if needed <= MAX_PRECISION:
        return plainly(left, right)
    if scale > MAX_PRECISION:
        return digits.multiply(left, right, result, dialect)
    a, b = _parameters(left, right)
    by_digits = digits.multiply(a, b, result, dialect)
    return _by_size("*", scale, plainly(a, b), _or_failure(by_digits, dialect), left, right)


def _remainder(left: Value, right: Value, result: Type) -> Value:
    needed = max(_whole_digits(left.type), _whole_digits(right.type)) + result.scale
    if needed > MAX_PRECISION:
        return digits.remainder(left, right, result)
    working = decimal(needed, result.scale)
    rest = fill("($1 % nullif($2, 0))", working, typed(left, working), typed(right, working))
    return try_cast(rest, result)


def _parameters(left: Value, right: Value) -> tuple[Value, Value]:
    return Value("one", left.type), Value("other", right.type)


def _by_size(operator: str, scale: int, small: Value, large: Value, *operands: Value) -> Value:
    """Most values are far below their type's limit, and DuckDB's own operator is much quicker."""
    size = f"abs(CAST(one AS DOUBLE)) {operator} abs(CAST(other AS DOUBLE))"
    is_small = f"{size} < 0.99e{MAX_PRECISION - scale}"
    chosen = f"CASE {is_small} WHEN TRUE THEN {small.sql} WHEN FALSE THEN {large.sql} END"
    return Value(f"invoke(lambda one, other: {chosen}, {listed(*operands)})", small.type)


def _or_failure(value: Value, dialect: Dialect) -> Value:
    if dialect is not Dialect.PRESTO:
        return value
    return fill(f"coalesce($1, error('The result does not fit {value.type}.'))", value.type, value)
