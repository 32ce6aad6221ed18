"""Functions of numbers, and those that print numbers."""

import re

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql import arithmetic
from querybeat.warehouse.hiveql.casts import convert, low_bits, try_cast
from querybeat.warehouse.hiveql.coercion import unify
from querybeat.warehouse.hiveql.functions.library import MANY, Call, Library
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    DOUBLE,
    INT,
    INTEGER_BITS,
    MAX_PRECISION,
    STRING,
    Kind,
    decimal,
)
from querybeat.warehouse.hiveql.values import Value, build, fill, text, typed

NUMBERS = Library()
define, function = NUMBERS.define, NUMBERS.function

for _name in ("exp", "sin", "cos", "tan", "atan", "sinh", "cosh", "tanh"):
    define(f"{_name}(double) -> double", f"{_name}($1)")
for _name in ("asin", "acos"):
    define(f"{_name}(double) -> double", f"if(abs($1) > 1, 'NaN', {_name}($1))")
for _name in ("ln", "log2", "log10"):
    define(f"{_name}(double) -> double", f"if($1 > 0, {_name}($1), NULL)")
define("log(double) -> double", "if($1 > 0, ln($1), NULL)")
define("log(double, double) -> double", "if($1 > 0 AND $1 <> 1 AND $2 > 0, ln($2) / ln($1), NULL)")
define("sqrt(double) -> double", "if($1 >= 0, sqrt($1), NULL)")
define("cbrt(double) -> double", "if(pow(round(cbrt($1)), 3) = $1, round(cbrt($1)), cbrt($1))")
define("pow|power(double, double) -> double", "pow($1, $2)")
define("atan2(double, double) -> double", "atan2($1, $2)")
define("degrees(double) -> double", "degrees($1)")
define("radians(double) -> double", "radians($1)")
define("sign|signum(double) -> double", "sign($1)")
define("pi() -> double", "pi()")
define("e() -> double", "exp(1)")
define("rand|random() -> double", "random()")
define("factorial(int) -> bigint", "if($1 BETWEEN 0 AND 20, factorial($1), NULL)")
define("bin(bigint) -> string", "bin($1)")


@function("abs", 1)
def _abs(call: Call) -> Value:
    value = call.number(0)
    return fill("abs($1)", value.type, value)


@function("positive|negative", 1)
def _signed(call: Call) -> Value:
    value = call.number(0)
    return value if call.name == "positive" else arithmetic.negate(value, call.dialect)


@function("mod", 2)
def _mod(call: Call) -> Value:
    return arithmetic.calculate("%", call.args[0], call.args[1], call.dialect)


@function("pmod", 2)
def _pmod(call: Call) -> Value:
    rest, divisor = unify([_mod(call), call.number(1)], call.dialect)
    return build("if($1 < 0, ($1 + $2) % $2, $1)", rest.type, rest, divisor)


@function("floor|ceil|ceiling", 1)
def _whole(call: Call) -> Value:
    value = call.number(0)
    whole = value if value.type.is_integer else fill(f"{call.name}($1)", value.type, value)
    if value.type.kind is Kind.DECIMAL:
        precision, scale = value.type.precision, value.type.scale
        return typed(whole, decimal(precision - scale + 1, 0)) if scale else value
    return whole if call.dialect is Dialect.PRESTO else convert(whole, BIGINT, call.dialect)


@function("round|bround", 1, 2)
def _round(call: Call) -> Value:
    method = "round" if call.name == "round" else "round_even"
    return rounded(call.number(0), call.constant_int(1), method)


def rounded(value: Value, places: int, method: str = "round") -> Value:
    """By DuckDB's `round`, `round_even` or `trunc`."""
    source, template = value.type, f"{method}($1, {places})"
    if source.kind is Kind.DECIMAL:
        scale = min(max(places, 0), source.scale)
        wider = typed(value, decimal(source.precision + 1, source.scale))
        return build(template, decimal(source.precision - source.scale + 1 + scale, scale), wider)
    if source.is_integer or places <= 0:
        return build(template, source, value)
    # Java rounds the digits that a double prints: 1.005 gives 1.01, though it is stored as less.
    scale = places if method == "round" else max(places, 20)
    printed = try_cast(typed(value, STRING), decimal(MAX_PRECISION, scale))
    exact = build(template, STRING, printed)
    return fill("coalesce($1, $2)", source, typed(exact, source), value)


@function("shiftleft|shiftright", 2)
def shift(call: Call) -> Value:
    result = BIGINT if call.args[0].type == BIGINT else INT
    operands = call.arg(0, result), call.arg(1, INT)
    distance = f"($2 & {INTEGER_BITS[result.kind] - 1})"
    if call.name == "shiftright":
        return build(f"($1 >> {distance})", result, *operands)
    return low_bits(fill(f"($1 * (CAST(1 AS HUGEINT) << {distance}))", result, *operands), result)


@function("format_number", 2)
def _format_number(call: Call) -> Value:
    value, places = call.number(0), call.constant_int(1)
    if not 0 <= places < 20:
        raise call.failure("takes from 0 to 19 decimal places")
    if value.type.is_floating:
        return fill(f"printf('%,.{places}f', $1)", STRING, typed(value, DOUBLE))
    plain = typed(build(f"round_even($1, {places})", decimal(MAX_PRECISION, places), value), STRING)
    grouped = r"""regexp_extract($1, '^-')
        || printf('%,d', abs(CAST(split_part($1, '.', 1) AS HUGEINT)))
        || regexp_extract($1, '\..*')"""
    return fill(f"({grouped})", STRING, plain)


_FORMAT_SPECIFIER = re.compile(r"(%[-+0, ]*\d*(?:\.\d+)?.?)", re.DOTALL)
_FORMATTED_AS = {"s": STRING, "d": BIGINT, "x": BIGINT, "X": BIGINT, "f": DOUBLE, "e": DOUBLE}


@function("printf|format_string", 1, MANY)
def _printf(call: Call) -> Value:
    pieces, waiting = [], call.args[1:]
    for piece in _FORMAT_SPECIFIER.split(call.constant_text(0)):
        if not piece.startswith("%") or piece in ("%%", "%n"):
            pieces.append(text({"%%": "%", "%n": "\n"}.get(piece, piece)))
        elif not waiting:
            raise call.failure(f"has no argument for {piece}")
        else:
            pieces.append(_formatted(piece, waiting.pop(0), call.dialect))
    return Value(f"({' || '.join(piece.sql for piece in pieces)})", STRING)


def _formatted(specifier: str, value: Value, dialect: Dialect) -> Value:
    if specifier[-1] not in _FORMATTED_AS:
        raise unsupported(f"{specifier} in a format")
    value = convert(value, _FORMATTED_AS[specifier[-1]], dialect)
    if specifier.endswith("f"):
        value = rounded(value, int(specifier[:-1].partition(".")[2] or 6))
    return fill("coalesce(printf($1, $2), 'null')", STRING, text(specifier), value)
