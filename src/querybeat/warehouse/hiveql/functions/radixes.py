"""Functions of an integer's bits, and of its digits in another base."""

from string import ascii_lowercase, digits

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import low_bits
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.types import BIGINT, INT, INTEGER_BITS, STRING, VOID
from querybeat.warehouse.hiveql.values import Value, build, fill

RADIXES = Library()
define, function = RADIXES.define, RADIXES.function

define("bin(bigint) -> string", "bin($1)")


@function("shiftleft|shiftright|shiftrightunsigned", 2)
def _shift(call: Call) -> Value:
    source = call.args[0].type
    is_long = source == BIGINT or (source == VOID and call.dialect is Dialect.HIVE)
    result = BIGINT if is_long else INT
    bits, operands = INTEGER_BITS[result.kind], (call.arg(0, result), call.arg(1, INT))
    distance = f"($2 & {bits - 1})"
    if call.name == "shiftright":
        return build(f"($1 >> {distance})", result, *operands)
    if call.name == "shiftleft":
        template = f"($1 * (CAST(1 AS HUGEINT) << {distance}))"
    else:
        template = f"((CAST($1 AS HUGEINT) & {2**bits - 1}) >> {distance})"
    return low_bits(fill(template, result, *operands), result)


_DIGITS = digits + ascii_lowercase
_SIGN_BIT, _WRAP = 2**63, 2**64

# The digits up to the first that is none in the base.
_READ_DIGITS = f"""list_transform(
    regexp_extract_all(regexp_extract(written, '^-?([0-9a-zA-Z]*)', 1), '.'),
    lambda digit: CAST(strpos('{_DIGITS}', lower(digit)) - 1 AS HUGEINT))"""
_VALID_DIGITS = f"""invoke(
    lambda found: found[:coalesce(
        list_position(list_transform(found, lambda digit: digit >= from_base), TRUE) - 1,
        len(found))],
    {_READ_DIGITS})"""
# -1 stands for an overflow. Hive sees none once the sign bit is set, and wraps round.
_NEXT_TOTAL = f"""if(
    total < 0 OR (total < {_SIGN_BIT} AND total * from_base + digit >= {_WRAP}),
    -1, (total * from_base + digit) % {_WRAP})"""
_TOTAL = f"list_reduce({_VALID_DIGITS}, lambda total, digit: {_NEXT_TOTAL}, CAST(0 AS HUGEINT))"
_MAGNITUDE = f"""CASE
    WHEN to_radix < 0 THEN if(unsigned >= {_SIGN_BIT}, {_WRAP} - unsigned, unsigned)
    WHEN NOT starts_with(written, '-') THEN unsigned
    ELSE if(unsigned >= {_SIGN_BIT}, {_WRAP - 1}, ({_WRAP} - unsigned) % {_WRAP}) END"""
# The last digit is written apart, since `to_base` takes no more than 63 bits.
_WRITTEN = f"""invoke(
    lambda magnitude, base:
        ltrim(to_base(CAST(magnitude // base AS BIGINT), base), '0')
        || to_base(CAST(magnitude % base AS BIGINT), base),
    {_MAGNITUDE}, abs(to_radix))"""
_SIGN = f"if(to_radix < 0 AND (starts_with(written, '-') OR unsigned >= {_SIGN_BIT}), '-', '')"
_CONVERTED = f"invoke(lambda unsigned: {_SIGN} || {_WRITTEN}, {_TOTAL} & {_WRAP - 1})"
_IS_CONVERTIBLE = """written <> '' AND from_base BETWEEN 2 AND 36
    AND abs(CAST(to_radix AS BIGINT)) BETWEEN 2 AND 36"""


@function("conv", 3)
def _conv(call: Call) -> Value:
    """Of an unsigned number of 64 bits, or of a signed one if the new base is negative."""
    body = f"CASE WHEN {_IS_CONVERTIBLE} THEN {_CONVERTED} END"
    template = f"invoke(lambda written, from_base, to_radix: {body}, $1, $2, $3)"
    return fill(template, STRING, call.arg(0, STRING), call.arg(1, INT), call.arg(2, INT))
