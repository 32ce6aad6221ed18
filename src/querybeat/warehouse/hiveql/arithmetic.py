"""The arithmetic and bit operators."""

from dataclasses import replace

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import decimals, intervals
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.coercion import common_type, numeric, unify
from querybeat.warehouse.hiveql.types import BIGINT, DOUBLE, FLOAT, VOID, Kind, Type
from querybeat.warehouse.hiveql.values import NULL, Value, build, fill

_BITWISE = {"&": "$1 & $2", "|": "$1 | $2", "^": "xor($1, $2)", "~": "~ $1"}


def calculate(operator: str, left: Value, right: Value, dialect: Dialect) -> Value:
    """One of `+ - * / %`. Dividing by zero gives NULL, except in Presto."""
    if any(side.type.is_time or side.type.is_interval for side in (left, right)):
        return intervals.calculate(operator, left, right, dialect)
    if VOID in (left.type, right.type):
        if dialect is Dialect.HIVE:
            return _with_null(operator, common_type([left.type, right.type]), dialect)
        left, right = unify([left, right], dialect)
    left, right = numeric(left, dialect), numeric(right, dialect)
    result = common_type([left.type, right.type])
    if result.kind is Kind.DECIMAL:
        if dialect is Dialect.PRESTO and operator in "/%":
            right = fill("if($1 = 0, error('Division by zero'), $1)", right.type, right)
        return decimals.calculate(operator, left, right, dialect)

    template = f"($1 {operator} $2)"
    if dialect is Dialect.PRESTO:
        if operator == "/" and result.is_integer:
            template = "($1 // $2)"
    elif operator in "/%":
        result = DOUBLE if operator == "/" else result
        template = template if right.literal else f"($1 {operator} nullif($2, 0))"
    return fill(template, result, convert(left, result, dialect), convert(right, result, dialect))


def _with_null(operator: str, other: Type, dialect: Dialect) -> Value:
    """Hive counts a bare NULL as inexact, so that with a decimal it makes a double."""
    if operator != "/" and (other.is_integer or other in (FLOAT, VOID)):
        return convert(NULL, other, dialect)
    numeric(Value("NULL", other), dialect)  # Refuses what is no operand.
    return convert(NULL, DOUBLE, dialect)


def whole_quotient(left: Value, right: Value, dialect: Dialect) -> Value:
    """`DIV`."""
    if left.type.is_integer and right.type.is_integer:
        return build("($1 // nullif($2, 0))", BIGINT, convert(left, BIGINT, dialect), right)
    return convert(calculate("/", left, right, dialect), BIGINT, dialect)


def negate(value: Value, dialect: Dialect) -> Value:
    if value.type == VOID and dialect is Dialect.HIVE:
        return value
    if not value.type.is_interval:
        value = numeric(value, dialect)
    opposite = fill("(- $1)", value.type, value)
    return replace(opposite, literal=-value.literal) if type(value.literal) is int else opposite


def bitwise(operator: str, operands: list[Value], dialect: Dialect) -> Value:
    """One of `& | ^ ~`."""
    result = common_type([operand.type for operand in operands])
    result = BIGINT if result == VOID else result
    if not result.is_integer:
        raise StatementFailed(f"Bit operators take whole numbers, not {result}. Add a CAST.")
    operands = [convert(operand, result, dialect) for operand in operands]
    return build(_BITWISE[operator], result, *operands)
