"""Joins of every kind, with keys of different types and filters on either side."""

import re

from tests.hiveql.judge.phrases import listed_beside, phrase
from tests.hiveql.judge.probes import Probe, Shape
from tests.hiveql.judge.verdicts import Known

PER_SEED = 10
RECORDED = 5
PINNED = listed_beside(__file__)
# Hive reads NATURAL as an alias, and USING as ON with some columns left out of the star.
_BY_NAME = re.compile(r"NATURAL JOIN|(FULL JOIN|\.\*|USING).* USING")
# It turns the first into NOT BETWEEN, which treats a NULL otherwise. The second loses rows.
_MISPLANNED = re.compile(
    r"(\S+) < \S+ OR \1 > |(\S+) > \S+ OR \2 < |(\S+) NOT IN \(SELECT [^)]* <> \3\b"
)
KNOWN = [
    Known("`NATURAL JOIN` and `USING`", lambda trial: bool(_BY_NAME.search(trial.probe.sql))),
    Known("Faults of Hive's planner", lambda trial: bool(_MISPLANNED.search(trial.probe.sql))),
]

GRAMMAR = {
    "query": [
        "SELECT {list} FROM {staff} {join} {teams} ON {on} {third} {where}",
        "SELECT {list} FROM {teams} {join} {staff} ON {on} {third} {where}",
        "SELECT {list} FROM {staff}, {teams} {third} WHERE {on}",
        "SELECT {list} FROM {staff} CROSS JOIN {teams} {third} {where}",
        "SELECT {list} FROM sales x {join} ({staff} {join} {teams} ON {on}) ON {sold} {where}",
        "SELECT * FROM {staff} LEFT SEMI JOIN {teams} ON s.team = t.team AND {filter} {third}",
        "SELECT * FROM {staff} {join} {teams} USING (team) {where}",
        "FROM {staff} {join} {teams} ON {on} SELECT {list} {where}",
        "SELECT a.id, b.id FROM samples a {join} samples b ON {mixed}",
        "SELECT a.id, b.id, c.id FROM samples a {join} samples b ON {mixed} "
        "{join} staff c ON c.id = b.few",
    ],
    "list": [
        "*",
        "t.*, s.id",
        "s.id, s.team, t.team, title, pay + budget",
        "/*+ MAPJOIN(t) */ s.id, coalesce(s.team, t.team), upper(title)",
        "count(*), count(s.id), count(t.title), sum(budget)",
    ],
    "join": ["JOIN", "INNER JOIN", "LEFT JOIN", "LEFT OUTER JOIN", "RIGHT JOIN", "FULL JOIN"],
    "staff": ["staff s", "staff AS s", "(SELECT * FROM staff WHERE id > 2) s"],
    "teams": [
        *("teams t", "teams t", "judged.teams t"),
        "(SELECT team, 'fixed' AS title, 1.5 AS budget FROM teams) t",
        "(SELECT id AS team, name AS title, amount AS budget FROM nothing) t",
        "(SELECT team, max(title) AS title, sum(budget) AS budget FROM teams GROUP BY team) t",
    ],
    "on": ["{key}", "{key} AND {filter}", "{key} AND {filter} AND {filter}", "{key} OR {filter}"],
    "key": [
        *("s.team = t.team", "s.team <=> t.team", "s.team + 1 = t.team", "s.name = t.team"),
        *("s.team < t.team", "s.pay = t.budget", "s.id BETWEEN t.team AND t.team + 1"),
        *("s.team <> t.team", "s.team IS NOT DISTINCT FROM t.team", "s.team IN (t.team, 4)"),
    ],
    "filter": [
        *("s.pay > 70", "t.budget > 50", "t.title <> 'ops'", "s.grade = 'B'", "t.team IS NULL"),
        *("s.name IS NULL", "s.pay < t.budget", "1 = 0", "true", "s.hired > '2020-01-01'"),
    ],
    "third": ["", "", "{join} sales x ON {sold}", "LEFT SEMI JOIN sales x ON x.seller = s.id"],
    "sold": ["x.seller = s.id", "x.seller <=> s.team AND x.dt = '2021-01-02'", "x.units = s.id"],
    "where": ["", "", "WHERE {filter}", "WHERE {filter} OR {filter}"],
    "mixed": [
        "a.{number} {equals} b.{number}",
        "a.{text} {equals} b.{text}",
        "a.{number} {equals} b.{text}",
        "a.{time} {equals} b.{time}",
        "a.{time} {equals} b.date_text",
        "a.flag {equals} b.flag AND a.{number} {equals} b.{number}",
    ],
    "equals": ["=", "=", "<=>"],
    "number": ["tiny", "small", "whole", "big", "single", "real_number", "price", "wide"],
    "text": ["word", "number_text", "bounded", "padded"],
    "time": ["day_of", "moment"],
}


def probe(draw):
    return Probe(phrase(draw, GRAMMAR, "query"), Shape.QUERY)
