"""Every type to every type, by CAST and on INSERT."""

import re
import struct

from tests.hiveql.judge.plain_meaning import PLAIN_MEANING
from tests.hiveql.judge.probes import NUMBERS, SCALARS, TEXTS, TIMES, Probe, Shape
from tests.hiveql.judge.verdicts import Known

PER_SEED = 400
RECORDED = 60

LOCAL = "TIMESTAMP WITH LOCAL TIME ZONE"
TARGETS = {
    "boolean": ["BOOLEAN"],
    "integer": ["TINYINT", "SMALLINT", "INT", "BIGINT"],
    "floating": ["FLOAT", "DOUBLE"],
    "decimal": [
        *("DECIMAL", "DECIMAL(1,0)", "DECIMAL(2,2)", "DECIMAL(4,1)", "DECIMAL(18,6)"),
        *("DECIMAL(38,0)", "DECIMAL(38,18)", "DECIMAL(38,38)"),
    ],
    "text": ["STRING", "STRING", "VARCHAR(1)", "VARCHAR(30)", "CHAR(3)", "CHAR(12)"],
    "time": ["DATE", "TIMESTAMP"],
    "binary": ["BINARY"],
}
NUMBER_TEXTS = r"""
    0|-0|+7|007|127|128|-129|32768|2147483647|-2147483649|9223372036854775807|9223372036854775808
    1.|.5|-.5|+.25|.|-|+|1.2.3|1.x|1.995|-0.05|0.004|99.95|1 2|1,5|1_000|0x1F|--1|٣|１２|1L|1BD
    1e2|1E+2|1e-2|12345e-4|5e-1|-1.5e1|1e|e1|1e39|1e400|1e-50|0.001e3|1.5d|2F|1e1f|NaN|nan|-NaN
    Infinity|-Infinity|infinity|inf|NaNd|null|true|FALSE|No|off|0.0|\t3|3\n| 4.5 |6 | 8| |16777217
    123456789012345678901234567890123456789|0.123456789012345678901234567890123456789012|9.999999
"""
TIME_TEXTS = r"""
    2020-02-29|2021-02-29|2020-1-2|20-1-2|1-01-01|0000-01-01|-0001-03-01|0001-01-01|1582-10-10
    9999-12-31|10000-01-01|2020-01-012|2020-01-01x|2020-01|2020|20200101|2020/01/01|+2020-01-01
    2020-01-01 1:2:3|2020-01-01 24:00:00|2020-01-01 23:59:60|2020-01-01 10:20|2020-01-01 10
    2020-01-01  10:20:30|2020-01-01 10:20:30.|2020-01-01 10:20:30.120|1969-12-31 23:59:59.999999
    2020-01-01T10:20|2020-01-01T10:20:30.5|2020-01-01t10:20:30|2020-1-1T10:20:30|2020-01-01T10
    2020-01-01T10:20:30Z|2020-01-01T10:20:30+01:00|2020-01-01T10:20:30.123456000Z|epoch|infinity
    2020-01-01 10:20:30Z|2020-01-01 10:20:30 UTC|2020-01-01 10:20:30+01:00|2020-01-01 10:20:30 PST
    2020-01-01 10:20:30 -8:00|2020-01-01 10:20:30+01|2020-01-01 10:20:30 GMT+08:00|2020-13-01
    2020-07-01 10:20:30.25 Europe/Paris|2020-01-01 Asia/Tokyo|2020-01-01 10:20:30 x|2020-00-10
    0000-06-01 01:00:00|1500-03-01 12:00:00|\t2020-01-01 10:20:30\n|2020-01-01 10:20:30.000000000
"""
BYTES = "41 00 80 BF C0 C3 C3A9 E282 E282AC E080 EDA080 EDA0 F09F F09F98 F09F9880 F490 F5 FF"
EXTREMES = {
    "BIGINT": "-9223372036854775807|9223372036854775807|2147483648|-32769|255|253402300799999|-1",
    "DOUBLE": (
        "-0.0|0.49999999999999994|127.9|-128.9|2147483647.5|-9.3e18|1e19|3.5e38|-1e39|1e-46|0.001|"
        "9.999e-4|9999999.5|1e7|1234567890123456789|9007199254740994|NaN|-Infinity|1.005|5e-3|-1.25"
    ),
    "FLOAT": "0.1|-1000.1|16777216|123456789|2147483648|1e11|-9e18|1.17549435e-38|0.001|NaN|3.4e38",
    "DECIMAL(38,10)": (
        "0.5|-0.5|127.9|128|-2147483648.9|9223372036854775807.5|0.0000000001|9.95|99.995|"
        "1234567890123456789012345678.0123456789|1582979445.123456|-1.000001|0.3"
    ),
}


