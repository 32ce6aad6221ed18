import pytest

from querybeat.errors import QuerybeatError


def facts(rig, table):
    """The rows of DESCRIBE FORMATTED, each as its words."""
    rows = rig.rows(f"DESCRIBE FORMATTED {table}")
    return [" ".join(" ".join(filter(None, row)).split()) for row in rows]


def test_databases_and_what_they_show(rig):
    rig.sql("""CREATE DATABASE Shop; USE shop;
        CREATE TABLE Orders (id BIGINT COMMENT 'the key', total DECIMAL(8,2), code VARCHAR(3),
            tags ARRAY<STRING>, extra MAP<STRING,INT>, buyer STRUCT<name:STRING>)
        CLUSTERED BY (id) INTO 4 BUCKETS STORED AS ORC TBLPROPERTIES ('transactional' = 'true')""")
    rig.restart()
    assert {("default",), ("shop",)} <= set(rig.rows("SHOW DATABASES"))
    assert (rig.rows("SHOW TABLES"), rig.rows("SHOW TABLES IN shop 'ord*'")) == ([], [("orders",)])
    assert [row[:2] for row in rig.rows("DESCRIBE shop.orders")] == [
        ("id", "bigint"),
        ("total", "decimal(8,2)"),
        ("code", "varchar(3)"),
        ("tags", "array<string>"),
        ("extra", "map<string,int>"),
        ("buyer", "struct<name:string>"),
    ]
    assert "id bigint the key" in facts(rig, "shop.orders")
    with pytest.raises(QuerybeatError, match="not empty"):
        rig.sql("DROP DATABASE shop")
    rig.sql("DROP DATABASE shop CASCADE")
    assert ("shop",) not in rig.rows("SHOW DATABASES")


def test_variables_and_settings(rig):
    assert rig.rows("SET hivevar:n = 6; SELECT ${n} * ${hivevar:n}") == [(36,)]
    assert "no effect" in rig.sql("SET hive.execution.engine = tez").notices[0]


def test_rows_are_updated_deleted_and_merged(rig):
    rig.sql("""CREATE TABLE t (id INT, v STRING); INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');
        UPDATE t SET v = upper(v) WHERE id = 1; DELETE FROM t WHERE id = 3;
        MERGE INTO t USING (SELECT 2 AS id, 'x' AS v UNION ALL SELECT 4, 'y') s ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET v = s.v WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.v)""")
    assert rig.rows("SELECT * FROM t ORDER BY id") == [(1, "A"), (2, "x"), (4, "y")]


def test_a_table_is_altered_with_its_rows(rig):
    rig.sql("""CREATE TABLE t (a INT); INSERT INTO t VALUES (1);
        ALTER TABLE t ADD COLUMNS (b STRING); ALTER TABLE t CHANGE a n BIGINT;
        ALTER TABLE t RENAME TO u; CREATE TABLE empty LIKE u""")
    assert rig.rows("SELECT n, b FROM u UNION ALL SELECT n, b FROM empty") == [(1, None)]
    statement = "\n".join(line for (line,) in rig.rows("SHOW CREATE TABLE u"))
    rig.sql(f"DROP TABLE u; {statement}")
    assert rig.rows("DESCRIBE u") == rig.rows("DESCRIBE empty")


def test_the_incremental_multi_insert_copies_each_row_once(rig):
    rig.sql("""CREATE TABLE feed (id INT, amount INT); CREATE TABLE facts (id INT, amount INT);
        CREATE TABLE feed_mark (mark INT); INSERT INTO feed_mark VALUES (0);
        INSERT INTO feed VALUES (1, 10), (2, 20);
        CREATE SCHEDULED QUERY pull EVERY 10 MINUTES DEFINED AS
        FROM (SELECT id = mark AS seen, id, amount FROM feed JOIN feed_mark ON id >= mark) batch
        INSERT OVERWRITE TABLE feed_mark SELECT max(id)
        INSERT INTO facts SELECT id, amount WHERE NOT seen""")
    rig.tick(2, minutes=10)
    rig.sql("INSERT INTO feed VALUES (3, 30)")
    rig.tick(2, minutes=10)
    assert rig.states("pull") == ["succeeded"] * 4
    assert rig.rows("SELECT * FROM facts ORDER BY id") == [(1, 10), (2, 20), (3, 30)]
    assert rig.rows("SELECT * FROM feed_mark") == [(3,)]


