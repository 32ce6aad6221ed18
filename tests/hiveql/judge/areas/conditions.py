"""CASE and the functions that choose between values, whose branches have mixed types."""

import re
from decimal import Decimal

from sqlglot import exp

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.parsing import parse
from tests.hiveql.judge.probes import CONTAINERS, NUMBERS, SCALARS, TEXTS, TIMES, Probe, Shape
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
        *(
            "greatest(word, day_of)",
            "CASE few WHEN 0.5 THEN 1 END",
            "if(flag, DATE '2021-01-03', padded)",
        ),
        *("coalesce(price, 0)", "price / coalesce(price, 1)", "price + CAST(1 AS DECIMAL(9,3))"),
        *("if(flag, 0, CAST(1 AS DECIMAL(12,5)))", "coalesce(price, CAST(1 AS DECIMAL(12,5)))"),
        *("CASE tiny WHEN 257 THEN 1 END", "nvl(moment, CAST('abc' AS VARCHAR(5)))"),
        "CASE WHEN flag THEN 0 WHEN id > 9 THEN CAST(1 AS DECIMAL(12,5)) END",
        *("CASE WHEN flag THEN 0.5 WHEN id > 9 THEN 100 END", "if(flag, 0.5, 1 + 1) + price"),
        *("round(if(flag, 0.5, 1 + 1), 1)", "floor(if(flag, 0.5, 2 + 1))"),
        *("if(few IN (1, 2), 0.5, 0)", "if(word < 'b', 0.5, 0)"),
        "CASE WHEN flag THEN -5Y WHEN id > 9 THEN 3Y ELSE 0.0 END",
        "round(coalesce(coalesce(price, 1), bround(CAST(wide AS DECIMAL(12,4)), 1)), 1)",
        *("if(id < 0, assert_true(id > 100), NULL)", "`if`(flag, 1, 2.5D)", "raise_error(word)"),
    )
]

_CONSTANT = re.compile(r"CAST\('[^']*' AS (VAR)?CHAR|DATE '|TIMESTAMP '|[ (]-?\d")


def _is_folded_to_a_string(trial):
    """Hive's planner writes out a CHAR or VARCHAR constant as a string, with any padding."""
    if trial.hive.types != ["string"]:
        return False
    pairs = [(*hive, *ours) for _, hive, ours in trial.differing_rows()]
    is_bounded = trial.ours.types[0].startswith(("char", "varchar"))
    agree = all(None not in (a, b) and a.rstrip() == b.rstrip() for a, b in pairs)
    return is_bounded and agree and bool(_CONSTANT.search(trial.probe.sql))


def _is_folded_to_fewer_digits(trial):
    """The planner also runs calls and conditions on constants, and types what is left."""
    types = trial.hive.types + trial.ours.types
    if trial.probe.shape is not Shape.EXPRESSION or not all("decimal" in each for each in types):
        return False
    pairs = [(*hive, *ours) for _, hive, ours in trial.differing_rows()]
    if not all(a and b and Decimal(a) == Decimal(b) for a, b in pairs):
        return False
    tree = parse(f"SELECT {trial.probe.sql}", Dialect.HIVE)
    return any(map(_is_decided_by_constants, tree.find_all(exp.Anonymous, exp.Case, exp.If)))


def _is_decided_by_constants(node):
    if isinstance(node, exp.Anonymous):
        deciding = [each for each in node.expressions if not isinstance(each, exp.Null)]
        if _stops(node) and deciding and _has_a_fallback(deciding[0]):
            return True
        return not any(each.find(exp.Column) for each in deciding[: 1 if _stops(node) else None])
    is_simple_when = node.arg_key == "ifs" and node.parent.this
    return bool(node.this) and not is_simple_when and not node.this.find(exp.Column)


def _has_a_fallback(node):
    is_choice = isinstance(node, exp.Anonymous) and _stops(node)
    return is_choice and isinstance(node.expressions[-1], exp.Literal)


def _stops(call):
    return call.name.lower() in ("coalesce", "nvl")


def _is_folded(trial):
    return _is_folded_to_a_string(trial) or _is_folded_to_fewer_digits(trial)


KNOWN = [Known("Constants that Hive's planner folds", _is_folded)]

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
# Hive gives a decimal constant one type at first, and another in the end.
DECIMAL_COLUMNS = ["price", "price", "price", "-price", "wide", "few"]
DECIMAL_CONSTANTS = ["0", "100", "0.5", "1 + 1", "CAST(1 AS DECIMAL(12,5))", "NULL"]
AROUND_DECIMALS = ["{}", "{}", "{} + price", "price / {}", "round({}, 1)"]
OF_ONE = ["isnull", "isnotnull", "istrue", "isnottrue", "isfalse", "isnotfalse"]


def probe(draw):
    if draw.random() < 0.05:
        return Probe(f"{draw.choice(OF_ONE)}({draw.operand()})")
    if draw.random() < 0.2:
        operands = [draw.choice([*DECIMAL_COLUMNS, *DECIMAL_CONSTANTS]) for _ in range(3)]
        chosen = draw.choice(TEMPLATES).format(*operands, test="flag")
        return Probe(draw.choice(AROUND_DECIMALS).format(chosen))
    family = draw.choice([*FAMILIES, [draw.choice([*SCALARS, *CONTAINERS])]])
    operands = [draw.operand(*family) for _ in range(3)]
    return Probe(draw.choice(TEMPLATES).format(*operands, test=draw.choice(TESTS)))
