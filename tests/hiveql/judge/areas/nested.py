"""Well-typed trees of operators, casts and functions, to catch what only composition breaks."""

import re

from tests.hiveql.judge.probes import Probe, Shape
from tests.hiveql.judge.verdicts import Known

PER_SEED = 150
RECORDED = 12
# It takes a quotient of values for a value, so a division by zero gets past coalesce().
_QUOTIENT_FIRST = re.compile(r"coalesce\(\(\w+ / ")
KNOWN = [
    Known(
        "Faults of Hive's planner",
        lambda trial: (
            trial.hive.types == trial.ours.types and bool(_QUOTIENT_FIRST.search(trial.probe.sql))
        ),
    )
]
PINNED = [
    Probe(f"SELECT flag, {total} AS v FROM samples GROUP BY flag", Shape.QUERY)
    for total in (
        "sum(CASE WHEN id > 3 THEN price ELSE 0 END)",
        "sum(price) / sum(CASE WHEN id > 3 THEN price ELSE 0 END)",
        "avg(coalesce(price, 0))",
        "count(coalesce((price / few), 0))",
    )
]

# The ints stay small, since integer overflow is an error here.
LEAVES = {
    "int": ["few", "id", "CAST(tiny AS INT)", "pair.n", "2", "-1"],
    "decimal": ["price", "price", "CAST(wide AS DECIMAL(12,4))", "2.5"],
    "double": ["CAST(price AS DOUBLE)", "CAST(number_text AS DOUBLE)", "CAST(few AS DOUBLE)"],
    "string": ["word", "word", "number_text", "date_text", "pair.s", "'ab'"],
    "boolean": ["flag", "(id > 7)"],
    "date": ["day_of", "CAST(date_text AS DATE)"],
    "timestamp": ["moment"],
    "ints": ["counts"],
    "strings": ["words"],
}
OF_ANY_TYPE = [
    "if({boolean}, {same}, {same})",
    "coalesce({same}, {same})",
    "CASE {int} WHEN 1 THEN {same} WHEN 2 THEN {same} END",
    "array({same}, {same})[id % 3]",
    "named_struct('a', {same}, 'b', {string}).a",
]
BRANCHES = {
    "int": [
        *("({int} + {int})", "({int} % {int})", "({int} & {int})", "pmod({int}, 7)", "abs({int})"),
        *("length({string})", "instr({string}, {string})", "ascii({string})", "size({ints})"),
        *("{ints}[1]", "month({date})", "hour({timestamp})", "datediff({date}, {date})"),
        *("greatest({int}, {int})", "nullif({int}, {int})", "CAST({boolean} AS INT)"),
        *("(hash({string}, {int}) % 100)", "(CAST({string} AS INT) % 100)", "scores[{string}]"),
    ],
    "decimal": [
        *("({decimal} + {decimal})", "({decimal} - {int})", "({decimal} * {decimal})"),
        *("({decimal} / {decimal})", "({decimal} % {decimal})", "round({decimal}, 1)"),
        *("bround({decimal}, 1)", "floor({decimal})", "abs({decimal})", "coalesce({decimal}, 0)"),
        *("CAST({string} AS DECIMAL(10,3))", "CAST({double} AS DECIMAL(20,5))"),
        "CASE WHEN {boolean} THEN {decimal} ELSE 0 END",
    ],
    "double": [
        *("({double} * {decimal})", "({int} / {int})", "({string} + {double})", "sqrt({double})"),
        *("round({double}, 2)", "least({double}, {decimal})", "months_between({date}, {date})"),
    ],
    "string": [
        *("({string} || {string})", "upper({string})", "trim({string})", "reverse({string})"),
        *("substr({string}, {int})", "substr({string}, {int}, {int})", "initcap({string})"),
        *("lpad({string}, 6, {string})", "replace({string}, 'a', {string})", "hex({string})"),
        *("regexp_replace({string}, '[a-c]+', 'x')", "concat_ws('-', {strings})", "{strings}[0]"),
        *("translate({string}, 'ab', {string})", "md5({string})", "date_format({date}, 'MMM d')"),
        *("CAST({decimal} AS STRING)", "CAST({double} AS STRING)", "CAST({timestamp} AS STRING)"),
        *("last_day({date})", "format_number({decimal}, 1)", "conv({int}, 10, 2)"),
    ],
    "boolean": [
        *("({int} < {double})", "({string} = {string})", "({decimal} >= {decimal})"),
        *("({date} <= {timestamp})", "({int} IN ({int}, 2, {decimal}))", "({string} LIKE 'a%')"),
        *("({boolean} AND {boolean})", "({boolean} OR NOT {boolean})", "({string} IS NULL)"),
        *("({int} BETWEEN 0 AND {int})", "array_contains({ints}, {int})", "({int} <=> {string})"),
        "(if(id < 0, assert_true({boolean} AND id > 0), NULL) IS NULL)",
    ],
    "date": ["date_sub({date}, abs({int}) % 50)", "to_date({timestamp})", "CAST({string} AS DATE)"],
    "timestamp": ["CAST({date} AS TIMESTAMP)", "({timestamp} - INTERVAL '1' DAY)"],
    "ints": ["array({int}, {int})", "sort_array({ints})", "map_values(map('k', {int}))"],
    "strings": ["split({string}, 'b')", "array({string}, {string})", "sort_array({strings})"],
}
# Each puts a tree over something else than plain columns. {tree} is the same tree throughout.
QUERIES = [
    "SELECT {tree} AS k, count(*) AS n FROM samples GROUP BY {tree}",
    "SELECT id FROM samples WHERE {tree} IS NOT NULL AND {boolean}",
    "SELECT id, {tree} AS v FROM (SELECT id, {maxima} FROM samples GROUP BY id) t",
    "SELECT id, {over_maxima} AS v FROM samples GROUP BY id",
    "SELECT id, {over_windows} AS v FROM samples",
    "SELECT flag, sum({decimal}) / sum({decimal}) AS v FROM samples GROUP BY flag",
    "SELECT flag, sum({decimal}) AS s, avg({decimal}) AS a FROM samples GROUP BY flag",
    "SELECT id, {over_subquery} AS v FROM samples",
]
AGGREGATED = "few tiny price wide number_text word date_text flag day_of moment".split()  # noqa: SIM905
_COLUMN = re.compile(rf"\b({'|'.join(AGGREGATED)})\b")
_CONTAINER = re.compile(r"\b(counts|words|scores|pair)\b")


