"""printf, which prints as Java's Formatter does."""

import re
from dataclasses import dataclass

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.casts import convert, padded
from querybeat.warehouse.hiveql.functions import numerals
from querybeat.warehouse.hiveql.functions.library import MANY, Call, Library
from querybeat.warehouse.hiveql.functions.rounding import rounded_as_printed
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    BINARY,
    BOOLEAN,
    DOUBLE,
    INT,
    INTEGER_BITS,
    MAX_PRECISION,
    STRING,
    VOID,
    Kind,
    decimal,
)
from querybeat.warehouse.hiveql.values import NULL, Value, fill, integer, text, typed

PRINTF = Library()

_SPECIFIER = re.compile(
    r"%(?:(?P<position>[1-9]\d{0,5})\$)?(?P<flags>[-#+ 0,(<]*)(?P<width>\d{0,6})"
    r"(?:\.(?P<precision>\d{1,6}))?(?P<letter>.?)",
    re.DOTALL,
)
_LETTERS = frozenset("sSbBcCdoxXfeEgG")
_USUAL_PRECISION = 6


@dataclass(frozen=True, slots=True)
class _Specifier:
    flags: str
    width: int
    precision: int | None
    letter: str


@PRINTF.function("printf|format_string", 1, MANY)
def _printf(call: Call) -> Value:
    if call.args[0].type == VOID:
        return typed(NULL, STRING)
    pattern, pieces = call.constant_text(0), []
    end = taken = position = 0
    for found in _SPECIFIER.finditer(pattern):
        pieces.append(text(pattern[end : found.start()]))
        end = found.end()
        precision = int(found["precision"]) if found["precision"] else None
        specifier = _Specifier(found["flags"], int(found["width"] or 0), precision, found["letter"])
        if specifier.letter in ("%", "n"):
            pieces.append(_justified(text("%" if specifier.letter == "%" else "\n"), specifier))
            continue
        if specifier.letter not in _LETTERS:
            raise unsupported(f"{found[0]} in a format")
        if found["position"]:
            position = int(found["position"])
        elif "<" not in specifier.flags:
            position = taken = taken + 1
        if not 0 < position < len(call.args):
            raise call.failure(f"has no argument for {found[0]}")
        pieces.append(_formatted(call.args[position], specifier, call.dialect))
    pieces.append(text(pattern[end:]))
    return Value(f"({' || '.join(piece.sql for piece in pieces)})", STRING)


def _formatted(value: Value, specifier: _Specifier, dialect: Dialect) -> Value:
    cut = "$1" if specifier.precision is None else f"left($1, {specifier.precision})"
    match specifier.letter.lower():
        case "s":
            printed = fill(cut, STRING, _as_java_prints(value, dialect))
        case "b":
            truth = "coalesce($1, FALSE)" if value.type == BOOLEAN else "($1 IS NOT NULL)"
            printed = fill(cut, STRING, typed(fill(truth, BOOLEAN, value), STRING))
        case "c":
            printed = fill(_CHARACTER, STRING, convert(value, INT, dialect))
        case "d" | "o" | "x":
            whole = value if value.type.is_integer else convert(value, BIGINT, dialect)
            printed = _integer(whole, specifier)
        case _:
            printed = _floating(convert(value, DOUBLE, dialect), specifier)
    printed = fill("coalesce($1, $2)", STRING, printed, text("null"[: specifier.precision]))
    if specifier.letter.isupper():
        printed = fill("upper(replace($1, 'ß', 'SS'))", STRING, printed)
    return _justified(printed, specifier)


_CHARACTER = """CASE
    WHEN $1 NOT BETWEEN 0 AND 1114111 THEN error('The function printf() has no character for %c.')
    WHEN $1 BETWEEN 55296 AND 57343 THEN '?'
    ELSE chr($1) END"""


def _as_java_prints(value: Value, dialect: Dialect) -> Value:
    if dialect is not Dialect.HIVE:
        return convert(value, STRING, dialect)
    if value.type == BOOLEAN:
        return typed(value, STRING)
    if value.type == BINARY:
        return fill(r"rtrim(regexp_replace(lower(hex($1)), '..', '\0 ', 'g'))", STRING, value)
    if value.type.kind is Kind.CHAR:
        return padded(value)
    if value.type.kind is Kind.DECIMAL:
        value = convert(value, DOUBLE, dialect)
    return convert(value, STRING, dialect)


def _justified(printed: Value, specifier: _Specifier) -> Value:
    if not specifier.width:
        return printed
    # Java counts a character beyond 16 bits as two.
    length = r"length(regexp_replace($1, '[^\x00-\x{FFFF}]', '..', 'g'))"
    gap = f"repeat(' ', {specifier.width} - {length})"
    return fill(f"($1 || {gap})" if "-" in specifier.flags else f"({gap} || $1)", STRING, printed)


