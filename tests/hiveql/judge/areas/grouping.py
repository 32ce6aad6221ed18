"""GROUP BY, with ROLLUP, CUBE, GROUPING SETS and HAVING."""

from tests.hiveql.judge.phrases import listed_beside, phrase
from tests.hiveql.judge.probes import Probe, Shape

PER_SEED = 10
RECORDED = 5
PINNED = listed_beside(__file__)
KNOWN = []

KEYS = [
    *("flag", "few", "tiny % 2", "padded", "bounded", "price", "real_number", "single", "bytes"),
    *("year(day_of)", "length(word) > 2", "CAST(few AS STRING)", "pair.n", "counts[1]", "counts"),
    *("CASE WHEN few > 1 THEN 'many' END", "scores['a']", "few * 1.5", "pair", "'fixed'"),
    *("CAST(price AS INT)", "substr(word, 1, 1)", "few / 2", "to_date(moment)"),
]
GRAMMAR = {
    "query": [
        "SELECT $1, $2, {total}, {total} FROM samples {where} GROUP BY {plain} {having} {ending}",
        "SELECT $1 AS k, {total} AS n FROM samples {where} GROUP BY {plain} HAVING n > 1",
        "SELECT $1, $2, {total}, {level} FROM samples {where} GROUP BY {sets} {having}",
        "SELECT $2, {total}, {level} FROM samples {where} GROUP BY {sets} {having}",
        "SELECT $1, $2, rank() OVER (ORDER BY count(*)) r FROM samples {where} GROUP BY {sets}",
        "SELECT ($1) IS NULL, array($2), {total} FROM samples {where} GROUP BY {plain}",
        "SELECT {total}, {total}, 'all' FROM samples {where} {having}",
        "SELECT DISTINCT $1, $2 FROM samples {where}",
        "SELECT DISTINCT {total} FROM samples {where} GROUP BY {plain}",
    ],
    "plain": ["$1, $2", "$2, $1, $3", "$1, $2, $1", "($1, $2)", "$1, $2, 7", "$1, 1, $2"],
    "sets": [
        *("$1, $2 WITH ROLLUP", "$1, $2 WITH CUBE", "ROLLUP($2, $1, $3)", "CUBE($1, $2)"),
        "$1, $2 GROUPING SETS (($1), {set}, {set})",
        "$2, $3, $1 GROUPING SETS ({set}, ($2, $1), {set})",
    ],
    "set": ["()", "($1)", "($2)", "($1, $2)", "($2, $1)"],
    "level": ["GROUPING__ID", "grouping($1)", "grouping($2, $1)", "grouping__id + 1"],
    "total": [
        *("count(*)", "count(few)", "sum(few)", "max(id)", "count(DISTINCT few)", "count($1)"),
        *("sum(price) + count(*)", "min(id) * 2"),
    ],
    "where": ["", "", "WHERE id > 7", "WHERE id > 100"],
    "having": ["", "", "HAVING count(*) > 1", "HAVING max(id) < 9 OR sum(few) IS NULL"],
    "ending": ["", "ORDER BY max(id) DESC LIMIT 3"],
}


def probe(draw):
    sql = phrase(draw, GRAMMAR, "query")
    for place, key in enumerate(draw.sample(KEYS, 3), 1):
        sql = sql.replace(f"${place}", key)
    return Probe(sql, Shape.QUERY)