def test_a_multi_insert_that_fails_changes_no_table(rig):
    rig.sql("""CREATE TABLE a (n INT); CREATE TABLE b (n INT); INSERT INTO a VALUES (7)""")
    with pytest.raises(QuerybeatError, match="assert_true"):
        rig.sql("""FROM (SELECT 1 AS n) s INSERT OVERWRITE TABLE a SELECT n
            INSERT INTO b SELECT n WHERE assert_true(n > 1) IS NULL""")
    assert rig.rows("SELECT * FROM a UNION ALL SELECT * FROM b") == [(7,)]


def test_a_scheduled_analyze_counts_files_that_landed(rig, data):
    rig.sql("""CREATE EXTERNAL TABLE landed (n INT) LOCATION 'landed';
        CREATE SCHEDULED QUERY stats EVERY HOUR AS
        ANALYZE TABLE landed COMPUTE STATISTICS FOR COLUMNS""")
    (data / "landed").mkdir(exist_ok=True)
    (data / "landed/a").write_text("1\n2\n")
    rig.advance(hours=1)
    (data / "landed/b").write_text("3\n")
    assert "numRows 2" in facts(rig, "landed")
    rig.advance(hours=1)
    assert "numRows 3" in facts(rig, "landed")


def test_the_duckdb_dialect_shares_the_tables(rig):
    rig.sql("""CREATE TABLE t (n INT); CREATE SCHEDULED QUERY native EVERY HOUR
        WITH (dialect = 'duckdb') AS INSERT INTO t FROM (SELECT unnest([5, 6][1:1]) // 2)""")
    rig.advance(hours=1)
    assert rig.rows("SELECT n FROM t") == [(2,)]


@pytest.mark.parametrize(
    ("statement", "named"),
    [
        ("REPL DUMP shop", "REPL"),
        ("ADD JAR udf.jar", "ADD JAR"),
        ("CREATE FUNCTION f AS 'com.example.F'", "CREATE FUNCTION"),
        ("CREATE EXTERNAL TABLE t (n INT) STORED AS AVRO LOCATION 'avro'", "AVRO"),
        ("CREATE TABLE t (n INT) ROW FORMAT SERDE 'com.example.Serde'", "com.example.Serde"),
        ("CREATE TABLE t (n INT) STORED BY ICEBERG", "STORED BY"),
        ("SELECT TRANSFORM(n) USING 'cat' FROM (SELECT 1 AS n) t", "TRANSFORM"),
        ("SELECT reflect('java.lang.Math', 'random')", "reflect"),
    ],
)
def test_what_needs_hive_is_refused_by_name(shared_rig, statement, named):
    with pytest.raises(QuerybeatError, match=f"{named}.*Hive cluster"):
        shared_rig.sql(statement)


def test_the_memory_limit_takes_effect(make_rig):
    rig = make_rig('[clusters.default]\nurl = "duckdb:///w.duckdb"\nmemory_limit = "20MB"')
    rig.sql("""CREATE SCHEDULED QUERY greedy EVERY HOUR WITH (dialect = 'duckdb')
        AS SELECT len(list(n)) FROM range(50000000) t(n)""")
    rig.advance(hours=1)
    assert "memory_limit" in rig.runs("greedy")[0].error


@pytest.mark.parametrize(
    ("literal", "text"),
    [("'it''s'", "it's"), ('"a""b\'\'"', "a\"b''"), (r"'it\'s\u00e9\101'", "it'séA")],
)
def test_a_string_reads_the_same_in_ddl_as_in_a_schedule(rig, literal, text):
    script = f"{literal[0]}SELECT 1 -- {literal[1:]}"
    rig.sql(f"CREATE TABLE t (a int COMMENT {literal})")
    rig.sql(f"CREATE SCHEDULED QUERY q EVERY HOUR DISABLED AS SCRIPT {script}")
    assert rig.rows("DESCRIBE t") == [("a", "int", text)]
    assert rig.schedule("q").definition.steps[0].text == f"SELECT 1 -- {text}"


def test_in_an_expression_adjacent_strings_are_joined_as_in_hive(rig):
    assert rig.rows("SELECT 'it''s'") == [("its",)]
