"""CASE and the functions that choose between values, whose branches have mixed types."""

from tests.hiveql.judge.probes import CONTAINERS, NUMBERS, SCALARS, TEXTS, TIMES, Probe

PER_SEED = 200
RECORDED = 25
KNOWN = []
PINNED = [
    Probe(sql)
    for sql in (
        *("if(flag, padded, 1)", "coalesce(bounded, day_of)", "nvl(whole, tiny, 7)"),
        *("nullif(whole, 1.2)", "nullif(padded, 'ab ')", "greatest(whole, word)", "least(flag, 1)"),
        "array(isnull(few), isnotnull(few), istrue(few), isnottrue(few))",
        "array(isfalse(word), isnotfalse(flag))",
        *("assert_true(id >= 0)", "assert_true_oom(id >= 0)", "assert_true(id > 0)"),
        *("if(id < 0, assert_true(id > 100), NULL)", "`if`(flag, 1, 2.5D)", "raise_error(word)"),
        "array(boolean(few), tinyint(few) = smallint(few), int(price) = bigint(price))",
        "array(string(float(few)), string(double(few)), string(binary(word)))",
        "array(string(date(moment)), string(timestamp(day_of)))",
    )
]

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
