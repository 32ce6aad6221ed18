"""Hive's functions that look for one text in another."""

from querybeat.warehouse.hiveql.bindings import bind, joined, let, where
from querybeat.warehouse.hiveql.coercion import unify
from querybeat.warehouse.hiveql.functions import utf16
from querybeat.warehouse.hiveql.functions.library import MANY, Call, Library
from querybeat.warehouse.hiveql.types import INT, STRING, array_of
from querybeat.warehouse.hiveql.values import NULL, Value, fill, integer, listed, typed

POSITIONS = Library()
function = POSITIONS.function


def _places(candidates: str) -> str:
    """Those at which `$part` stands in `$whole`. Two may overlap."""
    stands_there = "substr($whole, place, length($part)) = $part"
    return f"list_filter({candidates}, lambda place: {stands_there})"


@function("instr", 2, 4)
def _instr(call: Call) -> Value:
    """From a start below 1, it searches backwards."""
    whole, part = (utf16.units(call.arg(place, STRING)) for place in (0, 1))
    if len(call.args) == 2:
        template = "if($whole || $part = '', 0, instr($whole, $part))"
        return typed(bind(template, INT, whole=whole, part=part), INT)
    start = call.arg(2, INT)
    nth = call.arg(3, INT) if len(call.args) == 4 else integer(1)
    candidates = """if($start > 0, range($start, length($whole) + 1),
        range(length($whole) + $start + 1, 0, -1))"""
    # Only a start that is not written as a number gets this case of its own.
    at_zero = "WHEN $start = 0 THEN 0" if start.literal is None else ""
    template = f"""CASE WHEN $whole || $part || $start || $nth IS NULL THEN NULL {at_zero}
        WHEN $nth > 0 THEN coalesce({_places(candidates)}[$nth], 0) END"""
    return typed(bind(template, INT, whole=whole, part=part, start=start, nth=nth), INT)


@function("locate|position", 2, 3)
def _locate(call: Call) -> Value:
    """Hive counts the start in UTF-16, checks it in bytes, and answers in characters."""
    part, whole = call.arg(0, STRING), call.arg(1, STRING)
    if len(call.args) == 2:
        return typed(fill("instr($1, $2)", INT, whole, part), INT)
    before = f"regexp_replace(left($halves, found + $start - 2), '{utf16.LOW_HALF}', '', 'g')"
    place = where(
        f"if(found = 0, 0, length({before}) + 1)",
        found="instr(substr($halves, $start), $part_halves)",
    )
    template = f"""CASE WHEN $whole || $part IS NULL THEN NULL
        WHEN coalesce($start, 0) < 1 OR strlen($whole) - $start + 1 < strlen($part) THEN 0
        WHEN $part = '' THEN 1 ELSE {place} END"""

    def located(whole: Value, part: Value, start: Value) -> Value:
        halved = {"halves": utf16.units(whole), "part_halves": utf16.units(part)}
        return bind(template, INT, whole=whole, part=part, start=start, **halved)

    return typed(let(located, whole=whole, part=part, start=call.arg(2, INT)), INT)


@function("substring_index", 3)
def _substring_index(call: Call) -> Value:
    """Counting from the right, Hive cuts after the first character of the delimiter."""
    whole, part, count = call.arg(0, STRING), call.arg(1, STRING), call.arg(2, INT)
    cases = """WHEN $whole = '' THEN '' WHEN $whole || $part IS NULL THEN NULL
        WHEN $part = '' OR $nth = 0 THEN ''"""
    if isinstance(part.literal, str) and len(part.literal.encode("utf-16-be")) == 2:
        kept = (
            "if($nth > 0, string_split($whole, $part)[:$nth], string_split($whole, $part)[$nth:])"
        )
        template = f"CASE {cases} ELSE {joined(kept, '$part')} END"
        return bind(template, STRING, whole=whole, part=part, nth=count)
    cut = where(
        "if(cut IS NULL, $whole, if($nth > 0, left($whole, cut - 1), substr($whole, cut + 1)))",
        cut=f"{_places('range(1, length($whole) + 1)')}[$nth]",
    )
    template = f"CASE {cases} WHEN $nth IS NOT NULL THEN {cut} END"
    halved = {"whole": utf16.units(whole), "part": utf16.units(part)}
    return utf16.characters(bind(template, STRING, nth=count, **halved))


@function("field", 2, MANY)
def _field(call: Call) -> Value:
    """Values of two kinds of type are never equal here, not even an int and a bigint."""
    kind = call.args[0].type.kind
    if any(value.type.parts for value in call.args):
        raise call.failure("takes no array, map or struct")
    alike = [value if value.type.kind is kind else NULL for value in call.args]
    sought, *choices = unify(alike, call.dialect)
    template = "if($sought IS NULL, 0, coalesce(list_position($choices, $sought), 0))"
    among = Value(f"[{listed(*choices)}]", array_of(sought.type))
    return typed(bind(template, INT, sought=sought, choices=among), INT)
