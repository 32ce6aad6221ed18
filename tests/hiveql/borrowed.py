"""Calls of the functions that Hive lacks, with the value that Spark or Trino gives."""

_ROWS = "(VALUES (1, 'b'), (2, 'a'), (6, 'c')) AS t(n, s)"

# The hive dialect has these too.
FROM_SPARK = {
    "any_value(n > 0)": True,
    "approx_count_distinct(s)": 3,
    "array_position(array('b', 'a'), 'a')": 2,
    "atan2(0, -1)": 3.141592653589793,
    "bool_and(n > 1)": False,
    "bool_or(n > 1)": True,
    "btrim('xxaxx', 'x')": "a",
    "cardinality(array(1, 2))": 2,
    "count_if(n > 1)": 2,
    "date_trunc('MONTH', TIMESTAMP '2024-02-29 10:00:00') = TIMESTAMP '2024-02-01 00:00:00'": True,
    "dayofyear(DATE '2024-03-01')": 61,
    "element_at(array('a', 'b'), -1)": "b",
    "every(n > 0)": True,
    "explode_outer(CAST(NULL AS ARRAY<INT>))": None,
    "first(if(n = 2, s, NULL), true)": "a",
    "format_string('%03d %s', 7, 'x')": "007 x",
    "ifnull(NULL, 'b')": "b",
    "inline_outer(array(struct(5)))": 5,
    "last(if(n = 2, s, NULL), true)": "a",
    "left('abc', 2)": "ab",
    "max_by(s, n)": "c",
    "mean(n)": 3.0,
    "median(n)": 2.0,
    "min_by(s, n)": "b",
    "now() > TIMESTAMP '2020-01-01 00:00:00'": True,
    "nth_value(s, 2) OVER (ORDER BY n ROWS BETWEEN UNBOUNDED PRECEDING AND 9 FOLLOWING)": "a",
    "nvl2(NULL, 'a', 'b')": "b",
    "posexplode_outer(array('a'))": 0,
    "random() < 1": True,
    "regexp_like('abc', 'b+')": True,
    "right('abc', 2)": "bc",
    "signum(-2.5D)": -1.0,
    "sort_array(array_agg(n))": "[1,2,6]",
}
SPARK_ONLY = {
    "approx_percentile(n, 0.5)": 2,
    "contains('abc', 'bc')": True,
    "endswith('abc', 'b')": False,
    "isnan(sqrt(-1))": True,
    "make_date(2024, 2, 29)": "2024-02-29",
    "regexp_extract_all('a1b22', '([0-9]+)')": '["1","22"]',
    "split_part('a.b.c', '.', -1)": "c",
    "startswith('abc', 'ab')": True,
    "string(timestamp_millis(1500))": "1970-01-01 00:00:01.5",
    "string(timestamp_seconds(61))": "1970-01-01 00:01:01",
    "string(to_timestamp('29/02/2024', 'dd/MM/yyyy'))": "2024-02-29 00:00:00",
    "weekday(DATE '2024-03-03')": 6,
}
PRESTO_ONLY = {
    "arbitrary(n > 0)": True,
    "array_sort(ARRAY[2, NULL, 1])": "[1,2,null]",
    "CAST(row(1, 'a') AS ROW(x INT, y VARCHAR)).y": "a",
    "contains(ARRAY[1, 2], 2)": True,
    "date_diff('month', DATE '2024-01-31', DATE '2024-03-30')": 1,
    "day_of_month(DATE '2024-03-03')": 3,
    "day_of_week(DATE '2024-03-03')": 7,
    "day_of_year(DATE '2024-03-03')": 63,
    "dow(DATE '2024-03-04')": 1,
    "doy(DATE '2024-12-31')": 366,
    "format_datetime(TIMESTAMP '2024-03-03 14:05:00', 'yyyy/MM/dd HH')": "2024/03/03 14",
    "from_iso8601_date('2024-02-29')": "2024-02-29",
    """json_extract_scalar('{"a": [1, "x"]}', '$.a[1]')""": "x",
    "last_day_of_month(DATE '2024-02-03')": "2024-02-29",
    "minute(date_parse('2024-03-03 14:05', '%Y-%m-%d %H:%i'))": 5,
    "regexp_split('a1b22c', '[0-9]+')": '["a","b","c"]',
    "starts_with('abc', 'ab')": True,
    "strpos('banana', 'na')": 3,
    "to_unixtime(TIMESTAMP '1970-01-02 00:00:00.5')": 86400.5,
    "try(1 / 0)": None,
    "week(DATE '2021-01-03')": 53,
    "week_of_year(DATE '2021-01-04')": 1,
}


def values(connection, calls):
    """By call, the first cell of its result."""
    return {call: connection.execute(f"SELECT {call} FROM {_ROWS}").rows[0][0] for call in calls}