def _listed(text):
    return [each for line in text.strip("\n").split("\n") for each in line[4:].split("|")]


def _texts(draw, listing):
    quoted = [f"'{each}'" for each in _listed(listing)]
    return draw.varying(*quoted) if draw.random() < 0.7 else draw.choice(quoted)


def _extreme(draw):
    kind, listing = draw.choice(list(EXTREMES.items()))
    quoted = [f"'{each}'" for each in listing.split("|")]
    return (
        f"CAST({draw.varying(*quoted) if draw.random() < 0.8 else draw.choice(quoted)} AS {kind})"
    )


def _bytes(draw):
    spelled = ["'" + "".join(draw.choices(BYTES.split(), k=3)) + "'" for _ in range(10)]
    return f"unhex({draw.varying(*spelled)})"


def _target(draw, *families):
    return draw.choice(TARGETS[draw.choice(families or list(TARGETS))])


def _source_and_target(draw):
    counts = ("boolean", "integer", "floating", "decimal")
    return draw.choice(
        [
            (draw.operand(*TEXTS), _target(draw)),
            (draw.operand(*NUMBERS, "boolean"), _target(draw, *counts, "text")),
            (draw.operand(*NUMBERS, "boolean"), "TIMESTAMP"),
            (draw.operand(*TIMES), _target(draw, *counts, "text", "time")),
            (draw.operand(*SCALARS), _target(draw)),
            (_texts(draw, NUMBER_TEXTS), _target(draw, *counts)),
            (_texts(draw, NUMBER_TEXTS), _target(draw, *counts)),
            (_texts(draw, TIME_TEXTS), draw.choice(["DATE", "TIMESTAMP", "TIMESTAMP"])),
            (_bytes(draw), _target(draw, "text")),
            (_extreme(draw), _target(draw, *counts, "text")),
            (_extreme(draw), _target(draw, *counts, "text")),
        ]
    )


def _insert(source, target):
    return Probe(
        f"CREATE TABLE t (id INT, v {target}) STORED AS PARQUET; "
        f"INSERT INTO t SELECT id, {source} FROM judged.samples; SELECT * FROM t",
        Shape.SCRIPT,
    )


def probe(draw):
    source, target = _source_and_target(draw)
    chance = draw.random()
    if chance < 0.02:
        return _insert(source, target)
    if chance < 0.06:
        source = draw.choice([_texts(draw, TIME_TEXTS), draw.operand(*TIMES)])
        return Probe(f"CAST(CAST({source} AS {LOCAL}) AS {_target(draw, 'text', 'time')})")
    cast = f"CAST({source} AS {target})"
    return Probe(f"CAST({cast} AS {_target(draw, 'text')})" if chance < 0.3 else cast)


_EXPRESSIONS = f"""
    CAST(padded AS BINARY)
    CAST(bounded AS CHAR(2))
    CAST(unhex('41FFE28241C3A9') AS STRING)
    CAST(moment AS SMALLINT)
    CAST(moment AS DOUBLE)
    CAST(moment AS DECIMAL(18,6))
    CAST(moment AS BOOLEAN)
    CAST(day_of AS INT)
    CAST(flag AS TIMESTAMP)
    CAST(price AS TIMESTAMP)
    CAST(number_text AS INT)
    CAST(real_number AS FLOAT)
    CAST(real_number AS DECIMAL(4,1))
    CAST(CAST(big AS FLOAT) AS STRING)
    CAST(CAST(wide AS DOUBLE) AS STRING)
    CAST(CAST(wide AS DECIMAL(38,38)) AS STRING)
    CAST(whole AS FLOAT)
    CAST('123456e-5' AS DECIMAL(2,1))
    CAST('2020-01-01T10:20:30Z' AS TIMESTAMP)
    CAST('2020-01-01 10:20:30+01:00' AS TIMESTAMP)
    CAST('2020-01-01 10:20:30.123456789' AS TIMESTAMP)
    CAST('0000-01-01' AS DATE)
    CAST(CAST('-1-01-01 1:2:3' AS TIMESTAMP) AS STRING)
    CAST(CAST('2020-01-01 10:20:30 Europe/Paris' AS {LOCAL}) AS STRING)
    CAST(moment AS TIMESTAMPLOCALTZ)
    CAST(counts AS ARRAY<STRING>)
    CAST(1e23 AS STRING)
    substr(NULL, 1, 2)
    struct(boolean(few), tinyint(few), smallint(few), int(price), bigint(moment), float(few))
    struct(double(moment), string(flag), binary(word), date(moment), `timestamp`(day_of))
"""
_SCRIPTS = [
    "CREATE TABLE t AS SELECT padded, bounded, single, array(padded) AS a FROM judged.samples; "
    "DESCRIBE t",
    "CREATE VIEW v AS SELECT INTERVAL '1' DAY AS i, NULL AS n; "
    "SELECT i, DATE '2020-01-01' + i AS d, n FROM v",
    "CREATE TABLE t (c CHAR(5)); INSERT INTO t VALUES ('ab'), ('ab '), ('abcdefg'); "
    "SELECT c, count(*) AS n FROM t GROUP BY c",
    "CREATE TABLE t (s STRING, n INT); INSERT INTO t VALUES (1, '7'), (2.50, 2.5); SELECT * FROM t",
]
PINNED = [
    *(Probe(line.strip()) for line in _EXPRESSIONS.strip().splitlines()),
    *(Probe(script, Shape.SCRIPT) for script in _SCRIPTS),
]