def probe(draw):
    kind = draw.choice([*BRANCHES, "int", "decimal", "decimal", "string", "string", "boolean"])
    if draw.random() > 0.12:
        return Probe(_tree(draw, kind, draw.choice([2, 2, 3])))
    kind = draw.choice(["int", "decimal", "string", "boolean"])
    while _CONTAINER.search(tree := _tree(draw, kind, 2)):
        pass
    query = draw.choice(QUERIES).format(
        tree=tree,
        boolean=_tree(draw, "boolean", 2),
        decimal=_tree(draw, "decimal", 2),
        maxima=", ".join(f"max({name}) AS {name}" for name in AGGREGATED),
        over_maxima=_COLUMN.sub(r"max(\1)", tree),
        over_windows=_COLUMN.sub(r"lag(\1) OVER (ORDER BY id)", tree),
        over_subquery=_COLUMN.sub(r"(SELECT min(s.\1) FROM samples s)", tree, count=1),
    )
    return Probe(query, Shape.QUERY)


def _tree(draw, kind, depth):
    if depth == 0:
        return draw.choice(LEAVES[kind])

    def part(slot):
        below = depth - 1 if draw.random() < 0.8 else 0
        return _tree(draw, kind if slot[1] == "same" else slot[1], below)

    template = draw.choice(OF_ANY_TYPE if draw.random() < 0.2 else BRANCHES[kind])
    return re.sub(r"\{(\w+)\}", part, template)
