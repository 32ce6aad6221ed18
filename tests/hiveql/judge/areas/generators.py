"""Functions that make rows, after SELECT and in a LATERAL VIEW."""

from tests.hiveql.judge.phrases import listed_beside, phrase
from tests.hiveql.judge.probes import Probe, Shape

PER_SEED = 30
RECORDED = 8
PINNED = listed_beside(__file__)
KNOWN = []

GRAMMAR = {
    "query": [
        "SELECT {call} FROM samples",
        "SELECT {pair} AS (a, b) FROM samples WHERE id > 3",
        "SELECT id, t.* FROM samples LATERAL VIEW {outer} {call} t",
        "SELECT id, a, t.b FROM samples LATERAL VIEW {outer} {pair} t AS a, b WHERE a IS NOT NULL",
        "SELECT id, t.*, u.* FROM samples LATERAL VIEW {outer} {call} t "
        "LATERAL VIEW {outer} explode({array}) u AS last_one WHERE id < 5",
        "FROM samples LATERAL VIEW {outer} explode(array({array})) t AS whole_array "
        "LATERAL VIEW {outer} explode(whole_array) u AS item SELECT id, item",
    ],
    "outer": ["", "OUTER"],
    "call": [
        *("explode({array})", "{pair}", "{pair}", "stack(3, {any})", "stack(1, {any}, {any})"),
        "inline(array(struct({any}, {any})))",
        "replicate_rows(CAST(id % 4 - 1 AS BIGINT), {any}, {any})",
    ],
    "pair": [
        *("explode({map})", "posexplode({array})", "inline(array(pair, pair))"),
        *("stack(2, id, word, few)", "stack(2, price, NULL, NULL, day_of)"),
        "json_tuple({json}, {key}, {key})",
        "parse_url_tuple({url}, {part}, {part})",
    ],
    "array": [
        *("counts", "words", "array()", "array({any})", "array({any}, NULL)", "map_keys(scores)"),
        *("array(pair)", "array(scores)", "array_remove(counts, 3)", "split(date_text, '-')"),
    ],
    "map": ["scores", "map()", "map(id, {any})", "map('x', counts)", "str_to_map(word, ' ', 'l')"],
    "json": [
        "word",
        """concat('{"a": ', number_text, ', "b": "', id, '"}')""",
        """'{"a": [1, {"c": null}], "b": 1.50, "A": true, "a.b": "dot"}'""",
        """'[{"a": 1}]'""",
    ],
    "key": ["'a'", "'b'", "'A'", "'a.b'", "'none'"],
    "url": [
        "word",
        "concat('http://me@example.com:80/p/', id, '?k=', few, '&x=1#top')",
        "'https://example.com'",
    ],
    "part": [
        *("'HOST'", "'PATH'", "'QUERY'", "'REF'", "'PROTOCOL'", "'FILE'", "'AUTHORITY'"),
        *("'USERINFO'", "'QUERY:k'", "'QUERY:none'", "'host'"),
    ],
}


def probe(draw):
    grammar = GRAMMAR | {"any": [draw.operand() for _ in range(4)]}
    return Probe(phrase(draw, grammar, "query"), Shape.QUERY)