def _each_difference(trial, is_known):
    if trial.hive.types != trial.ours.types or len(trial.hive.rows) != len(trial.ours.rows):
        return False
    pairs = [
        pair
        for _, hive, ours in trial.differing_rows()
        for pair in zip(hive, ours, strict=True)
        if pair[0] != pair[1]
    ]
    return bool(pairs) and all(is_known(*pair) for pair in pairs)


def _is_beyond_our_timestamps(trial):
    def is_known(hive, ours):
        if ours is None:  # Past the year 294,246.
            return bool(re.match(r"[+-](\d{6}|\d*$)", str(hive)))
        is_far = re.match(r"[+-]\d|0000|1582-10", str(ours))  # Hive garbles these.
        cut = re.sub(r"(:\d\d\.\d{6})\d+", r"\1", str(hive)).rstrip("0 ").rstrip(".")
        return bool(is_far) or cut.rstrip("0") == str(ours).rstrip("0 ")

    if trial.hive.types == ["timestamplocaltz"]:
        return trial.ours.types == ["string"] and trial.hive.rows == trial.ours.rows
    is_such = re.search("TIMESTAMP|v DATE", trial.probe.sql)
    return bool(is_such) and _each_difference(trial, is_known)


def _is_lost_by_hive(trial):
    """Row by row, Hive passes a decimal through DECIMAL(38,18). Its vectorised casts do not."""
    # Its planner also drops the inner of two casts, where that cuts a number's text short.
    if re.search(r"VARCHAR\(\d\)\) AS (STRING|VARCHAR|CHAR)", trial.probe.sql):
        return _each_difference(trial, _is_cut_number)
    nested = r"AS (ARRAY|MAP|STRUCT)<"
    wide = r"(AS DECIMAL\(38,\d+\)\)|\d{21}) AS (FLOAT|DOUBLE|BOOLEAN)"
    is_such = re.search(f"{nested}|{wide}", trial.probe.sql)
    return bool(is_such) and _each_difference(trial, lambda hive, ours: hive is None)


def _is_cut_number(hive, ours):
    is_number = re.fullmatch(r"-?([\d.E-]+|NaN|Infinity) *", str(hive))
    return bool(is_number and ours) and hive.startswith(ours.rstrip())


def _has_other_digits(trial):
    def is_known(hive, ours):
        if str(hive).startswith("1.17549435"):  # The smallest normal float, perhaps cut short.
            return str(ours).startswith("1.1754944")
        single = "FLOAT" in trial.probe.sql or "single" in trial.probe.sql
        carrier = struct.Struct("f" if single else "d")
        try:
            is_extreme = not 1e-30 < abs(float(ours)) < 2**63
            return is_extreme and carrier.pack(float(hive)) == carrier.pack(float(ours))
        except (TypeError, ValueError, OverflowError):
            return False

    return any(each.startswith(_PRINTED) for each in trial.hive.types) and _each_difference(
        trial, is_known
    )


_PRINTED = ("string", "varchar", "char", "float")
KNOWN = [
    PLAIN_MEANING,
    Known("A timestamp with nanoseconds, a far year or a zone", _is_beyond_our_timestamps),
    Known("`CAST` of a container, a wide decimal or another `CAST`", _is_lost_by_hive),
    Known("The digits of a very large or small `FLOAT` or `DOUBLE`", _has_other_digits),
]
