"""Aggregates over every type, in groups and over no rows. A probe has several, to save time."""

import math
import re
from pathlib import Path
from typing import NamedTuple

from tests.hiveql.judge.areas.numbers import filled
from tests.hiveql.judge.probes import INTEGERS, NUMBERS, SCALARS, TEXTS, Probe, Shape
from tests.hiveql.judge.servers import Answer
from tests.hiveql.judge.verdicts import Known, Trial

PER_SEED = 18
RECORDED = 4


def queries_beside(module):
    statements = Path(module).with_suffix(".sql").read_text().split(";\n")[:-1]
    return [Probe(" ".join(statement.split()), Shape.QUERY) for statement in statements]


PINNED = queries_beside(__file__)

AGGREGATES_PER_PROBE = 12
PLAIN = (
    *("count(*)", "count({any})", "count({scalar})", "min({comparable})", "max({comparable})"),
    *("sum({summable})", "avg({summable})", "sum({decimal})", "avg({decimal})"),
    *("{spread}({measure})", "{spread}({summable_string})", "{paired}({measure}, {measure})"),
    *("{paired}({measure}, {measure})", "collect_list({scalar})", "collect_set({scalar})"),
    *("percentile({integer}, {fractions})", "percentile_approx({measure}, {inner_fractions})"),
    "percentile_{cont_or_disc}({number}, {fraction})",
)
# Beside other aggregates, Hive sorts these by the wrong column.
WITHIN_GROUP = (
    "percentile_{cont_or_disc}({fractions}) WITHIN GROUP (ORDER BY {number_column}{direction})",
    "{rank}({small}) WITHIN GROUP (ORDER BY {number_column}{direction})",
    "{rank}('ab', 2) WITHIN GROUP (ORDER BY {text_column}{direction}, few{direction})",
)
DISTINCT = (
    *("count(DISTINCT {scalar})", "count(DISTINCT {scalar}, {scalar})", "max(DISTINCT {scalar})"),
    *("sum(DISTINCT {summable})", "avg(DISTINCT {summable})", "count(*)", "sum({decimal})"),
    *("{simple}(DISTINCT {small_number})", "min({scalar})"),
)
SOURCES = (
    *("samples", "samples", "samples WHERE id NOT IN (5, 6, 8, 9)", "samples WHERE id = 0"),
    *("samples WHERE id > 100", "samples WHERE id = 4", "samples GROUP BY flag"),
    *("samples GROUP BY id % 5", "samples WHERE id > 9 GROUP BY flag WITH ROLLUP"),
)
DECIMALS = (
    *("price", "wide", "price * price", "CAST(wide AS DECIMAL(30,10))", "0.5"),
    *(
        "CAST(big AS DECIMAL(38,19))",
        "CAST(price AS DECIMAL(36,2))",
        "CAST(wide AS DECIMAL(38,38))",
    ),
)
SPREADS = ("variance", "var_pop", "var_samp", "std", "stddev", "stddev_pop", "stddev_samp")
REGRESSIONS = ("avgx", "avgy", "count", "intercept", "r2", "slope", "sxx", "sxy", "syy")
PAIRED = ("corr", "covar_pop", "covar_samp", *(f"regr_{name}" for name in REGRESSIONS))
DIRECTIONS = ("", "", " DESC", " NULLS LAST", " DESC NULLS FIRST")


def one_of(*choices):
    return lambda draw: draw.choice(choices)


def of_kinds(*kinds):
    """Never a bare NULL, for which Hive would refuse the whole probe."""
    return lambda draw: draw.column(*kinds) if draw.random() < 0.9 else draw.literal(*kinds)


SLOTS = {
    "any": of_kinds(*SCALARS, "array", "map", "struct"),
    "comparable": of_kinds(*SCALARS, "array", "struct"),
    "scalar": of_kinds(*SCALARS),
    "summable": of_kinds(*NUMBERS, *TEXTS, "timestamp"),
    "summable_string": of_kinds("string"),
    "measure": of_kinds(*NUMBERS, "timestamp"),
    "number": of_kinds(*NUMBERS),
    "integer": of_kinds(*INTEGERS),
    "text": of_kinds("string", "varchar"),
    "number_column": lambda draw: draw.column(*NUMBERS),
    "text_column": lambda draw: draw.column("string", "varchar"),
    "small_number": one_of("few", "tiny", "price", "single"),
    "small": one_of("0", "1", "2", "2.5", "-1"),
    "decimal": one_of(*DECIMALS),
    "spread": one_of(*SPREADS),
    "paired": one_of(*PAIRED),
    "simple": one_of("count", "sum", "avg", "min", "max"),
    "rank": one_of("rank", "dense_rank", "percent_rank", "cume_dist"),
    "cont_or_disc": one_of("cont", "disc"),
    "fraction": one_of("0.0", "0.1", "0.5", "0.75", "1.0"),
    "fractions": one_of("0.0", "0.3", "0.5", "1.0", "array(0.25, 0.5, 0.9)"),
    "inner_fractions": one_of("0.01", "0.5", "0.7", "0.6, 100", "array(0.2, 0.5, 0.99)"),
    "direction": one_of(*DIRECTIONS),
}


