"""What CREATE, ALTER and DROP do to a table and to the rows that it has."""

import re

from tests.hiveql.judge.probes import Probe, Shape
from tests.hiveql.judge.verdicts import Known

PER_SEED = 6
RECORDED = 0

FORMATS = ["TEXTFILE", "ORC", "PARQUET", "PARQUETFILE", "ORCFILE", "JSONFILE"]
CHANGES = [
    *("CHANGE a a BIGINT", "CHANGE a a STRING", "CHANGE b b DOUBLE", "CHANGE b z INT"),
    *("CHANGE s s VARCHAR(10)", "CHANGE b b INT FIRST", "CHANGE a a INT AFTER b"),
    *("CHANGE a a INT AFTER s", "CHANGE s s STRING COMMENT 'new'", "ADD COLUMNS (x DATE)"),
    *("REPLACE COLUMNS (a INT, b INT)", "REPLACE COLUMNS (b INT, s STRING)"),
    "REPLACE COLUMNS (a BIGINT, b INT, s STRING, x INT)",
    *("ADD CONSTRAINT k PRIMARY KEY (a) DISABLE NOVALIDATE", "TOUCH", "NOT SORTED"),
    *("SKEWED BY (a) ON (1)", "SET TBLPROPERTIES ('k' = 'v')"),
]


def script(text):
    return Probe(text, Shape.SCRIPT)


def changed(file_format, change, kind="", ending="SELECT * FROM t"):
    return script(
        f"CREATE {kind}TABLE t (a INT COMMENT 'one', b INT, s STRING) STORED AS {file_format}; "
        f"INSERT INTO t VALUES (1, 2, 'x'), (NULL, -3, ''); ALTER TABLE t {change}; {ending}"
    )


def probe(draw):
    ending = draw.choice(["SELECT * FROM t", "SELECT * FROM t", "SHOW COLUMNS IN t"])
    kind = draw.choice(["", "", "EXTERNAL "])
    return changed(draw.choice(FORMATS), draw.choice(CHANGES), kind, ending)


def _hive_loses_values(trial):
    """Only where Hive has NULL, and we have the value."""
    sql = trial.probe.sql
    is_renamed = re.search(r"CREATE TABLE.*(PARQUET|JSON).* CHANGE (\w+) (?!\2 )", sql, re.DOTALL)
    lacks_cascade = re.search(r"PARTITIONED BY.*ADD COLUMNS \([^)]*\);", sql, re.DOTALL)
    rows = trial.differing_rows()
    cells = [pair for _, hive, ours in rows for pair in zip(hive, ours, strict=False)]
    is_all = len(trial.differences()) == len(rows)
    return bool(is_renamed or lacks_cascade) and is_all and all(a in (None, b) for a, b in cells)


KNOWN = [Known("Values that Hive loses after `ALTER TABLE`", _hive_loses_values)]

ACID = "STORED AS ORC TBLPROPERTIES ('transactional' = 'true')"
PINNED = [
    changed("TEXTFILE", "CHANGE a a INT AFTER b"),
    changed("PARQUETFILE", "CHANGE b b INT FIRST"),
    changed("PARQUET", "CHANGE b z INT"),
    changed("TEXTFILE", "REPLACE COLUMNS (x BIGINT, y STRING)"),
    changed("TEXTFILE", "CHANGE a a DOUBLE", ending="DESCRIBE t"),
    script("DROP TABLE t; DROP VIEW v; DROP MATERIALIZED VIEW m; SHOW TABLES"),
    script("SET hive.exec.drop.ignorenonexistent=false; DROP TABLE t"),
    script("CREATE VIEW v AS SELECT 1 AS n; DROP TABLE IF EXISTS v; SHOW EXTENDED TABLES"),
    script(
        f"""CREATE TABLE t (a INT CHECK (a > 0), b INT DEFAULT 5, c INT DEFAULT 6 DISABLE) {ACID};
        ALTER TABLE t ADD CONSTRAINT k UNIQUE (b) DISABLE NOVALIDATE RELY;
        INSERT INTO t (a) VALUES (1), (NULL); ALTER TABLE t COMPACT 'minor'; SELECT * FROM t"""
    ),
    script(
        f"""CREATE TABLE t (a INT) {ACID}; ALTER TABLE t ADD CONSTRAINT k CHECK (a > 0) ENABLE;
        INSERT INTO t VALUES (0)"""
    ),
    script(
        """CREATE TABLE t (b INT NOT NULL, a INT DEFAULT 5); CREATE TEMPORARY TABLE u LIKE t;
        INSERT INTO u (b) VALUES (1); SELECT * FROM u"""
    ),
    script("CREATE TABLE t (b INT, a INT) PARTITIONED BY (c INT); SHOW SORTED COLUMNS IN t"),
    script("DESCRIBE FUNCTION EXTENDED no_such_function"),
]
