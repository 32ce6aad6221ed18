"""Valid statements work, say that they have no effect, or are refused by name."""

import pytest

from querybeat.engines.protocol import MissingTable, StatementFailed

TABLE = "CREATE TABLE t (n INT) PARTITIONED BY (d STRING); ALTER TABLE t ADD PARTITION (d = 'a')"


@pytest.mark.parametrize(
    ("statement", "notice"),
    [
        ("DROP TABLE u", "There is no table default.u"),
        ("DROP VIEW IF EXISTS t", "left it as it is"),
        ("ALTER TABLE t DROP PARTITION (d = 'b')", "no such partition"),
        ("ALTER TABLE t PARTITION (d = 'a') COMPACT 'major' AND WAIT", "COMPACT has no effect"),
        ("ALTER TABLE t CONCATENATE", "CONCATENATE has no effect"),
        ("ALTER TABLE t ADD COLUMNS (m INT)", "As with CASCADE"),
        ("CREATE TABLE u (n INT) SKEWED BY (n) ON ((1), (2))", "SKEWED BY has no effect"),
        ("REFRESH TABLE t", "REFRESH has no effect"),
        ("ROLLBACK", "no transaction to end"),
        ("SET hive.exec.default.partition.name = none", "not honoured, so results may differ"),
        ("SET spark.sql.legacy.timeParserPolicy = LEGACY", "not honoured, so results may differ"),
    ],
)
def test_what_is_not_done_is_said(engine, statement, notice):
    (said,) = engine.run(f"{TABLE}; {statement}").notices
    assert notice in said
    assert engine.rows("SHOW PARTITIONS t") == [("d=a",)]


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("ALTER TABLE t ARCHIVE PARTITION (d = 'a')", "ARCHIVE"),
        ("ALTER TABLE t PARTITION (d = 'a') SET FILEFORMAT ORC", "PARTITION ... SET FILEFORMAT"),
        ("ALTER TABLE t PARTITION COLUMN (d INT)", "PARTITION COLUMN"),
        ("ALTER DATABASE default SET OWNER ROLE r", "SET OWNER ROLE"),
        ("CREATE TABLE u (n INT) USING delta", "DELTA"),
        ("CREATE TABLE u USING parquet LOCATION 'u'", "columns come from its files"),
        ("CREATE TABLE u (n INT) USING csv LOCATION 'u'", "USING csv"),
        ("CREATE RESOURCE PLAN p", "RESOURCE PLAN"),
        ("GRANT DROP ON t TO USER ana", "grants of DROP"),
        ("SHOW TABLE EXTENDED LIKE 't'", "SHOW TABLE EXTENDED"),
        ("TRUNCATE TABLE t COLUMNS (n)", "COLUMNS"),
    ],
)
def test_what_cannot_be_done_is_named(engine, statement, named):
    with pytest.raises(StatementFailed, match=f"does not support .*{named}"):
        engine.run(statement)


@pytest.mark.parametrize(
    ("script", "dialect"),
    [
        ("SET hive.exec.drop.ignorenonexistent = false; DROP VIEW v", "hive"),
        ("DROP TABLE t", "spark"),
        ("DROP TABLE t", "duckdb"),
    ],
)
def test_only_hives_default_lets_a_missing_table_be_dropped(engine, script, dialect):
    with pytest.raises(MissingTable):
        engine.run(script, dialect)


def test_a_setting_that_holds_anyway_needs_no_notice(engine):
    assert not engine.run("SET hive.mapred.mode = nonstrict").notices


def test_reset_takes_names_and_substitution_can_be_turned_off(engine):
    script = "SET a = 1; SET b = 2; RESET a; SELECT '${hiveconf:a}', '${hiveconf:b}'"
    assert engine.rows(script) == [("${hiveconf:a}", "2")]
    script = "SET hivevar:a = 1; SET hive.variable.substitute = false; SELECT '${a}'"
    assert engine.rows(script) == [("${a}",)]


def test_functions_are_described(engine):
    assert engine.rows("DESCRIBE FUNCTION `ABS`") == [("abs(x1) - scalar function",)]
    assert engine.rows("DESC FUNCTION EXTENDED ||") == [("|| - operator",)]
    assert engine.rows("SHOW FUNCTIONS explode") == [("explode",)]


def test_sparks_table_takes_its_options(engine):
    engine.run(
        """CREATE TABLE t (n INT, d STRING) USING parquet OPTIONS (path 'out', compression 'gzip')
        PARTITIONED BY (d); INSERT INTO t VALUES (1, NULL)""",
        "spark",
    )
    (file,) = engine.data.glob("out/d=__HIVE_DEFAULT_PARTITION__/*.parquet")
    assert engine.rows(f"SELECT compression FROM parquet_metadata('{file}')", "duckdb") == [
        ("GZIP",)
    ]


@pytest.mark.parametrize("kind", ["", "EXTERNAL"])
def test_only_the_hive_dialect_names_the_null_partition(engine, kind):
    engine.run(f"CREATE {kind} TABLE t (n INT) PARTITIONED BY (d STRING)")
    engine.run("INSERT INTO t VALUES (1, NULL), (2, 'a')")
    assert engine.rows("SELECT d FROM t WHERE d < 'a'") == [("__HIVE_DEFAULT_PARTITION__",)]
    for dialect in ("spark", "presto", "duckdb"):
        assert engine.rows("SELECT n FROM t WHERE d IS NULL", dialect) == [(1,)]


def test_a_partition_value_of_the_wrong_type_is_named(engine):
    engine.run(
        "CREATE TABLE t (n INT) PARTITIONED BY (d DATE); INSERT INTO t SELECT 1, current_date"
    )
    with pytest.raises(StatementFailed, match="^'x' is no value for the partition column d date"):
        engine.run("ALTER TABLE t DROP PARTITION (d < 'x')")


def test_a_merge_fails_only_where_its_outcome_would_be_chance(engine):
    engine.run("CREATE TABLE t (k INT, v INT); INSERT INTO t VALUES (1, 0)")
    merge = """MERGE INTO t USING (SELECT 1 AS k, 5 AS v UNION ALL SELECT 1, 6) s ON t.k = s.k
        WHEN MATCHED {} THEN UPDATE SET v = s.v"""
    with pytest.raises(StatementFailed, match="^Cardinality violation"):
        engine.run(merge.format(""))
    engine.run(merge.format("AND s.v > 5"))
    assert engine.rows("SELECT v FROM t") == [(6,)]


@pytest.mark.parametrize(
    ("statement", "complaint"),
    [
        ("UPDATE t SET n = 1, n = 2", "two values"),
        ("UPDATE t SET n = sum(n)", "The aggregate sum"),
        ("INSERT INTO t PARTITION (d = 'a', d = 'b') VALUES (1)", "gives d twice"),
        (
            "MERGE INTO t USING t s ON true WHEN MATCHED THEN DELETE WHEN MATCHED THEN DELETE",
            "Only the last WHEN MATCHED",
        ),
    ],
)
def test_a_faulty_write_is_refused_in_our_words(engine, statement, complaint):
    with pytest.raises(StatementFailed, match=complaint):
        engine.run(f"{TABLE}; {statement}")
