"""Percentiles. All are computed from every value, whatever accuracy is asked for."""

from querybeat.model.command import Dialect
from querybeat.warehouse.hiveql.functions.library import Call, Library, Role
from querybeat.warehouse.hiveql.functions.totals import double, is_window
from querybeat.warehouse.hiveql.types import BIGINT, DOUBLE, Kind, Type, array_of
from querybeat.warehouse.hiveql.values import Value, fill, integer

PERCENTILES = Library()
function = PERCENTILES.function

_DOUBLES = array_of(DOUBLE)
# Each row of a window gets a list of its own, so a longer one would take too much time.
_MOST_LISTED_IN_A_WINDOW = 500

# These read the sorted values as `ranked`, and the fraction as `part`.
_DISCRETE = "ranked[CAST(ceil((len(ranked) - 1) * part) AS BIGINT) + 1]"
_CONTINUOUS = """invoke(
    lambda place: invoke(
        lambda before, after: if(before = after, before,
            (ceil(place) - place) * before + (place - floor(place)) * after),
        ranked[CAST(floor(place) AS BIGINT) + 1], ranked[CAST(ceil(place) AS BIGINT) + 1]),
    (len(ranked) - 1) * part)"""
_FIRST_TO_REACH = """invoke(
    lambda place: ranked[greatest(if((place - 1) / len(ranked) >= part, place - 1, place), 1)],
    CAST(ceil(len(ranked) * part) AS BIGINT))"""
_BETWEEN_BINS = """if(lesser = 0, reached,
    ranked[lesser] + (part * len(ranked) - lesser) * (reached - ranked[lesser]) / equal)"""
_FROM_HISTOGRAM = f"""invoke(
    lambda reached: invoke(
        lambda lesser, equal: {_BETWEEN_BINS},
        list_position(ranked, reached) - 1,
        len(list_filter(ranked, lambda other: other = reached))),
    {_FIRST_TO_REACH})"""


def ordered(call: Call, descending: bool = False) -> Value:
    is_discrete, value = call.name == "percentile_disc", double(call)
    if is_discrete and call.dialect is Dialect.HIVE:
        # Hive takes the value after the place where `percentile_cont` interpolates.
        return _checked(call, _from_list(call, _DISCRETE, _ranked(call, descending)))
    if descending:
        formula = _FIRST_TO_REACH if is_discrete else _CONTINUOUS
        return _checked(call, _from_list(call, formula, _ranked(call, descending)))
    name = "quantile_disc" if is_discrete else "quantile_cont"
    return _checked(call, _quantile(call, name, value))


function("percentile|percentile_cont|percentile_disc", 2, role=Role.AGGREGATE)(ordered)


@function("median", 1, role=Role.AGGREGATE)
def _median(call: Call) -> Value:
    return call.aggregate("median", DOUBLE, double(call))


@function("percentile_approx|approx_percentile", 2, 3, Role.AGGREGATE)
def _approximate(call: Call) -> Value:
    """Hive's estimate, had it a bin for each value. Spark's and Presto's are actual values."""
    if call.dialect is not Dialect.HIVE:
        return _checked(call, _quantile(call, "quantile_disc", call.number(0)))
    if not is_window(call):
        return _checked(call, _from_list(call, _FROM_HISTOGRAM, _ranked(call)))
    value, most = double(call), _MOST_LISTED_IN_A_WINDOW
    few = _from_list(call, _FROM_HISTOGRAM, call.aggregate("min", _DOUBLES, value, integer(most)))
    many, count = _quantile(call, "quantile_cont", value), call.aggregate("count", BIGINT, value)
    return _checked(call, fill(f"if($1 <= {most}, $2, $3)", few.type, count, few, many))


def _ranked(call: Call, descending: bool = False) -> Value:
    known = "list_filter($1, lambda item: item IS NOT NULL)"
    template = f"list_sort({known}, '{'DESC' if descending else 'ASC'}')"
    return fill(template, _DOUBLES, call.aggregate("list", _DOUBLES, double(call)))


def _wants_several(call: Call) -> bool:
    return call.args[1].type.kind is Kind.ARRAY


def _result_type(call: Call, of_one: Type) -> Type:
    return array_of(of_one) if _wants_several(call) else of_one


def _fractions(call: Call) -> Value:
    return call.arg(1, _result_type(call, DOUBLE))


def _for_each_fraction(call: Call, formula: str, of_one: Type) -> Value:
    template = "list_transform($2, lambda part: $1)"
    if not _wants_several(call):
        template = "invoke(lambda part: $1, $2)"
    return fill(template, _result_type(call, of_one), Value(formula, of_one), _fractions(call))


def _from_list(call: Call, formula: str, ranked: Value) -> Value:
    found = _for_each_fraction(call, formula, DOUBLE)
    template = "invoke(lambda ranked: CASE WHEN len(ranked) > 0 THEN $1 END, $2)"
    return fill(template, found.type, found, ranked)


def _quantile(call: Call, name: str, value: Value) -> Value:
    """DuckDB wants a valid constant before it reads a row, so `_checked` does the complaining."""
    fractions = _for_each_fraction(call, "least(greatest(part, 0), 1)", DOUBLE)
    return call.aggregate(name, _result_type(call, value.type), value, fractions)


def _checked(call: Call, result: Value) -> Value:
    valid = _for_each_fraction(call, "coalesce(part BETWEEN 0 AND 1, FALSE)", DOUBLE)
    is_valid = "list_bool_and($1)" if _wants_several(call) else "$1"
    complaint = f"error('The function {call.name}() takes fractions from 0 to 1.')"
    return fill(f"if({is_valid}, $2, {complaint})", result.type, valid, result)
