"""The type in which values of different types meet."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

from querybeat.engines.protocol import StatementFailed
from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.types import (
    BOOLEAN,
    DOUBLE,
    FLOAT,
    INTEGER_BITS,
    MAX_PRECISION,
    STRING,
    TIMESTAMP,
    VOID,
    Kind,
    Type,
    decimal,
)
from querybeat.warehouse.hiveql.values import Value, fill, integer, typed

_INTEGER_DIGITS = {Kind.TINYINT: 3, Kind.SMALLINT: 5, Kind.INT: 10, Kind.BIGINT: 19}


def as_decimal(exact: Type) -> Type:
    return decimal(_INTEGER_DIGITS[exact.kind], 0) if exact.is_integer else exact


def common_type(types: Sequence[Type]) -> Type:
    """For the rows of a UNION and the like, where no value is cut to the length of another."""
    common = reduce(_wider, types, VOID)
    is_mixed = any(each.kind not in (common.kind, Kind.VOID) for each in types)
    return STRING if common.is_text and is_mixed else common


def unify(values: Sequence[Value], dialect: Dialect) -> list[Value]:
    """For the branches of CASE, the elements of an array, and the like."""
    common = reduce(_wider, [value.type for value in values], VOID)
    return [convert(value, common, dialect) for value in values]


def _wider(left: Type, right: Type) -> Type:
    if left == right or right == VOID:
        return left
    if left == VOID:
        return right
    if left.is_number and right.is_number:
        return _wider_number(left, right)
    if left.is_time and right.is_time:
        return TIMESTAMP
    if (left.is_text or right.is_text) and not left.parts and not right.parts:
        return _wider_text(left, right)
    if left.parts and left.kind is right.kind and len(left.parts) == len(right.parts):
        return replace(left, parts=tuple(map(_wider, left.parts, right.parts)))
    raise StatementFailed(f"The types {left} and {right} do not go together. Add a CAST.")


def _wider_text(left: Type, right: Type) -> Type:
    """A number or a time takes the type of the text, and is cut to its length."""
    if left.kind is right.kind:
        return max(left, right, key=lambda side: side.precision)
    text, other = (left, right) if left.is_text else (right, left)
    return text if other.is_number or other.is_time else STRING


def _wider_number(left: Type, right: Type) -> Type:
    if left.is_integer and right.is_integer:
        return max(left, right, key=lambda side: INTEGER_BITS[side.kind])
    if left.is_floating or right.is_floating:
        return DOUBLE if DOUBLE in (left, right) else FLOAT
    left, right = as_decimal(left), as_decimal(right)
    whole_digits = max(left.precision - left.scale, right.precision - right.scale)
    scale = min(max(left.scale, right.scale), MAX_PRECISION - whole_digits)
    return decimal(whole_digits + scale, scale)


def comparison_type(types: Sequence[Type]) -> Type:
    """Text gives way: against a number it is read as a double, against a date as a date."""
    others = [each for each in types if not each.is_text and each != VOID]
    if not others:
        return common_type(types)
    counts = BOOLEAN in others or (TIMESTAMP in others and not any(each.is_text for each in types))
    if counts and any(each.is_number for each in others):
        return DOUBLE
    common = common_type(others)
    return DOUBLE if common.is_number and any(each.is_text for each in types) else common


def comparable(values: Sequence[Value], dialect: Dialect) -> list[Value]:
    """Operands for DuckDB's comparisons. A column stays bare where it can, to skip blocks by."""
    if values[0].type.is_integer:
        values = [_whole_number_in(value) for value in values]
    types = [value.type for value in values]
    common = comparison_type(types)
    if common.is_integer or common == VOID:
        return list(values)
    if common.kind is Kind.DECIMAL and any(each.scale > common.scale for each in types):
        return [_whole_and_fraction(value) for value in values]
    if dialect is Dialect.HIVE and common == BOOLEAN and any(each.is_text for each in types):
        return [_truth_as_number(value) for value in values]
    if dialect is Dialect.SPARK and len(values) == 2 and STRING in types:
        # Spark reads the text as the other side's type, so there '3.9' = 3.
        common = next((each for each in types if each.is_integer), common)
    return [_with_sorted_keys(convert(value, common, dialect)) for value in values]


def _truth_as_number(value: Value) -> Value:
    """To Hive TRUE equals '1'. Against 'true' it would answer NULL."""
    if value.type.is_text:
        digit = "CASE lower($1) WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE $1 END"
        value = fill(digit, STRING, value)
    return convert(value, DOUBLE, Dialect.HIVE)


def _whole_number_in(value: Value) -> Value:
    digits = value.literal
    if isinstance(digits, str) and digits.isascii() and digits.isdigit() and len(digits) < 19:
        return integer(int(digits))
    return value


def _whole_and_fraction(value: Value) -> Value:
    """Compares exactly, where no one decimal type has room for the digits of both sides."""
    if value.type.kind is not Kind.DECIMAL:
        value = typed(value, decimal(MAX_PRECISION, 0))
    whole = "CAST(trunc($1) AS HUGEINT)"
    fraction = "CAST($1 - trunc($1) AS DECIMAL(38,38))"
    template = f"CASE WHEN $1 IS NOT NULL THEN {{'whole': {whole}, 'fraction': {fraction}}} END"
    return fill(template, value.type, value)


def _with_sorted_keys(value: Value) -> Value:
    """To DuckDB, maps differ if their keys come in another order."""
    if value.type.kind is not Kind.MAP:
        return value
    return fill("map_from_entries(list_sort(map_entries($1)))", value.type, value)


def numeric(value: Value, dialect: Dialect) -> Value:
    """An operand of arithmetic, where text counts as a double."""
    return value if value.type.is_number else convert(value, DOUBLE, dialect)
