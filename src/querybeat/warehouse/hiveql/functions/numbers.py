"""Functions of numbers."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import arithmetic
from querybeat.warehouse.hiveql.casts import convert, low_bits, try_cast
from querybeat.warehouse.hiveql.coercion import as_decimal, common_type, unify
from querybeat.warehouse.hiveql.functions.format_number import FORMAT_NUMBER
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.functions.printf import PRINTF
from querybeat.warehouse.hiveql.functions.radixes import RADIXES
from querybeat.warehouse.hiveql.functions.rounding import ROUNDING
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import BIGINT, DOUBLE, INT, MAX_PRECISION, Kind, Type, decimal
from querybeat.warehouse.hiveql.values import Value, build, fill, typed

NUMBERS = Library(ROUNDING, RADIXES, FORMAT_NUMBER, PRINTF)
define, function = NUMBERS.define, NUMBERS.function

define("cbrt(double) -> double", "if(pow(round(cbrt($1)), 3) = $1, round(cbrt($1)), cbrt($1))")
define("atan2(double, double) -> double", "atan2($1, $2)")
define("pi() -> double", "pi()")
define("e() -> double", "exp(1)")
define("factorial(int) -> bigint", "if($1 BETWEEN 0 AND 20, factorial($1), NULL)")

_ALWAYS_DEFINED = ("exp", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh", "degrees", "radians")
# To DuckDB, NaN is greater than any number. To Java, no comparison with it holds.
_OF_A_DOUBLE = {
    **{name: f"{name}($1)" for name in _ALWAYS_DEFINED},
    **{name: f"if($1 > 0, {name}($1), NULL)" for name in ("ln", "log2", "log10")},
    **{name: f"if(abs($1) > 1, 'NaN', {name}($1))" for name in ("asin", "acos")},
    "log": "if($1 > 0, ln($1), NULL)",
    "sqrt": "if($1 >= 0, sqrt($1), NULL)",
    "sign": "sign($1)",
    "signum": "sign($1)",
}
_IN_HIVE = {
    **{name: f"if(abs($1) <= 1 OR isnan($1), {name}($1), NULL)" for name in ("asin", "acos")},
    "log2": "if($1 > 0, ln($1) / ln(2), NULL)",
    "sign": "if(isnan($1), -1, sign($1))",
}
_DEFAULT_DECIMAL = decimal(MAX_PRECISION, 18)


@function("|".join(_OF_A_DOUBLE), 1)
def _of_a_double(call: Call) -> Value:
    template, result = _OF_A_DOUBLE[call.name], DOUBLE
    if call.dialect is Dialect.HIVE:
        template = _IN_HIVE.get(call.name, template)
        if call.name == "sign" and call.args[0].type.kind in (Kind.DECIMAL, Kind.VOID):
            result = INT
    return build(template, result, *_doubles(call))


@function("log", 2)
def _logarithm(call: Call) -> Value:
    is_base = "$1 > 1" if call.dialect is Dialect.HIVE else "$1 > 0 AND $1 <> 1"
    return fill(f"if({is_base} AND $2 > 0, ln($2) / ln($1), NULL)", DOUBLE, *_doubles(call))


def _doubles(call: Call) -> list[Value]:
    """Hive hands decimals to these functions as DECIMAL(38,18), and NULL if they do not fit."""
    values = call.args
    are_decimals = all(value.type.kind is Kind.DECIMAL for value in values)
    if call.dialect is Dialect.HIVE and are_decimals:
        values = [_as_default_decimal(value) for value in values]
    return [convert(value, DOUBLE, call.dialect) for value in values]


def _as_default_decimal(value: Value) -> Value:
    source, room = value.type, _DEFAULT_DECIMAL
    if (
        source.scale <= room.scale
        and source.precision - source.scale <= room.precision - room.scale
    ):
        return value
    return try_cast(value, _DEFAULT_DECIMAL)


@function("rand|random", 0, 1)
def _random(call: Call) -> Value:
    if call.args:
        raise unsupported(f"{call.name}() with a seed, whose sequence needs rows read one by one")
    return Value("random()", DOUBLE)


@function("pow|power", 2)
def _power(call: Call) -> Value:
    template = "if(abs($1) = 1 AND NOT isfinite($2), 'NaN', pow($1, $2))"  # C gives 1 there.
    if isinstance(call.args[1].literal, int):
        template = "pow($1, $2)"
    return fill(template, DOUBLE, *call.all_as(DOUBLE))


@function("abs", 1)
def _abs(call: Call) -> Value:
    value = call.number(0)
    if call.dialect is Dialect.HIVE and value.type.kind in (Kind.TINYINT, Kind.SMALLINT):
        value = typed(value, INT)
    if call.dialect is Dialect.HIVE and value.type.kind is Kind.FLOAT:
        value = typed(value, DOUBLE)
    return fill("abs($1)", value.type, value)


@function("positive|negative", 1)
def _signed(call: Call) -> Value:
    if call.name == "negative":
        return arithmetic.negate(call.args[0], call.dialect)
    # Hive's planner drops the plus sign before it could make a number of a text.
    return call.args[0] if call.dialect is Dialect.HIVE else call.number(0)


@function("mod", 2)
def _mod(call: Call) -> Value:
    return arithmetic.calculate("%", call.args[0], call.args[1], call.dialect)


@function("pmod", 2)
def _pmod(call: Call) -> Value:
    """Hive adds the divisor to any remainder, and divides again. Spark, to a negative one."""
    rest = _mod(call)
    if call.dialect is not Dialect.HIVE:
        rest, divisor = unify([rest, call.number(1)], call.dialect)
        return build("if($1 < 0, ($1 + $2) % $2, $1)", rest.type, rest, divisor)
    if rest.type.kind is Kind.DECIMAL:
        return _positive_decimal(rest, call)
    divisor = call.arg(1, rest.type)
    if rest.type.is_floating:
        return build("(($1 + $2) % $2)", rest.type, rest, divisor)
    total = fill("(CAST($1 AS HUGEINT) + $2)", BIGINT, rest, divisor)
    total = low_bits(total, BIGINT if rest.type == BIGINT else INT)
    return build("($1 % $2)", rest.type, total, divisor)


def _positive_decimal(rest: Value, call: Call) -> Value:
    sides = [_type_beside_a_decimal(value) for value in call.args]
    scale = max(side.scale for side in sides)
    result = decimal(max(side.precision - side.scale for side in sides) + scale, scale)
    remainder, divisor = Value("remainder", rest.type), Value("divisor", call.args[1].type)
    moved = arithmetic.calculate("+", remainder, divisor, call.dialect)
    body = "if(sign(remainder) = -sign(divisor), $1, $2)"
    results = try_cast(moved, result), try_cast(remainder, result)
    template = f"invoke(lambda remainder, divisor: {body}, $3, $4)"
    return fill(template, result, *results, rest, call.args[1])


def _type_beside_a_decimal(value: Value) -> Type:
    """A written integer has no more digits than it needs."""
    if isinstance(value.literal, int):
        return decimal(len(str(abs(value.literal))), 0)
    return as_decimal(value.type)


@function("width_bucket", 4)
def _width_bucket(call: Call) -> Value:
    """Bucket 0 lies before the first bound, and one more than were asked for after the second."""
    shared = common_type([INT, *(call.number(position).type for position in range(3))])
    if shared.kind is Kind.DECIMAL:
        shared = decimal(MAX_PRECISION, shared.scale)
    share, width = "buckets * abs(amount - low)", "abs(high - low)"
    if shared.is_integer:
        share, width = "buckets * abs(amount::HUGEINT - low)", "abs(high::HUGEINT - low)"
        inside = fill(f"CAST({share} // {width} + 1 AS BIGINT)", BIGINT)
    elif shared.is_floating:
        inside = fill(f"floor({share} / {width} + 1)", shared)
    else:  # DuckDB divides decimals as doubles, which is exact enough once nothing remains.
        exact = f"round(({share} - {share} % {width}) / {width})"
        rough = "floor(buckets * (CAST(amount AS DOUBLE) - low) / (CAST(high AS DOUBLE) - low))"
        inside = fill(f"(coalesce(TRY({exact}), least({rough}, buckets - 1)) + 1)", DOUBLE)
    incomparable = "WHEN isnan(amount) OR isnan(high) THEN 0" if shared.is_floating else ""
    body = f"""CASE
        WHEN amount IS NULL OR low IS NULL OR high IS NULL OR buckets IS NULL THEN NULL
        WHEN buckets <= 0 THEN error('The function width_bucket() needs at least one bucket.')
        {incomparable}
        WHEN low = high THEN error('The function width_bucket() needs two different bounds.')
        WHEN if(low < high, amount < low, amount > low) THEN 0
        WHEN if(low < high, amount >= high, amount <= high) THEN buckets + 1
        ELSE {convert(inside, INT, call.dialect).sql} END"""
    template = f"invoke(lambda amount, low, high, buckets: {body}, $1, $2, $3, $4)"
    operands = [call.arg(position, shared) for position in range(3)]
    return build(
        template, BIGINT if call.dialect is Dialect.SPARK else INT, *operands, call.arg(3, INT)
    )
