"""UNION, INTERSECT and EXCEPT, over columns of different types."""

from tests.hiveql.judge.phrases import listed_beside, phrase
from tests.hiveql.judge.probes import NUMBERS, TEXTS, TIMES, Probe, Shape

PER_SEED = 8
RECORDED = 5
PINNED = listed_beside(__file__)
KNOWN = []

FAMILIES = [NUMBERS, NUMBERS, NUMBERS, TEXTS, TEXTS, TIMES, ("boolean",), ("binary",)]
GRAMMAR = {
    "query": [
        "{typed} UNION ALL {typed} {union} {typed}",
        "{typed} {operator} {typed}",
        "{small} {operator} {small} {operator} {small}",
        "{small} {operator} ({small} {operator} {small})",
        "{small} {operator} {small} {operator} {small} ORDER BY 1 DESC, 2 LIMIT 4",
        "SELECT k, count(*) FROM ({small} {operator} {small}) u GROUP BY k",
        "({small} ORDER BY k, odd LIMIT 3) {operator} ({small})",
    ],
    "union": ["UNION", "UNION ALL", "UNION DISTINCT"],
    "operator": [
        *("{union}", "{union}", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"),
        *("MINUS", "MINUS ALL", "INTERSECT DISTINCT"),
    ],
    "small": [
        "SELECT team AS k, team % 2 AS odd FROM staff",
        "SELECT team AS k, team % 2 AS odd FROM teams",
        "SELECT seller AS k, id % 2 AS odd FROM sales",
        "SELECT units AS k, 1 AS odd FROM sales",
        "SELECT id AS k, 0 AS odd FROM nothing",
    ],
}


def probe(draw):
    families = draw.choices(FAMILIES, k=4)

    def typed():
        columns = (f"{draw.operand(*kinds)} AS c{place}" for place, kinds in enumerate(families))
        return f"SELECT {', '.join(columns)} FROM samples WHERE id % 3 <> {draw.randrange(3)}"

    grammar = GRAMMAR | {"typed": [typed() for _ in range(5)]}
    return Probe(phrase(draw, grammar, "query"), Shape.QUERY)
