import pytest

from querybeat.engines.protocol import StatementFailed
from querybeat.errors import Denied


def filled(engine, clauses="", kind=""):
    engine.run(f"""CREATE {kind} TABLE t (a INT, b INT, s STRING) PARTITIONED BY (d STRING)
        {clauses}; INSERT INTO t VALUES (1, 300, 'xyz', 'p')""")


@pytest.mark.parametrize("kind", ["", "EXTERNAL"])
def test_values_that_stay_in_their_places_are_named(engine, kind):
    filled(engine, kind=kind)
    (notice,) = engine.run("ALTER TABLE t CHANGE b b INT FIRST CASCADE").notices
    assert "b has the values that a had, a has the values that b had" in notice
    assert engine.rows("SELECT a, b, d FROM t") == [(300, 1, "p")]


@pytest.mark.parametrize("kind", ["", "EXTERNAL"])
def test_in_parquet_values_follow_their_names(engine, kind):
    filled(engine, "STORED AS PARQUET", kind)
    assert not engine.run("ALTER TABLE t CHANGE a a BIGINT AFTER s CASCADE").notices
    assert engine.rows("SELECT * FROM t") == [(300, "xyz", 1, "p")]
    engine.run("ALTER TABLE t REPLACE COLUMNS (new DATE, a BIGINT)")
    assert engine.rows("SELECT * FROM t") == [(None, 1, "p")]


def test_an_empty_table_takes_any_order_and_types(engine):
    script = """CREATE TABLE t (a INT, s STRING); ALTER TABLE t CHANGE s s DATE FIRST;
        ALTER TABLE t CHANGE a a ARRAY<INT>; INSERT INTO t SELECT '2027-01-04', array(1)"""
    assert not engine.run(script).notices
    assert engine.rows("SELECT year(s), a[0] FROM t") == [(2027, 1)]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        ("CHANGE s s STRING FIRST", "b int would get those of s string"),
        ("CHANGE s s INT", "A value of s does not fit int"),
        ("CHANGE s s CHAR(2)", "A value of s does not fit char"),
        ("CHANGE b b TINYINT", "A value of b does not fit tinyint"),
        ("CHANGE a a INT AFTER d", "There is no column 'd'"),
        ("REPLACE COLUMNS (d INT)", "Two columns are named 'd'"),
        ("PARTITION (d = 'q') RENAME TO PARTITION (d = 'r')", "no such partition"),
        ("PARTITION (d = 'p') RENAME TO PARTITION (d = 'p')", "has the partition d=p already"),
        ("EXCHANGE PARTITION (d = 'p') WITH TABLE t", "has the partition d=p already"),
        ("PARTITION (d = 'q') CONCATENATE", "no such partition"),
        ("COMPACT 'all'", "'major', 'minor' or 'rebalance'"),
    ],
)
def test_a_change_that_would_lose_values_or_has_no_object_is_refused(engine, change, complaint):
    filled(engine)
    with pytest.raises(StatementFailed, match=complaint):
        engine.run(f"ALTER TABLE t {change}")
    assert engine.rows("SELECT * FROM t") == [(1, 300, "xyz", "p")]


def test_a_table_is_not_rewritten_without_duckdbs_own_keys(engine):
    engine.run("CREATE TABLE t (a INT PRIMARY KEY, b INT)", "duckdb")
    with pytest.raises(StatementFailed, match="DuckDB's own constraints"):
        engine.run("ALTER TABLE t CHANGE b b INT FIRST")


def test_a_renamed_external_partition_keeps_its_files(engine):
    filled(engine, "LOCATION 't'", "EXTERNAL")
    engine.run("ALTER TABLE t PARTITION (d = 'p') RENAME TO PARTITION (d = 'q')")
    assert engine.rows("SELECT a, d FROM t") == [(1, "q")]
    assert [folder.name for folder in (engine.data / "t").iterdir()] == ["d=p"]


def test_moved_partitions_make_their_views_stale(engine):
    filled(engine)
    engine.run("CREATE TABLE u LIKE t; CREATE MATERIALIZED VIEW v AS SELECT a, d FROM t")
    engine.run("ALTER TABLE t PARTITION (d = 'p') RENAME TO PARTITION (d = 'q')")
    engine.rebuild("v")
    renamed = engine.rows("SELECT * FROM v")
    engine.run("ALTER TABLE u EXCHANGE PARTITION (d = 'q') WITH TABLE t")
    engine.rebuild("v")
    exchanged = engine.rows("SELECT * FROM v")
    engine.run("DROP MATERIALIZED VIEW v")
    assert (renamed, exchanged, engine.rows("SHOW PARTITIONS t")) == ([(1, "q")], [], [])


def test_an_exchange_needs_the_right_to_take_the_sources_rows(rig):
    rig.add_user("ana", "system-user")
    rig.sql("CREATE TABLE t (n INT) PARTITIONED BY (d INT); INSERT INTO t VALUES (1, 1)")
    rig.sql("GRANT SELECT ON t TO USER ana")
    with pytest.raises(Denied, match="lacks DELETE"):
        rig.sql("CREATE TABLE u LIKE t; ALTER TABLE u EXCHANGE PARTITION (d=1) WITH TABLE t", "ana")


def test_a_new_serde_reads_the_same_files_anew(engine):
    (engine.data / "t").mkdir()
    (engine.data / "t/f").write_text('"a;b";c\n')
    engine.run("""CREATE EXTERNAL TABLE t (x STRING, y STRING) LOCATION 't';
        ALTER TABLE t SET SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'
        WITH SERDEPROPERTIES ('separatorChar' = ';')""")
    assert engine.rows("SELECT * FROM t") == [("a;b", "c")]


def test_partitions_cannot_be_left_behind_in_another_format(engine):
    filled(engine, kind="EXTERNAL")
    with pytest.raises(StatementFailed, match="partitions differ in format"):
        engine.run("ALTER TABLE t SET FILEFORMAT PARQUET")


def test_buckets_are_kept_and_follow_their_column(engine):
    filled(engine)
    engine.run("""ALTER TABLE t CLUSTERED BY (a) INTO 2 BUCKETS; ALTER TABLE t INTO 4 BUCKETS;
        ALTER TABLE t RENAME COLUMN a TO z; CREATE TABLE u LIKE t""")
    assert ("CLUSTERED BY (`z`) INTO 4 BUCKETS",) in engine.rows("SHOW CREATE TABLE u")


def test_a_struct_may_gain_fields_but_lose_no_value(engine):
    engine.run("CREATE TABLE t AS SELECT named_struct('a', 1, 'b', 'x') AS s")
    for kind in ("STRUCT<a: INT, b: INT>", "STRUCT<a: INT, c: STRING>", "STRUCT<z: INT>"):
        with pytest.raises(StatementFailed, match="A value of s does not fit"):
            engine.run(f"ALTER TABLE t CHANGE s s {kind}")
    engine.run("ALTER TABLE t CHANGE s s STRUCT<a: BIGINT, b: STRING, c: DATE>")
    assert engine.rows("SELECT s.a, s.b, s.c FROM t") == [(1, "x", None)]
