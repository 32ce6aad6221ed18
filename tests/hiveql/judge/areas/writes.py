"""INSERT, UPDATE, DELETE and MERGE."""

from tests.hiveql.judge.probes import Probe, Shape

PER_SEED = 6
RECORDED = 0
KNOWN = []

START = """CREATE TABLE t (k INT, v {type}) PARTITIONED BY (d STRING)
STORED AS ORC TBLPROPERTIES ('transactional' = 'true');
INSERT INTO t VALUES (1, {old}, 'a'), (2, NULL, 'a'), (NULL, {old}, 'b'), (4, {old}, NULL)"""
# For each type, the value that its rows start with and those that are then written.
VALUES = {
    "INT": ("5", ["7", "'8'", "2.9", "NULL", "'x'", "4294967297"]),
    "DECIMAL(4,1)": ("1.5", ["2.25", "1000", "'3.14'", "1e1", "NULL"]),
    "STRING": ("'s'", ["''", "1.50", "true", "1e10", "DATE '2020-02-29'"]),
    "VARCHAR(3)": ("'s'", ["'abcdef'", "12345", "'a '"]),
    "CHAR(3)": ("'s'", ["'abcdef'", "7", "''"]),
    "DATE": ("'2020-01-01'", ["'2020-02-29'", "'no'", "TIMESTAMP '2021-01-03 10:00:00'"]),
}
CONDITIONS = ["k = 1", "k <> 1", "v IS NULL", "d <> 'a'", "d IS NOT NULL", "k NOT IN (1, NULL)"]
SOURCE = "(SELECT explode(array({keys})) AS k) s"
KEYS = ["1, 3", "2, NULL", "4, 5, 5"]
WRITES = [
    "INSERT INTO t (d, v) VALUES ('c', {new})",
    "INSERT INTO t PARTITION (d = 'a') (v) SELECT {new}",
    "INSERT OVERWRITE TABLE t PARTITION (d = 'a') SELECT k, {new} FROM t WHERE {condition}",
    "INSERT OVERWRITE TABLE t PARTITION (d) SELECT k, {new}, d FROM t WHERE {condition}",
    "FROM {source} INSERT INTO t PARTITION (d = 'c') SELECT k, {new} WHERE k > 1 "
    "INSERT OVERWRITE TABLE t PARTITION (d = 'b') SELECT max(k), {new}",
    "UPDATE t SET v = {new}, k = k + 1 WHERE {condition}",
    "DELETE FROM t WHERE {condition}",
    "DELETE FROM t WHERE k IN (SELECT k FROM {source})",
    "MERGE INTO t USING {source} ON t.k = s.k WHEN MATCHED AND t.v IS NULL THEN DELETE "
    "WHEN MATCHED THEN UPDATE SET v = {new} "
    "WHEN NOT MATCHED AND t.k IS NULL THEN INSERT VALUES (s.k, {new}, '')",
]


def written(kind, write):
    start = START.format(type=kind, old=VALUES[kind][0])
    return Probe(f"{start}; {write}; SELECT * FROM t", Shape.SCRIPT)


def probe(draw):
    kind = draw.choice(list(VALUES))
    write = draw.choice(WRITES).format(
        new=draw.choice(VALUES[kind][1]),
        condition=draw.choice(CONDITIONS),
        source=SOURCE.format(keys=draw.choice(KEYS)),
    )
    return written(kind, write)


PINNED = [
    written("INT", "INSERT OVERWRITE TABLE t PARTITION (d = 'a') SELECT k, v FROM t WHERE k > 9"),
    written("INT", "INSERT OVERWRITE TABLE t PARTITION (d) SELECT * FROM t WHERE k > 9"),
    written("INT", WRITES[4].format(source=SOURCE.format(keys="1, 3"), new="2.9")),
    written("CHAR(3)", "UPDATE t SET v = 'abcdef' WHERE d <> 'a'"),
    written("INT", "DELETE FROM t WHERE d IS NOT NULL"),
    written("DECIMAL(4,1)", WRITES[-1].format(source=SOURCE.format(keys="1, 2, 3"), new="2.25")),
    written("INT", WRITES[-1].format(source=SOURCE.format(keys="1, 1"), new="7")),
]
