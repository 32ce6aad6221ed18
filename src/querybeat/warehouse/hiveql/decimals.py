"""Exact arithmetic, with Hive's precision and scale."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import try_cast
from querybeat.warehouse.hiveql.coercion import as_decimal
from querybeat.warehouse.hiveql.types import BIGINT, MAX_PRECISION, Type, decimal
from querybeat.warehouse.hiveql.values import Value, fill, typed

_KEPT_SCALE = 6  # A result that needs over 38 digits loses its fraction down to this.
_NARROW = 18  # Up to this precision DuckDB computes in 64 bits, and does not widen by itself.


def calculate(operator: str, left: Value, right: Value, dialect: Dialect) -> Value:
    """One of `+ - * / %`. One side is a decimal, and the other a decimal or an integer."""
    left, right = _decimal(left, dialect), _decimal(right, dialect)
    result = _result_type(operator, left.type, right.type, dialect)
    if operator == "/":
        return divide(left, right, result)
    if operator == "*":
        return _multiply(left, right, result)
    scale = max(left.type.scale, right.type.scale)
    working = decimal(max(_whole_digits(left.type), _whole_digits(right.type)) + scale + 1, scale)
    template = "($1 % nullif($2, 0))" if operator == "%" else f"($1 {operator} $2)"
    return try_cast(fill(template, working, typed(left, working), typed(right, working)), result)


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


def _multiply(left: Value, right: Value, result: Type) -> Value:
    digits = left.type.precision + right.type.precision
    if digits > _NARROW:
        left = typed(left, decimal(MAX_PRECISION, left.type.scale))
    if digits <= MAX_PRECISION or left.type.scale + right.type.scale == result.scale:
        return try_cast(fill("($1 * $2)", result, left, right), result)
    # The product at full scale would overflow, so wholes and fractions are multiplied apart.
    scale = max(left.type.scale, right.type.scale, result.scale)
    fractions = "CAST($1 % 1 AS DECIMAL(38,19)) * CAST($2 % 1 AS DECIMAL(38,19))"
    terms = ("trunc($1) * $2", "($1 % 1) * trunc($2)", fractions)
    total = " + ".join(f"CAST({term} AS DECIMAL(38,{scale}))" for term in terms)
    return try_cast(fill(f"({total})", result, left, right), result)


def divide(left: Value, right: Value, result: Type) -> Value:
    """Rounded half up, and NULL for a divisor of zero. DuckDB's own `/` gives a double."""
    shift = result.scale + right.type.scale - left.type.scale
    # With one digit more than the result has, to round by.
    by_digit = f"""list_reduce(
        list_transform(range({shift + 1}), lambda step: [a // b, a % b]),
        lambda state, step: [state[1] * 10 + state[2] * 10 // b, state[2] * 10 % b],
        [a // b, a % b])[1]"""
    quotient = by_digit
    if shift < MAX_PRECISION - 1:
        at_once = f"a * {10 ** (shift + 1)} // b"
        quotient = f"if(a < {10 ** (MAX_PRECISION - shift - 1)}, {at_once}, {by_digit})"
    template = f"""(sign($1) * sign($2)
        * invoke(lambda a, b: ({quotient} + 5) // 10, abs($1), nullif(abs($2), 0)))"""
    digits = fill(template, BIGINT, _unscaled(left), _unscaled(right))
    unit = f"CAST('1e-{result.scale}' AS DECIMAL(38,{result.scale}))"
    return try_cast(fill(f"(TRY_CAST($1 AS DECIMAL(38,0)) * {unit})", result, digits), result)


def _unscaled(value: Value) -> Value:
    """The digits as one whole number, of 128 bits."""
    precision, scale = value.type.precision, value.type.scale
    if precision + scale > MAX_PRECISION:
        return fill("CAST(replace(CAST($1 AS VARCHAR), '.', '') AS HUGEINT)", BIGINT, value)
    return fill(f"CAST(CAST($1 AS DECIMAL(38,{scale})) * {10**scale} AS HUGEINT)", BIGINT, value)
