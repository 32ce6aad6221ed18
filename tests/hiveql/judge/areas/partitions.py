"""Partitions: their names, the default one that NULL goes to, and the statements on them."""

from tests.hiveql.judge.probes import Probe, Shape

PER_SEED = 8
RECORDED = 0
KNOWN = []

DEFAULT = "'__HIVE_DEFAULT_PARTITION__'"
KEYS = {
    "STRING": ["'a'", "'b c'", "'2020-01-01'", "'x/y=z'", "'Ö'", "'A'"],
    "VARCHAR(30)": ["'a'", "'bb'", "'Z'"],
    "CHAR(3)": ["'a'", "'abc'", "'Z'"],
    "INT": ["1", "-2", "10"],
    "BIGINT": ["0", "4294967296", "7"],
    "DECIMAL(5,2)": ["1.5", "100", "-0.25"],
    "DOUBLE": ["1.5", "100", "-0.25"],
    "DATE": ["'2020-02-29'", "'1969-12-31'", "'2021-01-03'"],
    "TIMESTAMP": ["'2020-02-29 12:30:45.12'", "'1970-01-01 00:00:00'", "'2021-01-03 01:00:00'"],
    "BOOLEAN": ["true", "false"],
}
CONDITIONS = [
    *("d = {v}", "d <> {v}", "d < {v}", "d >= {v}", "d IN ({v}, {w})", "d NOT IN ({v})"),
    *("d IS NULL", "d IS NOT NULL", "d = {v} OR n = 0", "d IS NULL OR d = {v}"),
    "length(CAST(d AS STRING)) > 0",
]
ENDINGS = [
    "SELECT * FROM t WHERE {condition}",
    "SELECT * FROM t WHERE {condition}",
    "SELECT n FROM (SELECT * FROM t) s WHERE {condition}",
    "SELECT n, d, d IS NULL AS missing FROM t",
    "SELECT d, count(d) AS c FROM t GROUP BY d",
    "SHOW PARTITIONS t",
    "ALTER TABLE t DROP PARTITION (d {operator} {v}); SHOW PARTITIONS t",
    f"ALTER TABLE t DROP PARTITION (d = {DEFAULT}); SELECT * FROM t",
    "INSERT OVERWRITE TABLE t PARTITION (d) SELECT 9, NULL; SELECT * FROM t",
]


def script(key, values, ending, kind=""):
    rows = ", ".join(f"({n}, {value})" for n, value in enumerate(values))
    create = f"CREATE {kind}TABLE t (n INT) PARTITIONED BY (d {key})"
    return Probe(f"{create}; INSERT INTO t VALUES {rows}; {ending}", Shape.SCRIPT)


def probe(draw):
    key = draw.choice([*KEYS, "STRING", "STRING", "STRING"])
    v, w = draw.sample(KEYS[key], 2)
    condition = draw.choice(CONDITIONS).format(v=v, w=w)
    operator = draw.choice(["=", "<>", "<", ">="])
    ending = draw.choice(ENDINGS).format(condition=condition, operator=operator, v=v)
    return script(key, ["NULL", v, w], ending, draw.choice(["", "EXTERNAL "]))


TEXTS = ["NULL", "'a'", "'b'"]
PINNED = [
    script("STRING", TEXTS, "SELECT * FROM t WHERE d <> 'a'"),
    script("STRING", ["''", "'a'"], "SELECT * FROM t WHERE d <> 'a'", "EXTERNAL "),
    script("STRING", TEXTS, "SELECT * FROM t WHERE d IS NULL"),
    script(
        "STRING", TEXTS, "CREATE VIEW v AS SELECT * FROM t; SELECT * FROM v WHERE d IS NOT NULL"
    ),
    script("STRING", TEXTS, "SELECT x.n, y.n AS m FROM t x LEFT JOIN t y ON x.d = y.d"),
    script("STRING", TEXTS, "ALTER TABLE t DROP PARTITION (d != 'a'); SHOW PARTITIONS t"),
    script("STRING", TEXTS, "SHOW PARTITIONS t WHERE d <> 'b' ORDER BY d LIMIT 1"),
    script("INT", ["NULL", "1"], "SELECT * FROM t WHERE d IS NULL"),
    script("BOOLEAN", ["NULL", "false", "true"], "SELECT * FROM t WHERE d <> false"),
    script("CHAR(3)", TEXTS, "SELECT * FROM t"),
    *(
        Probe(text, Shape.SCRIPT)
        for text in [
            """CREATE TABLE t (n INT) PARTITIONED BY (s STRING, i INT, m DECIMAL(5,2), c CHAR(3));
            ALTER TABLE t ADD PARTITION (s = 07, i = 1.5, m = 1.50, c = 'a'); SHOW PARTITIONS t""",
            """CREATE TABLE t (n INT) PARTITIONED BY (d STRING, h INT); CREATE TABLE u LIKE t;
            INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 1);
            ALTER TABLE t PARTITION (d = 'a', h = 1) RENAME TO PARTITION (d = 'b', h = 2);
            ALTER TABLE u EXCHANGE PARTITION (d = 'b') WITH TABLE t;
            ALTER TABLE u TOUCH PARTITION (d = 'b', h = 2); SELECT * FROM u""",
        ]
    ),
]
