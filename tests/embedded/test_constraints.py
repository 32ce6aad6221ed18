import pytest

from querybeat.engines.protocol import StatementFailed

TABLE = """CREATE TABLE t (id INT CONSTRAINT given NOT NULL, n INT DEFAULT 5 CHECK (n < 10),
    up INT REFERENCES t (id) DISABLE, CONSTRAINT k PRIMARY KEY (id) NOT ENFORCED NORELY,
    CONSTRAINT idle CHECK (n < 0) DISABLE) PARTITIONED BY (d STRING NOT NULL);
    INSERT INTO t (id, d) VALUES (1, 'a'), (1, 'a')"""
ROWS = [(1, 5, None, "a")] * 2


@pytest.mark.parametrize(
    ("write", "dialect"),
    [
        ("INSERT INTO t VALUES (2, 1, 1, 'b'), (2, 10, 1, 'b')", "hive"),
        ("INSERT OVERWRITE TABLE t PARTITION (d = 'a') SELECT 2, 10, 1", "spark"),
        ("UPDATE t SET n = n + 5", "hive"),
        (
            "MERGE INTO t USING (SELECT 2 AS id) s ON t.id = s.id "
            "WHEN NOT MATCHED THEN INSERT VALUES (2, 10, 1, 'b')",
            "presto",
        ),
        ("INSERT INTO t VALUES (2, 10, 1, 'b')", "duckdb"),
        ("UPDATE t SET n = 10 RETURNING n", "duckdb"),
    ],
)
def test_no_write_gets_past_a_check(engine, write, dialect):
    engine.run(TABLE)
    with pytest.raises(StatementFailed, match=r"breaks the constraint ck_1: CHECK \(n < 10\)"):
        engine.run(write, dialect)
    assert engine.rows("SELECT * FROM t") == ROWS


def test_constraints_outlast_a_restart_and_are_made_again_by_show_create_table(engine):
    engine.run(TABLE)
    engine.reopen()
    shown = engine.rows("SHOW CREATE TABLE t")
    statement = "\n".join(line for (line,) in shown)
    assert "CONSTRAINT k PRIMARY KEY (id) DISABLE NOVALIDATE NORELY" in statement
    assert "FOREIGN KEY (up) REFERENCES t (id)" in statement
    engine.run(f"DROP TABLE t; {statement}")
    assert engine.rows("SHOW CREATE TABLE t") == shown


def test_each_constraint_can_be_dropped_by_the_name_that_describe_gives(engine):
    engine.run(TABLE)
    described = [row[0] for row in engine.rows("DESCRIBE FORMATTED t")]
    for name in described[described.index("# Constraints") + 1 :]:
        engine.run(f"ALTER TABLE t DROP CONSTRAINT {name}")
    engine.run("INSERT OVERWRITE TABLE t VALUES (NULL, 10, 1, NULL); INSERT INTO t (d) SELECT 'b'")
    assert engine.rows("SELECT n FROM t WHERE id IS NULL ORDER BY n") == [(None,), (10,)]


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("ALTER TABLE t ADD CONSTRAINT c CHECK (n > 5)", "breaks the constraint c"),
        ("ALTER TABLE t ADD CONSTRAINT c CHECK (n IN (SELECT 5))", "cannot hold a subquery"),
        ("ALTER TABLE t ADD CONSTRAINT c UNIQUE (n)", "an enforced UNIQUE"),
        ("ALTER TABLE t ADD CONSTRAINT c UNIQUE (m) DISABLE", "needs a column 'm'"),
        ("ALTER TABLE t ADD CONSTRAINT k UNIQUE (n) DISABLE", "has a constraint k already"),
        ("ALTER TABLE t ADD PRIMARY KEY (n) DISABLE", "has a primary key already"),
        ("ALTER TABLE t DROP CONSTRAINT c", "has no constraint 'c'"),
        ("ALTER TABLE t CHANGE n m INT", "In the constraint ck_1"),
        ("ALTER TABLE t CHANGE up up INT NOT NULL", "^NOT NULL constraint failed"),
        ("INSERT INTO t (n, d) VALUES (1, 'a')", "^NOT NULL constraint failed"),
        ("CREATE EXTERNAL TABLE e (n INT CHECK (n > 0))", "cannot enforce a CHECK"),
    ],
)
def test_what_would_not_hold_is_refused(engine, statement, complaint):
    engine.run(TABLE)
    with pytest.raises(StatementFailed, match=complaint):
        engine.run(statement)
    assert engine.rows("SELECT * FROM t") == ROWS
