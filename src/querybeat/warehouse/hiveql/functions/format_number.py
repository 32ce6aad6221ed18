"""format_number, which prints as Java's DecimalFormat does."""

import re
from dataclasses import dataclass

from querybeat.engines.protocol import StatementFailed
from querybeat.warehouse.hiveql.functions import numerals
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.functions.rounding import rounded_decimal
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import DOUBLE, INT, STRING, Kind
from querybeat.warehouse.hiveql.values import Value, fill, integer, text, typed

FORMAT_NUMBER = Library()

_QUOTED = "'[^']*'"
_AFFIX = f"(?:{_QUOTED}|[^'#0,.;])*"
_NUMBER = r"(?P<whole>[#,]*[0,]*)(?P<fraction>\.0*#*)?"
_PATTERN = re.compile(
    rf"(?P<prefix>{_AFFIX}){_NUMBER}(?P<exponent>E0+)?(?P<suffix>{_AFFIX})"
    rf"(?:;(?:(?P<minus_prefix>{_AFFIX})[#0,.]*(?P<minus_suffix>{_AFFIX})))?"
)
_SHIFTS = {"%": 2, "‰": 3}
_MOST_PLACES = 340  # Java prints no more of a double.


@dataclass(frozen=True, slots=True)
class _Layout:
    fewest_places: Value
    most_places: Value
    fewest_whole: int = 1
    group_size: int = 3
    keeps_point: bool = False
    shift: int = 0  # Of the point, for a percentage.
    affixes: tuple[str, str] = ("", "")
    minus_affixes: tuple[str, str] = ("-", "")


@FORMAT_NUMBER.function("format_number", 2)
def _format_number(call: Call) -> Value:
    value = call.number(0)
    if value.type.is_floating:
        value = typed(value, DOUBLE)
    number = Value("number", value.type)
    if call.args[1].type.is_text:
        body = _printed(number, _layout_of(call.constant_text(1)))
        return fill("invoke(lambda number: $1, $2)", STRING, body, value)
    places = Value("places", INT, call.args[1].literal)
    body = _printed(number, _Layout(places, places))
    if number.type.is_floating and isinstance(places.literal, int) and places.literal >= 0:
        body = numerals.unless_short(number, places.literal, ",", body)
    checked = f"""CASE
        WHEN number IS NULL OR places IS NULL THEN NULL
        WHEN places NOT BETWEEN 0 AND {_MOST_PLACES}
            THEN error('The function format_number() takes from 0 to {_MOST_PLACES} places.')
        ELSE $1 END"""
    template = f"invoke(lambda number, places: {checked}, $2, $3)"
    return fill(template, STRING, body, value, call.arg(1, INT))


def _layout_of(pattern: str) -> _Layout:
    found = _PATTERN.fullmatch(pattern)
    if not found or found["whole"].endswith(","):
        raise StatementFailed(
            f"{pattern!r} is no pattern for format_number(). Write one such as '#,##0.00'."
        )
    whole, fraction = found["whole"], found["fraction"] or ""
    prefix, suffix = found["prefix"], found["suffix"]
    symbols = re.sub(_QUOTED, "", prefix + suffix)
    if found["exponent"] or "¤" in pattern or not whole + fraction.lstrip("."):
        raise unsupported(f"the pattern {pattern!r} in format_number()")

    fewest_whole, fewest_places = whole.count("0"), fraction.count("0")
    if fraction and not fewest_whole + fewest_places:  # Java reads #.## as 0.##, and .## as .0#.
        fewest_whole, fewest_places = (1, 0) if whole else (0, 1)
    affixes = _unquoted(prefix), _unquoted(suffix)
    minus_affixes = _unquoted(found["minus_prefix"] or ""), _unquoted(found["minus_suffix"] or "")
    if not pattern[found.end("suffix") + 1 :] or minus_affixes == affixes:
        minus_affixes = f"-{affixes[0]}", affixes[1]
    return _Layout(
        fewest_places=integer(fewest_places),
        most_places=integer(len(fraction.lstrip("."))),
        fewest_whole=fewest_whole,
        group_size=len(whole.rpartition(",")[2]) if "," in whole else 0,
        keeps_point=fraction == ".",
        shift=max(_SHIFTS.get(symbol, 0) for symbol in f" {symbols}"),
        affixes=affixes,
        minus_affixes=minus_affixes,
    )


def _unquoted(affix: str) -> str:
    return re.sub("''|'", lambda quotes: quotes[0][1:], affix)


def _printed(number: Value, layout: _Layout) -> Value:
    kept = Value("kept", STRING)
    whole = numerals.whole_part(kept, layout.fewest_whole, layout.group_size)
    fraction = numerals.fraction(kept, layout.fewest_places)
    point = "|| '.'" if layout.keeps_point else ""
    template = f"invoke(lambda kept: coalesce(nullif($1 || $2, ''), '0') {point}, $3)"
    body = fill(template, STRING, whole, fraction, _rounded_digits(number, layout))
    if number.type.is_floating:
        body = fill("if(isinf($1), '∞', $2)", STRING, _shifted(number, layout), body)

    affixes = [text(affix) for affix in (*layout.affixes, *layout.minus_affixes)]
    template = "CASE $1 WHEN TRUE THEN $5 WHEN FALSE THEN $3 END || $2 || if($1, $6, $4)"
    signed = fill(f"({template})", STRING, numerals.is_negative(number), body, *affixes)
    if number.type.is_floating:
        return fill("if(isnan($1), 'NaN', $2)", STRING, number, signed)
    return signed


def _shifted(number: Value, layout: _Layout) -> Value:
    return fill(f"($1 * {10**layout.shift})", DOUBLE, number) if layout.shift else number


def _rounded_digits(number: Value, layout: _Layout) -> Value:
    """Halves go to the even digit. For a double, the stored value says what is a half."""
    if number.type.is_floating:
        number = _shifted(number, layout)
        template = "if(length(split_part($1, '.', 2)) <= $2, $1, printf('%.*f', $2, abs($3)))"
        return fill(template, STRING, numerals.positional(number), layout.most_places, number)
    printed = typed(number, STRING)
    if number.type.kind is Kind.DECIMAL:
        printed = _decimal_as_text(number, layout)
    return numerals.positional(fill(f"($1 || 'e{layout.shift}')", STRING, printed))


def _decimal_as_text(number: Value, layout: _Layout) -> Value:
    def at(places: int) -> Value:
        return typed(rounded_decimal(number, places + layout.shift, "round_even"), STRING)

    most, scale = layout.most_places, number.type.scale
    if isinstance(most.literal, int):
        return at(most.literal)
    # DuckDB rounds a decimal only to a constant number of places.
    branches = " ".join(
        f"WHEN {most.sql} = {each} THEN {at(each).sql}" for each in range(scale + 1)
    )
    return Value(f"CASE {branches} ELSE {at(scale).sql} END", STRING)
