"""The types and values of numeric literals."""

from decimal import ROUND_HALF_UP, Context, Decimal

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import values
from querybeat.warehouse.hiveql.types import BIGINT, MAX_PRECISION
from querybeat.warehouse.hiveql.values import Value

_ROOMY = Context(prec=2 * MAX_PRECISION, rounding=ROUND_HALF_UP)


def number(digits: str, dialect: Dialect) -> Value:
    """`digits` may have a minus sign, which to Hive is an operator and so leaves the type alone."""
    if dialect is not Dialect.HIVE:
        return values.number(digits)
    magnitude = digits.lstrip("-")
    if magnitude.isdecimal() and Decimal(magnitude) < 2**63:
        whole = values.integer(int(digits))
        if int(digits) == -(2**31):
            return Value(values.typed(whole, BIGINT).sql, BIGINT, whole.literal)
        return whole
    exact = None if "e" in digits.lower() else decimal_digits(digits)
    return values.number(exact) if exact else values.double(float(digits) + 0.0)


def decimal_digits(digits: str) -> str | None:
    """As Hive holds a decimal: 38 digits at most, without trailing zeros. None if too large."""
    exact = Decimal(digits)
    whole_digits = max(exact.adjusted() + 1, 0) if exact else 0
    if whole_digits > MAX_PRECISION:
        return None
    rounded = _ROOMY.quantize(exact, Decimal(1).scaleb(whole_digits - MAX_PRECISION))
    whole, _, fraction = f"{_ROOMY.plus(rounded):f}".partition(".")
    return f"{whole}.{fraction.rstrip('0')}" if len(whole.lstrip("-")) <= MAX_PRECISION else None
