"""Variance, covariance and linear regression."""

from dataclasses import replace

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.functions.library import Call, Library, Role
from querybeat.warehouse.hiveql.functions.totals import average, double, is_window
from querybeat.warehouse.hiveql.types import BIGINT, DOUBLE
from querybeat.warehouse.hiveql.values import Value, build, fill

STATISTICS = Library()
function = STATISTICS.function


@function("var_pop|var_samp|variance|stddev_pop|stddev_samp|stddev|std", 1, role=Role.AGGREGATE)
def _spread(call: Call) -> Value:
    name, value = call.name, double(call)
    if "_" not in name:  # Hive means the population, where Spark and Presto mean a sample.
        name = "var" if name == "variance" else "stddev"
        name += "_pop" if call.dialect is Dialect.HIVE else "_samp"
    if call.dialect is not Dialect.HIVE or is_window(call):
        return call.aggregate(name, DOUBLE, value)
    # By Hive's formula, which loses digits where the values lie close together.
    value = call.arg(0, DOUBLE)
    squares = call.aggregate("sum", DOUBLE, fill("($1 * $1)", DOUBLE, value))
    total, count = call.aggregate("sum", DOUBLE, value), call.aggregate("count", BIGINT, value)
    divisor = "$3" if name.endswith("_pop") else "nullif($3 - 1, 0)"
    variance = fill(f"(($1 - $2 * $2 / $3) / {divisor})", DOUBLE, squares, total, count)
    return variance if name.startswith("var") else fill("pow($1, 0.5)", DOUBLE, variance)


def _of_pairs(call: Call, name: str) -> Value:
    return call.aggregate(name, DOUBLE, double(call, 0), double(call, 1))


@function("covar_pop|covar_samp|corr", 2, role=Role.AGGREGATE)
def _correlation(call: Call) -> Value:
    result = _of_pairs(call, call.name)
    if call.dialect is not Dialect.HIVE:
        return fill("nullif($1, CAST('NaN' AS DOUBLE))", DOUBLE, result)
    if call.name != "corr":
        return result
    spreads = _of_pairs(call, "regr_sxx"), _of_pairs(call, "regr_syy")
    return fill("if($2 = 0 OR $3 = 0, NULL, $1)", DOUBLE, result, *spreads)


@function("regr_sxx|regr_syy|regr_sxy", 2, role=Role.AGGREGATE)
def _sum_of_squares(call: Call) -> Value:
    return _of_pairs(call, call.name)


@function("regr_slope|regr_r2", 2, role=Role.AGGREGATE)
def _line(call: Call) -> Value:
    result, spread = _of_pairs(call, call.name), _of_pairs(call, "regr_sxx")
    return fill("if($2 = 0, NULL, $1)", DOUBLE, result, spread)


@function("regr_intercept", 2, role=Role.AGGREGATE)
def _intercept(call: Call) -> Value:
    slope = _line(replace(call, name="regr_slope"))
    averages = _of_pairs(call, "regr_avgy"), _of_pairs(call, "regr_avgx")
    return fill("($2 - $1 * $3)", DOUBLE, slope, *averages)


@function("regr_count", 2, role=Role.AGGREGATE)
def _count_of_pairs(call: Call) -> Value:
    return build("coalesce($1, 0)", BIGINT, _of_pairs(call, call.name))


@function("regr_avgx|regr_avgy", 2, role=Role.AGGREGATE)
def _average_of_pairs(call: Call) -> Value:
    wanted, other = call.args if call.name == "regr_avgy" else reversed(call.args)
    paired = fill("CASE WHEN $2 IS NOT NULL THEN $1 END", wanted.type, wanted, other)
    return average(replace(call, args=[paired]), as_sums=False)