def _integer(value: Value, specifier: _Specifier) -> Value:
    if specifier.letter == "d" and specifier.flags in ("", "-", "0"):
        padding = f"0{specifier.width}" if specifier.flags == "0" else ""
        return fill(f"printf('%{padding}d', $1)", STRING, value)
    if specifier.letter == "d":
        number = Value("number", value.type)
        magnitude = fill("ltrim(CAST($1 AS VARCHAR), '-')", STRING, number)
        body = _signed(number, numerals.whole_part(magnitude, 1, _group_size(specifier)), specifier)
        return fill("invoke(lambda number: $1, $2)", STRING, body, value)
    unsigned = f"CAST(CAST($1 AS HUGEINT) & {2 ** INTEGER_BITS[value.type.kind] - 1} AS UBIGINT)"
    letter, marker = ("o", "0") if specifier.letter == "o" else ("x", "0x")
    marker = marker if "#" in specifier.flags else ""
    width = max(specifier.width - len(marker), 1) if "0" in specifier.flags else 1
    return fill(f"('{marker}' || printf('%0{width}{letter}', {unsigned}))", STRING, value)


def _group_size(specifier: _Specifier) -> int:
    return 3 if "," in specifier.flags else 0


def _signed(number: Value, magnitude: Value, specifier: _Specifier, fills: bool = True) -> Value:
    plus = next((flag for flag in "+ " if flag in specifier.flags), "")
    opening, closing = ("(", ")") if "(" in specifier.flags else ("-", "")
    if fills and "0" in specifier.flags:
        room = f"{specifier.width} - if($1, {len(opening + closing)}, {len(plus)})"
        template = f"(repeat('0', {room} - length($2)) || $2)"
        magnitude = fill(template, STRING, numerals.is_negative(number), magnitude)
    template = f"(if($1, '{opening}', '{plus}') || $2 || if($1, '{closing}', ''))"
    return fill(template, STRING, numerals.is_negative(number), magnitude)


def _floating(value: Value, specifier: _Specifier) -> Value:
    number = Value("number", DOUBLE)
    precision = _USUAL_PRECISION if specifier.precision is None else specifier.precision
    match specifier.letter.lower():
        case "f":
            magnitude = _fixed(number, integer(precision), specifier)
        case "e":
            magnitude = _scientific(number, precision, specifier)
        case _:
            magnitude = _general(number, max(precision, 1), specifier)
    finite = _signed(number, magnitude, specifier)
    infinite = _signed(number, text("Infinity"), specifier, fills=False)
    body = "CASE WHEN isnan(number) THEN 'NaN' WHEN isinf(number) THEN $1 ELSE $2 END"
    return fill(f"invoke(lambda number: {body}, $3)", STRING, infinite, finite, value)


def _fixed(number: Value, places: Value, specifier: _Specifier) -> Value:
    near, kept = Value("near", DOUBLE), Value("kept", STRING)
    whole = numerals.whole_part(kept, 1, _group_size(specifier))
    parts = whole, numerals.fraction(kept, places), numerals.positional(near)
    printed = fill("invoke(lambda kept: $1 || $2, $3)", STRING, *parts)
    if isinstance(places.literal, int):
        flags = "," if _group_size(specifier) else ""
        printed = numerals.unless_short(near, places.literal, flags, printed)
    point = "|| '.'" if "#" in specifier.flags and places.literal == 0 else ""
    template = f"invoke(lambda near: $1 {point}, abs($2))"
    return fill(template, STRING, printed, rounded_as_printed(number, places))


def _leading(number: Value, count: int) -> Value:
    """So many significant digits, as a fraction. It is 1 if they were all nines."""
    template = f"round(CAST('0.' || $1 || '0' AS DECIMAL(38,30)), {count})"
    return fill(template, decimal(MAX_PRECISION, min(count, 30)), numerals.significant(number))


def _power_of_ten(number: Value, count: int) -> Value:
    return fill("($1 + if($2 = 1, 1, 0))", INT, numerals.exponent(number), _leading(number, count))


def _scientific(number: Value, places: int, specifier: _Specifier) -> Value:
    point = "." if places or "#" in specifier.flags else ""
    mantissa = rf"regexp_replace(rpad($1, {places + 1}, '0'), '^.', '\0{point}')"
    figures = numerals.significant(_leading(number, places + 1))
    power = _power_of_ten(number, places + 1)
    return fill(f"({mantissa} || printf('e%+03d', $2))", STRING, figures, power)


def _general(number: Value, count: int, specifier: _Specifier) -> Value:
    """With so many significant digits, and an exponent only where they need one."""
    fixed = _fixed(number, Value(f"({count - 1} - power_of_ten)", INT), specifier)
    scientific = _scientific(number, count - 1, specifier)
    body = f"if(power_of_ten BETWEEN -4 AND {count - 1}, $1, $2)"
    template = f"invoke(lambda power_of_ten: {body}, $3)"
    return fill(template, STRING, fixed, scientific, _power_of_ten(number, count))
