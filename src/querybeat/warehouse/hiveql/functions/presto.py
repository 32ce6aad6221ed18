"""The functions that Presto has and Hive lacks, or reads differently."""

import re

from querybeat.warehouse.hiveql import intervals
from querybeat.warehouse.hiveql.functions import containers, dates, json, strings
from querybeat.warehouse.hiveql.functions.library import Call, Library, Role
from querybeat.warehouse.hiveql.refusals import unsupported
from querybeat.warehouse.hiveql.types import BIGINT, STRING, TIMESTAMP, Kind, array_of
from querybeat.warehouse.hiveql.values import Value, build, fill, integer, text, tried

PRESTO_ONLY = Library()
define, function = PRESTO_ONLY.define, PRESTO_ONLY.function

AS_IN_HIVE = """
    abs acos asin atan atan2 cbrt ceil ceiling cos cosh degrees e exp floor mod pi pow power radians
    rand random round sin sinh tan tanh
    concat concat_ws lower lpad regexp_like replace reverse rpad translate upper uuid
    current_date current_timestamp date date_trunc now
    coalesce greatest least nullif
    array_distinct array_except array_intersect array_join array_position array_remove array_union
    contains element_at map_keys map_values row
    any_value approx_distinct approx_percentile array_agg avg bool_and bool_or corr count count_if
    covar_pop covar_samp every max max_by min min_by stddev stddev_pop stddev_samp sum var_pop
    var_samp variance
    cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank
    row_number
"""

for _name in ("ln", "log2", "log10", "sqrt"):
    define(f"{_name}(double) -> double", f"{_name}($1)")
for _name in ("trim", "ltrim", "rtrim"):
    define(f"{_name}(string) -> string", rf"{_name}($1, e' \t\n\r\f')")
    define(f"{_name}(string, string) -> string", f"{_name}($1, $2)")
for _name in ("year", "quarter", "month", "hour", "minute", "second"):
    define(f"{_name}(timestamp) -> bigint", f"{_name}($1)")
define("day|day_of_month(date) -> bigint", "day($1)")
define("day_of_week|dow(date) -> bigint", "isodow($1)")
define("day_of_year|doy(date) -> bigint", "dayofyear($1)")
define("week|week_of_year(date) -> bigint", "weekofyear($1)")
define("last_day_of_month(date) -> date", "last_day($1)")
define("from_unixtime(double) -> timestamp", "make_timestamp(CAST($1 * 1000 AS BIGINT) * 1000)")
define("to_unixtime(timestamp) -> double", "epoch($1)")
define("from_iso8601_date(string) -> date", "$1")
define("length(string) -> bigint", "length($1)")
define("strpos(string, string) -> bigint", "instr($1, $2)")
define("position(string, string) -> bigint", "instr($2, $1)")
define("starts_with(string, string) -> boolean", "starts_with($1, $2)")
define("chr(int) -> string", "chr($1)")
define("split(string, string) -> string[]", "string_split($1, $2)")
define("split_part(string, string, bigint) -> string", "string_split($1, $2)[$3]")
_OUTSIDE = "$2 = 0 OR $2 < -length($1)"
define("substr|substring(string, bigint) -> string", f"if({_OUTSIDE}, left($1, 0), substr($1, $2))")
define(
    "substr|substring(string, bigint, bigint) -> string",
    f"substr($1, $2, if({_OUTSIDE} OR $3 < 0, 0, $3))",
)

function("cardinality", 1)(containers.count_of)
function("regexp_split", 2)(strings.split)
function("format_datetime", 2)(dates.date_format)


@function("arbitrary", 1, role=Role.AGGREGATE)
def _arbitrary(call: Call) -> Value:
    return call.aggregate("any_value", call.args[0].type, call.args[0])


@function("map", 2)
def _map(call: Call) -> Value:
    return containers.zipped_map(call.container(0, Kind.ARRAY), call.container(1, Kind.ARRAY))


@function("array_sort", 1)
def _array_sort(call: Call) -> Value:
    whole = call.container(0, Kind.ARRAY)
    return fill("list_sort($1, 'ASC', 'NULLS LAST')", whole.type, whole)


@function("regexp_extract|regexp_extract_all", 2, 3)
def _regexp_extract(call: Call) -> Value:
    arguments = call.arg(0, STRING), strings.regex(call), integer(strings.group_number(call, 0))
    found = fill("regexp_extract_all($1, $2, $3)", array_of(STRING), *arguments)
    return found if call.name.endswith("_all") else fill("list_extract($1, 1)", STRING, found)


@function("regexp_replace", 2, 3)
def _regexp_replace(call: Call) -> Value:
    return strings.regexp_replace(Call(call.name, [*call.args, text("")], call.dialect))


@function("json_extract_scalar", 2)
def _json_extract_scalar(call: Call) -> Value:
    nested = f"json_type({json.VALID}, $2) IN ('OBJECT', 'ARRAY')"
    template = f"if({nested}, NULL, json_extract_string({json.VALID}, $2))"
    return fill(template, STRING, call.arg(0, STRING), json.path_of(call))


@function("date_add", 3)
def _date_add(call: Call) -> Value:
    step = intervals.interval(call.args[1], call.constant_text(0), call.dialect)
    return intervals.calculate("+", call.args[2], step, call.dialect)


@function("date_diff", 3)
def _date_diff(call: Call) -> Value:
    """Whole units that have passed."""
    unit = intervals.unit_named(call.constant_text(0))
    moments = call.arg(1, TIMESTAMP), call.arg(2, TIMESTAMP)
    return build(f"date_sub('{unit}', $1, $2)", BIGINT, *moments)


# MySQL's specifiers, which Presto uses, and DuckDB's.
_SPECIFIERS = {
    "a": "%a", "b": "%b", "c": "%-m", "d": "%d", "e": "%-d", "f": "%f", "H": "%H", "h": "%I",
    "I": "%I", "i": "%M", "j": "%j", "k": "%-H", "l": "%-I", "M": "%B", "m": "%m", "p": "%p",
    "r": "%I:%M:%S %p", "S": "%S", "s": "%S", "T": "%H:%M:%S", "v": "%V", "W": "%A", "x": "%G",
    "Y": "%Y", "y": "%y", "%": "%%",
}  # fmt: skip


def _specifier(found: re.Match[str]) -> str:
    if found[1] not in _SPECIFIERS:
        raise unsupported(f"{found[0]} in the date format {found.string!r}")
    return _SPECIFIERS[found[1]]


@function("date_format|date_parse", 2)
def _by_format(call: Call) -> Value:
    specifiers = text(re.sub("%(.?)", _specifier, call.constant_text(1)))
    if call.name == "date_format":
        return fill("strftime($1, $2)", STRING, call.arg(0, TIMESTAMP), specifiers)
    return fill("strptime($1, $2)", TIMESTAMP, call.arg(0, STRING), specifiers)


@function("try", 1)
def _try(call: Call) -> Value:
    return tried(call.args[0])
