"""One SELECT: its headings, its order and limit, WITH, VALUES, QUALIFY and TABLESAMPLE."""

from tests.hiveql.judge.phrases import listed_beside, phrase
from tests.hiveql.judge.probes import CONTAINERS, SCALARS, Probe, Shape
from tests.hiveql.judge.verdicts import Known

PER_SEED = 16
RECORDED = 8
PINNED = listed_beside(__file__)


def _planner_gave_up(trial):
    """Hive's headings are then syntax trees, or repeat where they would get a number."""
    hive = trial.hive
    only_headings = hive.names != trial.ours.names and len(trial.differences()) == 1
    repeat = len(set(hive.names)) < len(hive.names)
    return only_headings and (repeat or any("(tok_" in name for name in hive.names))


KNOWN = [Known("A heading that Hive makes up", _planner_gave_up)]

GRAMMAR = {
    "ordered": [
        "SELECT id, {any} AS v FROM samples ORDER BY {v} {direction}, id {limit}",
        "SELECT id FROM samples ORDER BY {column} {direction}, {column} {direction}, id {limit}",
        "SELECT id, {shadow} AS few FROM samples s ORDER BY {few} {direction}, s.id {limit}",
        "SELECT id, {column} AS v FROM samples SORT BY v {direction}, id",
        "SELECT DISTINCT {column} AS v FROM samples ORDER BY v {direction} {limit}",
        "SELECT * FROM (SELECT id, few FROM samples ORDER BY few {direction}, id LIMIT 7) t "
        "ORDER BY id DESC {limit}",
    ],
    "query": [
        "SELECT {item}, {item}, {item}, {item}, {item} FROM samples s WHERE id < 3",
        "SELECT * FROM (SELECT {item}, {item}, {item} FROM samples s WHERE id < 3) t",
        "FROM samples s SELECT {item}, {item}, {item} WHERE id > 12",
        "WITH w AS (SELECT {item}, id AS k FROM samples s) SELECT *, k + 1 FROM w WHERE k < 4",
        "WITH w(a, b) AS (SELECT id, {any} FROM samples), x AS (SELECT b, a FROM w) "
        "SELECT * FROM x",
        "SELECT id, {window}, {window}, {window} FROM staff",
        "SELECT id, few FROM samples QUALIFY rank() OVER (PARTITION BY flag ORDER BY few) <= 2",
        "SELECT * FROM (VALUES ({literal}, 1), (NULL, {literal})) v",
        "SELECT id FROM samples TABLESAMPLE (BUCKET {bucket} ON {column}) s",
        "SELECT id FROM samples TABLESAMPLE (BUCKET {bucket} ON {column}, few + 1) WHERE id > 2",
        "SELECT id, few FROM samples DISTRIBUTE BY few",
    ],
    "item": [
        *("{column}", "s.{column}", "({column})", "{literal}", "CAST({column} AS STRING)"),
        *("id", "id + 1", "pair.n", "counts[0]", "{column} AS `Named`", "CAST(id AS BIGINT)"),
    ],
    "window": [
        *("rank() OVER (ORDER BY id)", "sum(pay) OVER ()", "max(id) OVER (PARTITION BY team)"),
        *("count(*) OVER () + 1", "lag(id) OVER (ORDER BY id) AS before", "min(id) OVER ()"),
    ],
    "v": ["v", "2"],
    "shadow": ["-few", "few % 2", "id % 3"],
    "few": ["few", "s.few", "few + 1", "abs(few)", "few + id"],
    "direction": ["", "ASC", "DESC", "NULLS LAST", "DESC NULLS FIRST", "DESC NULLS LAST"],
    "limit": ["", "", "LIMIT 5", "LIMIT 0", "LIMIT 3, 4", "LIMIT 4 OFFSET 14", "LIMIT 100"],
    "bucket": ["1 OUT OF 1", "1 OUT OF 2", "2 OUT OF 3", "4 OUT OF 4"],
}


def probe(draw):
    operands = {
        "column": [draw.column() for _ in range(6)],
        "any": [draw.column(*SCALARS, *CONTAINERS)],
        "literal": [draw.literal() for _ in range(3)],
    }
    shape = draw.choice([Shape.ORDERED, Shape.QUERY, Shape.QUERY])
    return Probe(phrase(draw, GRAMMAR | operands, shape), shape)