def probe(draw):
    family = draw.choice([PLAIN] * 4 + [DISTINCT, WITHIN_GROUP])
    templates = draw.choices(family, k=AGGREGATES_PER_PROBE)
    calls = [filled(template, SLOTS, draw) for template in templates]
    # Hive answers alike to neighbours that differ only in their WITHIN GROUP.
    calls = {call.partition(" WITHIN")[0]: call for call in calls}.values()
    listed = ", ".join(f"{call} AS a{place}" for place, call in enumerate(calls))
    query = f"SELECT min(id) AS id, count(*) AS n, {listed} FROM {draw.choice(SOURCES)}"
    return Probe(query, Shape.QUERY)


class Cell(NamedTuple):
    """One call's value in one row of a probe, where the engines differ."""

    call: str
    rest: str  # Of the query, from FROM on.
    id: int
    hive: object
    ours: object


def all_differing_cells(*tests):
    """For `Known`. A probe has many calls, and each difference must pass one of the tests."""

    def covers(trial):
        hive, ours = trial.hive, trial.ours
        listed, _, rest = trial.probe.sql.removeprefix("SELECT id, ").rpartition(" FROM ")
        calls = {name: call for call, name in re.findall(r"(.+?) AS (\w\d*|id)(?:, |$)", listed)}
        is_alike = (hive.types, hive.names, len(hive.rows)) == (
            ours.types,
            ours.names,
            len(ours.rows),
        )
        cells = [
            Cell(calls.get(name, name), rest, hive_row[0], expected, found)
            for _, hive_row, our_row in trial.differing_rows()
            for name, expected, found in zip(hive.names, hive_row, our_row, strict=False)
            if Trial(trial.probe, Answer(rows=[[expected]]), Answer(rows=[[found]])).differences()
        ]
        return is_alike and bool(cells) and all(any(test(cell) for test in tests) for cell in cells)

    return covers


def is_in_another_order(cell):
    def members(printed):
        return sorted(printed.strip("[]").split(","))

    is_unordered = "ROLLUP" in cell.rest or "DISTINCT" in cell.call or " OVER " in cell.call
    is_set = cell.call.startswith("collect_set") or " OVER " not in cell.call
    is_collected = cell.call.startswith("collect_") and is_unordered and is_set
    return is_collected and members(cell.hive) == members(cell.ours)


def is_rounded_otherwise(cell):
    """Doubles that were added in another order, or whose terms cancel."""
    if not (isinstance(cell.hive, float) and isinstance(cell.ours, float)):
        return False
    if not re.match("sum|avg|var|std|corr|covar|regr|percentile", cell.call):
        return False
    has_great_terms = re.search("big|wide|single|real_number|moment", cell.call)
    if has_great_terms and re.match("corr|covar|regr", cell.call):
        return True
    return math.isclose(cell.hive, cell.ours, rel_tol=1e-10, abs_tol=1e-12)


def is_estimated_among_nans(cell):
    return cell.call.startswith("percentile_approx(real_number") and "WHERE" not in cell.rest


def has_too_few_bins(cell):
    return bool(re.fullmatch(r"percentile_approx\(.*, \d\)", cell.call))


def is_wrapped_average(cell):
    return bool(re.match(r"avg\((DISTINCT )?(big|9223372036854775807)\)", cell.call))


def miscounts_a_dense_rank(cell):
    """Hive counts a value twice, or takes distinct doubles for one."""
    if not (cell.call.startswith("dense_rank") and "WITHIN" in cell.call):
        return False
    return cell.hive > cell.ours or bool(re.search("BY (real_number|single)", cell.call))


def loses_an_empty_text(cell):
    return (cell.hive, cell.ours) == ("[]", '[""]')


DEPENDS_ON_ORDER = (
    is_in_another_order,
    is_rounded_otherwise,
    is_estimated_among_nans,
    has_too_few_bins,
)
FAULTS_OF_HIVE = (is_wrapped_average, miscounts_a_dense_rank, loses_an_empty_text)
KNOWN = [
    Known("What depends on the order of rows", all_differing_cells(*DEPENDS_ON_ORDER)),
]
