"""CASE and the functions that choose between values, whose branches have mixed types."""

import re

from tests.hiveql.judge.probes import CONTAINERS, NUMBERS, SCALARS, TEXTS, TIMES, Probe
from tests.hiveql.judge.verdicts import Known

PER_SEED = 200
RECORDED = 25
PINNED = [
    Probe(sql)
    for sql in (
        *("if(flag, padded, 1)", "coalesce(bounded, day_of)", "nvl(whole, tiny, 7)"),
        *("nullif(whole, 1.2)", "nullif(padded, 'ab ')", "greatest(whole, word)", "least(flag, 1)"),
        "array(isnull(few), isnotnull(few), istrue(few), isnottrue(few))",
        "array(isfalse(word), isnotfalse(flag))",
        *("assert_true(id >= 0)", "assert_true(id > 0)"),
        *("if(id < 0, assert_true(id > 100), NULL)", "`if`(flag, 1, 2.5D)", "raise_error(word)"),
    )
]

_CONSTANT = re.compile(r"CAST\('[^']*' AS (VAR)?CHAR|DATE '|TIMESTAMP '|[ (]-?\d")


def _is_folded_to_a_string(trial):
    """Hive's planner writes out a CHAR or VARCHAR constant as a string, with any padding."""
    is_bounded = trial.ours.types[0].startswith(("char", "varchar"))
    if not (is_bounded and trial.hive.types == ["string"] and _CONSTANT.search(trial.probe.sql)):
        return False
    pairs = [(*hive, *ours) for _, hive, ours in trial.differing_rows()]
    return all(None not in (a, b) and a.rstrip() == b.rstrip() for a, b in pairs)


KNOWN = [Known("A CHAR or VARCHAR constant beside a column", _is_folded_to_a_string)]

EXACT = ("decimal", "decimal", "int", "tinyint", "bigint")
FAMILIES = [NUMBERS, EXACT, TEXTS, (*NUMBERS, *TEXTS), (*TIMES, *TEXTS), TIMES]
TEMPLATES = [
    "if({test}, {0}, {1})",
    "CASE WHEN {test} THEN {0} END",
    "CASE WHEN {test} THEN {0} WHEN id > 9 THEN {1} END",
    "CASE WHEN {test} THEN {0} WHEN id > 9 THEN {1} ELSE {2} END",
    "CASE few WHEN 1 THEN {0} WHEN 2 THEN {1} ELSE {2} END",
    "CASE {0} WHEN {1} THEN 1 WHEN {2} THEN 2 ELSE 3 END",
    "coalesce({0}, {1}, {2})",
    "nvl({0}, {1})",
    "nullif({0}, {1})",
    "greatest({0}, {1})",
    "least({0}, {1}, {2})",
]
TESTS = ["flag", "flag", "id % 2 = 0", "word < 'b'", "few IS NULL"]
OF_ONE = ["isnull", "isnotnull", "istrue", "isnottrue", "isfalse", "isnotfalse"]


def probe(draw):
    if draw.random() < 0.05:
        return Probe(f"{draw.choice(OF_ONE)}({draw.operand()})")
    family = draw.choice([*FAMILIES, [draw.choice([*SCALARS, *CONTAINERS])]])
    operands = [draw.operand(*family) for _ in range(3)]
    return Probe(draw.choice(TEMPLATES).format(*operands, test=draw.choice(TESTS)))
