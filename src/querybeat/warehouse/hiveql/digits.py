"""Decimal arithmetic on whole numbers of 128 bits, for where DuckDB's own would overflow.

DuckDB keeps every digit of a sum or a product and fails past 38, and it divides as doubles. Hive
rounds the fraction off, and gives NULL for what does not fit.

The templates here take the operands' digits without the point, as `$1` and `$2`.
"""

from decimal import Decimal

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.types import BIGINT, MAX_PRECISION, Type
from querybeat.warehouse.hiveql.values import Value, fill, try_cast

_LIMB = 10**19  # Two numbers below this have a product below 10 ** 38.
_TOO_LARGE = 10**MAX_PRECISION


def add(left: Value, right: Value, result: Type) -> Value:
    scales = left.type.scale, right.type.scale
    dropped = max(scales) - result.scale
    unit = 10**dropped
    wholes, fractions, rests = [], [], []
    for name, scale in zip(("a", "b"), scales, strict=True):
        wholes.append(f"{name} // {10**scale}")
        fraction = f"{name} % {10**scale} * {_huge(10 ** (max(scales) - scale))}"
        fractions.append(f"{fraction} // {unit}")
        rests.append(f"{fraction} % {unit}")
    rest = f"({' + '.join(rests)})"
    kept = f"({' + '.join(wholes)}) * {10**result.scale} + {' + '.join(fractions)}"
    # Where the rest has the other sign, it borrows one from the digits that are kept.
    rounded = _rounded(
        "abs(kept) - CAST(rest * side < 0 AS INTEGER)",
        f"(rest * side + {unit}) % {unit}",
        _huge(unit),
        result,
    )
    signed = _let(f"side * {rounded}", side="if(kept = 0, sign(rest), sign(kept))")
    total = _let(signed, kept=f"TRY({kept} + {rest} // {unit})", rest=f"{rest} % {unit}")
    return _as_decimal(_let(total, a="$1", b="$2"), left, right, result)


def multiply(left: Value, right: Value, result: Type, dialect: Dialect) -> Value:
    """The product has up to 76 digits: 38 in `high`, and 38 in `low`."""
    scale = left.type.scale + right.type.scale
    dropped = scale - result.scale
    if dropped <= MAX_PRECISION:
        unit, room = 10**dropped, 10 ** (MAX_PRECISION - dropped)
        kept = f"if(high < {unit}, high * {room} + low // {unit}, NULL)"
        rounded = _rounded(kept, f"low % {unit}", _huge(unit), result, twice=False)
    else:
        unit = 10 ** (dropped - MAX_PRECISION)
        rounded = _rounded(f"high // {unit}", f"high % {unit}", _huge(unit), result, twice=False)
    if dialect is Dialect.HIVE:
        # Before it rounds, Hive holds the product in 38 digits, or else gives NULL.
        excess = f"greatest(length(ltrim(CAST(high AS VARCHAR), '0')), {scale - MAX_PRECISION})"
        is_exact = f"low = 0 OR ends_with(CAST(low AS VARCHAR), repeat('0', {excess}))"
        rounded = f"if({is_exact}, {rounded}, NULL)"
    halves = _let(
        rounded,
        high=f"a // {_LIMB} * (b // {_LIMB}) + CAST(middle // {_unsigned(_LIMB)} AS HUGEINT)",
        low=f"CAST(middle % {_unsigned(_LIMB)} AS HUGEINT) * {_LIMB} + lowest % {_LIMB}",
    )
    crossed = (f"a // {_LIMB} * (b % {_LIMB})", f"b // {_LIMB} * (a % {_LIMB})")
    middle = " + ".join(map(_unsigned, (*crossed, f"lowest // {_LIMB}")))
    product = _let(_let(halves, middle=middle), lowest=f"a % {_LIMB} * (b % {_LIMB})")
    return _as_decimal(_on_magnitudes(product, "sign(x) * sign(y)"), left, right, result)


def divide(left: Value, right: Value, result: Type) -> Value:
    """NULL for a divisor of zero."""
    shift = result.scale + right.type.scale - left.type.scale
    # Only a long divisor leaves a rest so near to a half that Hive's first rounding reaches it.
    rounds_twice = right.type.precision + result.precision > MAX_PRECISION
    rounded = _rounded("pair[1]", "pair[2]", "b", result, rounds_twice)
    quotient = _let(rounded, pair=_long_division(left.type, shift))
    signed = _on_magnitudes(quotient, "sign(x) * sign(y)", divisor="nullif(abs(y), 0)")
    return _as_decimal(signed, left, right, result)


