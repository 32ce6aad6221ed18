"""Hive's functions that hide a value, or a part of it."""

from dataclasses import replace

from querybeat.warehouse.hiveql.bindings import bind, let, rewritten, where
from querybeat.warehouse.hiveql.casts import low_bits
from querybeat.warehouse.hiveql.functions import utf16
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import (
    BIGINT,
    DATE,
    INTEGER_BITS,
    STRING,
    VOID,
    Kind,
    Type,
    decimal,
    varchar,
)
from querybeat.warehouse.hiveql.values import NULL, Value, fill, integer, text, typed

MASKS = Library()

_UNMASKED = -1
_DEFAULT_COUNT = 4
# The arguments after the value and the count, by their places.
_UPPER, _LOWER, _DIGIT, _OTHER, _NUMBER, _DAY, _MONTH, _YEAR = range(8)
# How many characters come before the cut, and whether those are the ones to hide.
_FROM_THE_END = "greatest(length($content) - $amount, 0)"
_CUTS = {
    "mask": ("0", False),
    "mask_first_n": ("$amount", True),
    "mask_last_n": (_FROM_THE_END, False),
    "mask_show_first_n": ("$amount", False),
    "mask_show_last_n": (_FROM_THE_END, True),
}


def _given(call: Call, position: int) -> Value | None:
    if position >= len(call.args) or call.args[position].type == VOID:
        return None
    value = call.args[position]
    if value.literal is None:
        raise unsupported(f"{call.name}() with anything but literals after its first argument")
    return None if value.literal == "" else value


def _number(call: Call, position: int, default: int) -> int:
    given = _given(call, position)
    try:
        return int(str(given.literal)) if given else default
    except ValueError:
        raise call.failure(f"takes a whole number as argument {position + 1}") from None


def _character(call: Call, position: int, default: str) -> Value:
    """Given as a text or as its code. NULL stands for leaving a character as it is."""
    given = _given(call, position)
    if given is None:
        return text(default) if default else NULL
    if given.type.kind not in (Kind.SMALLINT, Kind.INT, Kind.BIGINT):
        first = str(given.literal)[0]
        return text(first if ord(first) <= 0xFFFF else "?")
    code = _number(call, position, _UNMASKED)
    if not _UNMASKED <= code <= 0x10FFFF or 0xD800 <= code <= 0xDFFF:
        raise call.failure(f"takes a character, its code or -1 as argument {position + 1}")
    return NULL if code == _UNMASKED else text(chr(code))


def _result_type(call: Call) -> Type:
    """Hive forgets the sizes of a type here."""
    source = call.args[0].type
    if source.parts:
        raise call.failure(f"takes no {source.kind}")
    if source.kind is Kind.CHAR:
        # It says char(255), and pads to the old length. No CHAR of ours can do that.
        raise unsupported(f"{call.name}() of a CHAR (cast it to STRING)")
    return {Kind.VARCHAR: varchar(65535), Kind.DECIMAL: decimal(38, 18)}.get(source.kind, source)


def _partly(call: Call, content: Value, hidden: str, **arguments: Value) -> Value:
    """`hidden` is the template that hides `part`."""
    cut, hides_front = _CUTS[call.name]
    front, back = f"left($content, {cut})", f"substr($content, CAST({cut} AS BIGINT) + 1)"
    if hides_front:
        front = where(hidden, part=front)
    else:
        back = where(hidden, part=back)
    amount = 0 if call.name == "mask" else max(_number(call, 1, _DEFAULT_COUNT), 0)
    return bind(f"{front} || {back}", STRING, content=content, amount=integer(amount), **arguments)


def _of_text(call: Call, first: int) -> Value:
    mark = r"""coalesce(CASE WHEN regexp_matches(piece, '\p{Lu}') THEN $capital
        WHEN regexp_matches(piece, '\p{Ll}') THEN $small
        WHEN regexp_matches(piece, '\p{Nd}') THEN $digit ELSE $other END, piece)"""
    defaults = {
        "capital": (_UPPER, "X"),
        "small": (_LOWER, "x"),
        "digit": (_DIGIT, "n"),
        "other": (_OTHER, ""),
    }
    marks = {
        name: utf16.units(_character(call, first + place, default))
        for name, (place, default) in defaults.items()
    }
    halves = utf16.units(call.arg(0, STRING))
    return utf16.characters(_partly(call, halves, rewritten("part", "(?s).", mark), **marks))


def _of_integer(call: Call, first: int) -> Value:
    digit = _number(call, first + _NUMBER, 1)
    digit = digit if 0 <= digit <= 9 else 1
    lowest = -(2 ** (INTEGER_BITS[call.args[0].type.kind] - 1))

    def masked(number: Value) -> Value:
        digits = fill("ltrim(CAST($1 AS VARCHAR), '-')", STRING, number)
        shown, kept = (
            fill(
                "CAST($1 AS HUGEINT)",
                BIGINT,
                _partly(call, digits, f"repeat('{mark}', length(part))"),
            )
            for mark in (digit, 0)
        )
        # Java cannot negate the lowest number, so the digits that it keeps change their sign.
        signed = f"CASE WHEN $1 = {lowest} THEN 2 * $3 - $2 WHEN $1 < 0 THEN -$2 ELSE $2 END"
        return fill(signed, BIGINT, number, shown, kept)

    return low_bits(let(masked, number=call.args[0]), call.args[0].type)


def _of_date(call: Call, first: int) -> Value:
    """Hive counts months from 0 here."""
    day = _number(call, first + _DAY, 1)
    month = _number(call, first + _MONTH, 0)
    year = _number(call, first + _YEAR, 0)
    if year != _UNMASKED and not 0 <= year <= 9999:
        raise unsupported(f"{call.name}() of a date to the year {year}")
    fields = (
        "year($day)" if year == _UNMASKED else year,
        "month($day)" if month == _UNMASKED else month + 1 if 0 <= month <= 11 else 1,
        "day($day)" if day == _UNMASKED else day if 1 <= day <= 31 else 1,
    )
    masked = f"coalesce(TRY(make_date({', '.join(map(str, fields))})), error($no_date))"
    no_date = text(str(call.failure("made a day that its month does not have")))
    return bind(
        f"CASE WHEN $day IS NOT NULL THEN {masked} END", DATE, day=call.args[0], no_date=no_date
    )


@MASKS.function("|".join(_CUTS), 1, 10)
def _mask(call: Call) -> Value:
    result = _result_type(call)
    first = 1 if call.name == "mask" else 2
    if result.is_text:
        return replace(_of_text(call, first), type=result)
    if result.is_integer:
        return _of_integer(call, first)
    return _of_date(call, first) if result == DATE else typed(NULL, result)


@MASKS.function("mask_hash", 1)
def _mask_hash(call: Call) -> Value:
    result = _result_type(call)
    return fill("sha256($1)", result, call.args[0]) if result.is_text else typed(NULL, result)
