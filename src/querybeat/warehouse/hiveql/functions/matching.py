"""Hive's functions that take a regular expression."""

from querybeat.warehouse.hiveql.bindings import bind, each, joined, let, refusal
from querybeat.warehouse.hiveql.functions import containers, utf16
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.regexes import replacements
from querybeat.warehouse.hiveql.regexes.searches import Search
from querybeat.warehouse.hiveql.types import BOOLEAN, INT, STRING, array_of
from querybeat.warehouse.hiveql.values import Value, fill, integer, text

MATCHING = Library()
function = MATCHING.function

_TEXTS = array_of(STRING)
CUT = "\ufdd0\ufdef\ufdd1"  # Unicode keeps these characters out of texts, for such a use.


def _search(call: Call) -> Search:
    return Search.of(call.arg(1, STRING))


@function("rlike|regexp|regexp_like", 2)
def _rlike(call: Call) -> Value:
    """In Hive the empty pattern matches nothing."""
    content, java = call.all_as(STRING)
    if java.literal:
        return Search.of(java).is_found(content)

    def unless_empty(searched: Value, java: Value) -> Value:
        found = Search.of(java).is_found(searched)
        return fill("if($1 = '' AND $2 IS NOT NULL, FALSE, $3)", BOOLEAN, java, searched, found)

    return let(unless_empty, searched=content, java=java)


@function("regexp_extract", 2, 3)
def _regexp_extract(call: Call) -> Value:
    group = call.arg(2, INT) if len(call.args) == 3 else integer(1)
    return _search(call).first(call.arg(0, STRING), group)


@function("regexp_replace", 3)
def _regexp_replace(call: Call) -> Value:
    search = _search(call)
    return search.replaced(
        call.arg(0, STRING), replacements.read(call.arg(2, STRING), search.regex)
    )


def _parts_and_matches(content: Value, search: Search) -> Value:
    """By turns. As in Java, an empty match at the start of a text cuts nothing off."""
    marked = search.replaced(content, replacements.of_parts([CUT, 0, CUT]))
    turns = fill(f"string_split($1, '{CUT}')", _TEXTS, marked)
    return bind("if($turns[1] || $turns[2] = '', $turns[3:], $turns)", _TEXTS, turns=turns)


def _split_by(content: Value, search: Search) -> Value:
    if search.pattern.literal == "":
        letters = f"string_split(regexp_replace($1, '{utf16.WIDE}', '??', 'g'), '')"
        return fill(
            f"CASE WHEN $1 IS NOT NULL THEN list_append({letters}, '') END", _TEXTS, content
        )
    if search.is_plain:
        return fill(
            "regexp_split_to_array($1, $2)", _TEXTS, search.checked(content), search.pattern
        )
    every_other = "list_filter($1, lambda part, place: place % 2 = 1)"
    return fill(every_other, _TEXTS, _parts_and_matches(content, search))


@function("split", 2)
def _split(call: Call) -> Value:
    return _split_by(call.arg(0, STRING), _search(call))


def _delimiter(call: Call, position: int, default: str) -> Value:
    if position >= len(call.args):
        return text(default)
    given = call.arg(position, STRING)
    return (
        given
        if given.literal is not None
        else fill("coalesce($1, $2)", STRING, given, text(default))
    )


# Java's `split` drops the empty parts at the end, but leaves an empty text as one part.
_WITHOUT_EMPTY_END = """if(len($parts) = 1, $parts, $parts[:coalesce(
    list_max(list_transform($parts, lambda part, place: if(part = '', 0, place))), 0)])"""


def _unless_cut_in_halves(content: Value, delimiter: Value) -> Value:
    """Java would keep the halves of a character as keys and values, which no text of ours can."""
    search = Search.of(delimiter)
    if search.regex and not search.regex.whole.may_be_empty:
        return content
    cuts = f"TRY(regexp_matches('', $pattern)) AND regexp_matches($content, '{utf16.WIDE}')"
    message = refusal("str_to_map() with an empty delimiter over characters beyond the BMP")
    template = f"if({cuts}, error($message), $content)"
    return bind(template, STRING, content=content, pattern=search.pattern, message=message)


@function("str_to_map", 1, 3)
def _str_to_map(call: Call) -> Value:
    """NULL gives an empty map."""
    between, within = _delimiter(call, 1, ","), _delimiter(call, 2, ":")
    content = _unless_cut_in_halves(_unless_cut_in_halves(call.arg(0, STRING), between), within)
    parts = _split_by(content, Search.of(between))
    pairs = bind(f"coalesce({_WITHOUT_EMPTY_END}, [])", _TEXTS, parts=parts)

    def entries(within: Value, pairs: Value) -> Value:
        cut = each("pair", pairs, lambda pair: _parts_and_matches(pair, Search.of(within)))
        return let(_map_of_pairs, cut=cut)

    return let(entries, within=within, pairs=pairs)


def _map_of_pairs(cut: Value) -> Value:
    value = f"CASE WHEN len(turns) > 1 THEN {joined('turns[3:]')} END"
    keys = fill("list_transform($1, lambda turns: turns[1])", _TEXTS, cut)
    values = fill(f"list_transform($1, lambda turns: {value})", _TEXTS, cut)
    return containers.zipped_map(keys, values)
