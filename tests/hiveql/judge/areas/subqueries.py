"""IN, EXISTS, scalar and quantified subqueries, over NULLs and over no rows."""

import re

from tests.hiveql.judge.phrases import listed_beside, phrase
from tests.hiveql.judge.probes import Probe, Shape
from tests.hiveql.judge.verdicts import Known

PER_SEED = 10
RECORDED = 5
PINNED = listed_beside(__file__)
# After a correlated count over no rows, Hive finds no rows for the next subquery either.
_AFTER_AN_EMPTY_ONE = re.compile(r"\(SELECT count\(.* FROM nothing\) t WHERE .*, \(SELECT ")
KNOWN = [
    Known(
        "Faults of Hive's planner", lambda trial: bool(_AFTER_AN_EMPTY_ONE.search(trial.probe.sql))
    )
]

GRAMMAR = {
    "query": [
        "SELECT id FROM staff s WHERE {test}",
        "SELECT id FROM staff s WHERE {test} {connector} {test}",
        "SELECT id FROM staff s WHERE NOT ({test}) {connector} pay > 90",
        "SELECT id, {test}, {scalar} FROM staff s",
        "SELECT id, {use} FROM staff s",
        "SELECT id, CASE WHEN {test} THEN 'yes' ELSE 'no' END FROM staff s",
        "SELECT s.team, count(*) FROM staff s GROUP BY s.team HAVING {group_test}",
        "SELECT s.id, x.id FROM staff s JOIN sales x ON x.seller = s.id WHERE {test}",
    ],
    "connector": ["AND", "OR"],
    "not": ["", "NOT "],
    "compare": ["=", "<>", "<", "<=", ">", ">="],
    "test": [
        "{value} {not}IN (SELECT {column} FROM {table} {where})",
        "{value} {not}IN (SELECT {column} FROM {table} {where})",
        "{value} {not}IN (SELECT {aggregate} FROM {table} {where})",
        "{value} {not}IN (SELECT {aggregate} FROM {table} {where} GROUP BY t.title)",
        "{not}EXISTS (SELECT {exists} FROM {table} {where})",
        "{value} {compare} {scalar}",
        "{value} {compare} {quantifier} (SELECT {column} FROM {table} {uncorrelated})",
        "{scalar} IS {not}NULL",
    ],
    "group_test": [
        "s.team {not}IN (SELECT {column} FROM {table} {uncorrelated})",
        "count(*) {compare} (SELECT {aggregate} FROM {table} {uncorrelated})",
        "{not}EXISTS (SELECT 1 FROM {table} WHERE t.team = s.team)",
        "max(s.id) {not}IN (SELECT {column} FROM {table} WHERE t.team {compare} s.team)",
    ],
    "scalar": ["(SELECT {aggregate} FROM {table} {where})"],
    "use": [
        *("{scalar} + 1", "{scalar} / 3", "coalesce({scalar}, -1)", "round({scalar}, 1)"),
        *("CAST({scalar} AS STRING)", "array({scalar}, 1)", "map('k', {scalar})"),
        *("concat(name, {scalar})", "{scalar} * 1.5", "CAST({scalar} AS DECIMAL(5, 1))"),
    ],
    "quantifier": ["ALL", "ANY", "SOME"],
    "exists": ["1", "*", "t.team", "count(*)"],
    "value": ["s.team", "s.team", "s.id", "s.pay", "s.name", "s.team + 1", "3"],
    "column": ["t.team", "t.team", "t.budget", "t.team * 2", "DISTINCT t.team"],
    "aggregate": ["max(t.team)", "count(*)", "count(t.budget)", "avg(t.budget)", "sum(t.team)"],
    "table": [
        *("teams t", "teams t", "teams t"),
        "(SELECT id AS team, name AS title, amount AS budget FROM nothing) t",
    ],
    "where": ["{uncorrelated}", "WHERE {correlation}", "WHERE {correlation} AND {filter}"],
    "uncorrelated": ["", "WHERE {filter}"],
    "filter": [
        *("t.team IS NOT NULL", "t.budget > 50", "t.team > 100", "t.team IS NULL"),
        "t.team IN (SELECT seller FROM sales)",
    ],
    "correlation": ["t.team = s.team", "t.team = s.team", "t.team > s.id", "t.budget <> s.pay"],
}


def probe(draw):
    return Probe(phrase(draw, GRAMMAR, "query"), Shape.QUERY)
