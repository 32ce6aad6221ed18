"""The functions that Spark SQL adds to Hive's, or reads differently."""

from querybeat.warehouse.hiveql.functions import dates, strings
from querybeat.warehouse.hiveql.functions.library import Call, Library
from querybeat.warehouse.hiveql.types import DATE, STRING, TIMESTAMP, array_of
from querybeat.warehouse.hiveql.values import Value, fill, integer, typed

SPARK_ONLY = Library()
define, function = SPARK_ONLY.define, SPARK_ONLY.function

define("sqrt(double) -> double", "if($1 < 0, 'NaN', sqrt($1))")
define("isnan(double) -> boolean", "coalesce(isnan($1), FALSE)")
define("startswith(string, string) -> boolean", "starts_with($1, $2)")
define("endswith(string, string) -> boolean", "ends_with($1, $2)")
define("contains(string, string) -> boolean", "contains($1, $2)")
define("split_part(string, string, int) -> string", "split_part($1, $2, $3)")
define("weekday(date) -> int", "isodow($1) - 1")
define("make_date(int, int, int) -> date", "TRY_CAST(printf('%04d-%d-%d', $1, $2, $3) AS DATE)")
define("timestamp_seconds(double) -> timestamp", "make_timestamp(CAST($1 * 1000000 AS BIGINT))")
define("timestamp_millis(bigint) -> timestamp", "make_timestamp($1 * 1000)")
# The characters come first here.
for _name in ("trim", "ltrim", "rtrim"):
    define(f"{_name}(string) -> string", f"{_name}($1, ' ')")
    define(f"{_name}(string, string) -> string", f"{_name}($2, $1)")


@function("to_date|to_timestamp", 1, 2)
def _to_moment(call: Call) -> Value:
    result = DATE if call.name == "to_date" else TIMESTAMP
    return call.arg(0, result) if len(call.args) == 1 else typed(dates.read_moment(call), result)


@function("regexp_extract_all", 2, 3)
def _regexp_extract_all(call: Call) -> Value:
    arguments = call.arg(0, STRING), strings.regex(call), integer(strings.group_number(call, 1))
    return fill("regexp_extract_all($1, $2, $3)", array_of(STRING), *arguments)