def remainder(left: Value, right: Value, result: Type) -> Value:
    """NULL for a divisor of zero."""
    shift = right.type.scale - left.type.scale
    if shift >= 0:
        rest = f"{_long_division(left.type, shift)}[2]"
    else:
        factor = 10**-shift
        rest = f"CASE WHEN b > a // {factor} THEN a WHEN a >= b THEN a % (b * {factor}) END"
    signed = _on_magnitudes(rest, "sign(x)", divisor="nullif(abs(y), 0)")
    return _as_decimal(signed, left, right, result)


def _long_division(dividend: Type, shift: int) -> str:
    """The quotient and the rest of `a * 10 ** shift` by `b`. Too long a quotient stays too long."""
    at_once = f"[a * {10**shift} // b, a * {10**shift} % b]"
    if dividend.precision + shift <= MAX_PRECISION:
        return at_once
    # Ten times the rest may not fit, so a low guess at the next digit is taken off it first.
    shifted = f"least(state[1], {_TOO_LARGE // 10}) * 10"
    step = _let(
        _let(
            f"[{shifted} + guess + carried // b, carried % b]",
            carried="(state[2] - guess * (b // 10)) * 10 - guess * (b % 10)",
        ),
        guess="state[2] // (b // 10 + 1)",
    )
    steps = f"list_transform(range({shift}), lambda step: [a, b])"
    by_digit = f"list_reduce({steps}, lambda state, step: {step}, [a // b, a % b])"
    if shift >= MAX_PRECISION:
        return by_digit
    return f"if(a < {10 ** (MAX_PRECISION - shift)}, {at_once}, {by_digit})"


def _rounded(kept: str, rest: str, unit: str, result: Type, twice: bool = True) -> str:
    """`kept + rest / unit`, rounded half up. Hive rounds to 38 digits first, and then to scale."""
    lacking = f"({unit} - {rest} - {rest})"  # Twice what the rest lacks of a half.
    if not twice:
        return f"({kept} + CAST({lacking} <= 0 AS INTEGER))"
    spare = f"{MAX_PRECISION} - greatest(length(CAST(cut AS VARCHAR)), {result.scale})"
    power = "CAST(rpad('1', CAST(spare AS INTEGER) + 1, '0') AS HUGEINT)"
    reaches = _let(f"if(spare > 0, lacking <= {unit} // {power}, FALSE)", spare=spare)
    goes_up = f"if(lacking <= 0 OR lacking > {unit} // 10, lacking <= 0, {reaches})"
    return _let(f"cut + CAST({goes_up} AS INTEGER)", cut=kept, lacking=lacking)


def _on_magnitudes(template: str, sign: str, divisor: str = "abs(y)") -> str:
    """The template sees the magnitudes `a` and `b` of the operands `x` and `y`."""
    return _let(f"{sign} * {_let(template, a='abs(x)', b=divisor)}", x="$1", y="$2")


def _let(body: str, **named: str) -> str:
    return f"invoke(lambda {', '.join(named)}: {body}, {', '.join(named.values())})"


def _huge(amount: int) -> str:
    return f"CAST({amount} AS HUGEINT)"


def _unsigned(amount: int | str) -> str:
    return f"CAST({amount} AS UHUGEINT)"


def _as_decimal(template: str, left: Value, right: Value, result: Type) -> Value:
    digits = fill(template, BIGINT, unscaled(left), unscaled(right))
    unit = f"CAST('{Decimal(1).scaleb(-result.scale):f}' AS DECIMAL(38,{result.scale}))"
    return try_cast(fill(f"(TRY_CAST($1 AS DECIMAL(38,0)) * {unit})", result, digits), result)


def unscaled(value: Value) -> Value:
    """A decimal's digits and sign, as one whole number of 128 bits."""
    precision, scale = value.type.precision, value.type.scale
    if scale and precision + scale > MAX_PRECISION:
        return fill("CAST(replace(CAST($1 AS VARCHAR), '.', '') AS HUGEINT)", BIGINT, value)
    return fill(f"CAST(CAST($1 AS DECIMAL(38,{scale})) * {10**scale} AS HUGEINT)", BIGINT, value)
