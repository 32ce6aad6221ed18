"""JSON as Hive reads and prints it, which is Jackson's way."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.bindings import bind, joined, refusal, rewritten, where
from querybeat.warehouse.hiveql.casts import convert
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.types import DOUBLE, STRING
from querybeat.warehouse.hiveql.values import Value

HIVE_JSON = Library()

_QUOTED = r'"(?:[^"\\]|\\.)*"'
# DuckDB takes these, and Jackson does not.
_FORBIDDEN = r",\s*[]}]|[[:,]\s*-?(?i:nan|inf)"
_DEPTH = "done['depth'] + if(token IN ('[', '{'), 1, 0) - if(token IN (']', '}'), 1, 0)"
_FIRST_VALUE = rf"""list_reduce(
    regexp_extract_all(written, '(?s){_QUOTED}|[^][{{}}"]+|.'),
    lambda done, token: if(done['depth'] = 0 AND done['output'] <> '', done,
        {{'output': done['output'] || token, 'depth': {_DEPTH}}}),
    {{'output': '', 'depth': 0}})['output']"""
_LEGAL_PIECE = r"""CASE
    WHEN unicode(piece[-1]) < 32 THEN printf('\u%04x', unicode(piece[-1]))
    WHEN regexp_full_match(piece, '\\[^"\\/bfnrtu]') THEN piece[2]
    WHEN regexp_full_match(piece, '(?i)\\ud[89a-f]..') THEN '?'
    ELSE piece END"""
_STRING_PIECES = (
    r"(?s)(?i:\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f][[:xdigit:]]{2})|\\.|[^\\\x00-\x1F]+|."
)
_LEGAL_STRING = where(rewritten("quoted", _STRING_PIECES, _LEGAL_PIECE), quoted="piece")
# Hive ignores what follows the first value, and allows any character in a string or an escape.
_MENDED = rewritten(
    _FIRST_VALUE, f'(?s){_QUOTED}|[^"]+|.', f"""if(piece[1] = '"', {_LEGAL_STRING}, piece)"""
)


def strictly_valid(document: str) -> str:
    """SQL for the document if it is valid JSON, and else for NULL."""
    outside_strings = f"regexp_replace(checked, '(?s){_QUOTED}', '0', 'g')"
    checks = f"""CASE WHEN NOT json_valid(checked) THEN NULL
        WHEN NOT regexp_matches(checked, '{_FORBIDDEN}') THEN checked
        WHEN NOT regexp_matches({outside_strings}, '{_FORBIDDEN}') THEN checked END"""
    return where(checks, checked=document)


# An object or an array in valid JSON, or else NULL.
_DOCUMENT = where(
    f"""CASE WHEN written[1] IN ('{{', '[')
        THEN coalesce({strictly_valid("written")}, {strictly_valid(_MENDED)}) END""",
    written=r"regexp_replace($document, '^[ \t\r\n]+', '')",
)


def _member_of(node: str, key: str) -> str:
    """SQL for the JSON under a key of an object. Of two equal keys the last counts."""
    pointer = f"'/' || replace(replace({key}, '~', '~0'), '/', '~1')"
    last = f"json_extract({node}, '$.*')[-list_position(list_reverse(json_keys({node})), {key})]"
    is_alone = f"""len(string_split({node}, '"' || {key} || '"')) = 2"""
    return f"CAST(if({is_alone}, json_extract({node}, {pointer}), {last}) AS VARCHAR)"


def elements_of(node: str) -> str:
    return f"CAST(json_extract({node}, '$[*]') AS VARCHAR[])"


def _array(nodes: str) -> str:
    return f"""'[' || {joined(nodes, "','")} || ']'"""


# A key applies to each object in an array, and arrays under it are merged.
_UNDER_KEY = where(
    f"CASE WHEN under[1] = '[' THEN {elements_of('under')} WHEN under <> 'null' THEN [under] END",
    under=f"CASE WHEN element[1] = '{{' THEN {_member_of('element', 'name')} END",
)
_GATHERED = where(
    f"CASE WHEN len(found) > 0 THEN {_array('found')} END",
    found=f"flatten(list_transform({elements_of('node')}, lambda element: {_UNDER_KEY}))",
)
_BY_KEY = where(
    f"""CASE WHEN name = '' THEN NULL WHEN starts_with(node, '{{') THEN {_member_of("node", "name")}
        WHEN starts_with(node, '[') THEN {_GATHERED} END""",
    name=r"regexp_extract(step, '^([\w:\s\v-]+).*$', 1)",
)
_PICKED = where(
    "if(subscript = '*', elements, elements[nth:nth])",
    elements=elements_of("target"),
    nth="CAST(TRY_CAST(subscript AS INTEGER) AS BIGINT) + 1",
)
_TARGETS = f"""list_reduce(subscripts,
    lambda targets, subscript: flatten(list_transform(targets, lambda target: {_PICKED})),
    [keyed])"""
_BY_SUBSCRIPTS = where(
    f"if(len(found) > 1, {_array('found')}, found[1])",
    found=_TARGETS,
)
_STEP = where(
    f"if(len(subscripts) = 0, keyed, {_BY_SUBSCRIPTS})",
    keyed=f"if(place = 1 AND is_array, node, {_BY_KEY})",
    subscripts=r"regexp_extract_all(step, '\[(\d+|\*)\]', 1)",
)
_STEPS = "string_split($path, '.')[if(starts_with($path, '$['), 1, 2):]"
_FOLLOWED = where(
    f"""CASE WHEN $path = '$' THEN root
        WHEN regexp_matches($path, '^[$][.[]') AND starts_with(root, '[') = is_array
        THEN list_reduce({_STEPS}, lambda node, step, place: {_STEP}, root) END""",
    root=_DOCUMENT,
    is_array=r"regexp_matches($path, '^[$]\.?\[')",
)


def number_text(number: str) -> str:
    """SQL for a JSON number as Java prints it."""
    double = convert(Value(f"CAST({number} AS DOUBLE)", DOUBLE), STRING, Dialect.HIVE)
    return f"if(regexp_matches({number}, '[.eE]'), {double.sql}, {number})"


def _count_of_keys(compact: str) -> str:
    """Too high by any `":` within a string, so only for comparing."""
    return f"""len(string_split({compact}, '":'))"""


def _printed(node: Value) -> Value:
    number = f"regexp_replace({number_text('piece')}, '.*Infinity', '\"\\0\"')"
    token = f"if(regexp_matches(piece, '^-?\\d'), {number}, piece)"
    renumbered = rewritten("compact", rf'{_QUOTED}|[^"\d-]+|[\d.eE+-]+', token)
    # A variant holds each key once.
    without_repeats = "CAST(CAST(TRY_CAST(CAST(compact AS JSON) AS VARIANT) AS JSON) AS VARCHAR)"
    has_repeats = f"{_count_of_keys('compact')} > {_count_of_keys(without_repeats)}"
    container = rf"""CASE WHEN {has_repeats} THEN error($repeated)
        WHEN regexp_matches(compact, '\d[eE]|\d{{8}}\.|0\.000') THEN {renumbered}
        ELSE compact END"""
    template = f"""CASE WHEN starts_with($node, '"') THEN json_extract_string($node, '$')
        WHEN $node IN ('true', 'false') THEN $node
        WHEN $node[1] IN ('{{', '[') THEN {where(container, compact="CAST(json($node) AS VARCHAR)")}
        WHEN $node <> 'null' THEN {number_text("$node")} END"""
    repeated = refusal("printing a JSON object that has the same key twice")
    return bind(template, STRING, node=node, repeated=repeated)


@HIVE_JSON.function("get_json_object", 2)
def _get_json_object(call: Call) -> Value:
    return _printed(bind(_FOLLOWED, STRING, document=call.arg(0, STRING), path=call.arg(1, STRING)))


def member(document: Value, key: Value) -> Value:
    """The value under one key at the top."""
    template = where(
        f"CASE WHEN starts_with(root, '{{') THEN {_member_of('root', '$name')} END", root=_DOCUMENT
    )
    return _printed(bind(template, STRING, document=document, name=key))
