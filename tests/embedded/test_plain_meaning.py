"""What Hive loses in silence, and programs written for this warehouse rely on."""

from datetime import UTC, datetime

import pytest

from querybeat.engines.protocol import StatementFailed


def seconds(*fields):
    return int(datetime(*fields, tzinfo=UTC).timestamp())


@pytest.mark.parametrize(
    "written",
    [
        *("2020-01-01T10:00:00Z", "2027-01-31T00:30:00+01:00", "2020-01-01 10:20"),
        *("2020-01-01 23:20:30-08:00", "2020-01-01T10:00:00.25+0530", "2020-01-01 10:00:00+01"),
    ],
)
def test_a_time_in_text_is_the_instant_that_it_names(engine, written):
    moment = datetime.fromisoformat(written)
    moment = moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment
    engine.run(
        f"CREATE TABLE t (s STRING, m TIMESTAMP); INSERT INTO t SELECT '{written}', '{written}'"
    )
    ((stored, *rest),) = engine.rows(f"SELECT m, m = s, m = '{written}', hour(s) FROM t")
    assert datetime.fromisoformat(stored) == moment
    assert rest == [True, True, moment.hour]


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("CAST('10:20:30' AS TIMESTAMP)", None),
        ("to_date('10:20:30')", None),
        ("hour('9:05:00')", 9),
        ("hour('25:00:00')", None),
        ("from_utc_timestamp('2020-01-01', '+08:00')", "2020-01-01 08:00:00"),
        ("to_utc_timestamp('2020-01-01', concat('UTC+', 8))", "2019-12-31 16:00:00"),
        ("from_utc_timestamp('2020-01-01', 'europe/berlin')", "2020-01-01 01:00:00"),
        ("trunc('2020-02-29', 'mm')", "2020-02-01"),
        ("trunc('2020-02-29', 'week')", "2020-02-24"),
        ("unix_timestamp('2020-02', 'yyyy-MM')", seconds(2020, 2, 1)),
        ("unix_timestamp('1/2/99', 'MM/dd/yy')", seconds(1999, 1, 2)),
        ("unix_timestamp('2020-02-03 04:05', 'yyyy-MM-dd hh:mm')", seconds(2020, 2, 3, 4, 5)),
        ("unix_timestamp('[3/Feb/2020 +0100]', '[dd/MMM/yyyy Z]')", seconds(2020, 2, 2, 23)),
        ("unix_timestamp('10:21', 'HH:mm') - unix_timestamp('10:20', 'HH:mm')", 60),
        ("unix_timestamp('2020-02-03 430', 'yyyy-MM-dd Hmm')", seconds(2020, 2, 3, 4, 30)),
        ("unix_timestamp('202011', 'yyyyMMdd')", None),
        ("unix_timestamp('1/2/20', 'MM/dd/yyyy')", None),
        ("date_format('2020-02-29 13:00', '[u] #hh aa')", "[6] #01 PM"),
        ("TRUE = 'true'", True),
        ("TRUE = 'FALSE'", False),
        (r"CAST('1.5\r' AS DECIMAL(2,1))", "1.5"),
        ("""get_json_object('{"a.b":{"c":[3]}}', "$['a.b'].c[0]")""", "3"),
        ("""get_json_object('{"@größe":2}', '$.@größe')""", "2"),
        ("2024 year", 2024),
        ("'07' hour", "07"),
        ("120 / 60 minutes", 2),
        ("DATE '2020-01-01' + 2 weeks", "2020-01-15 00:00:00"),
    ],
)
def test_the_value_is_the_one_that_was_meant(engine, expression, value):
    assert engine.rows(f"SELECT {expression}")[0][0] == value


def test_a_partition_keeps_the_name_that_it_was_given(engine):
    engine.run("""CREATE TABLE t (n INT) PARTITIONED BY (hour STRING, m DECIMAL(5,2), c CHAR(3));
        INSERT INTO t VALUES (1, '07', 1.5, 'a');
        INSERT OVERWRITE TABLE t PARTITION (hour = 07, m = 1.5, c = 'a') VALUES (2)""")
    assert [name for (name,) in engine.rows("SHOW PARTITIONS t")] == ["hour=07/m=1.50/c=a"]


def test_is_null_finds_the_default_partition(engine):
    engine.run("""CREATE TABLE t (n INT) PARTITIONED BY (d STRING);
        INSERT INTO t VALUES (1, NULL), (2, 'a')""")
    assert [n for (n,) in engine.rows("SELECT n FROM t WHERE d IS NULL")] == [1]
    engine.run("DELETE FROM t WHERE d IS NULL")
    assert [n for (n,) in engine.rows("SELECT n FROM t")] == [2]


def test_a_table_like_another_has_its_not_null_and_default(engine):
    engine.run("""CREATE TABLE t (a INT NOT NULL, b INT DEFAULT 5); CREATE TABLE u LIKE t;
        INSERT INTO u (a) VALUES (1)""")
    assert engine.rows("SELECT b FROM u")[0][0] == 5
    with pytest.raises(StatementFailed, match="NOT NULL"):
        engine.run("INSERT INTO u VALUES (NULL, 1)")


def test_a_subquerys_grouping_id_is_a_column_like_any_other(engine):
    counts = engine.rows("""SELECT grouping__id, count(*)
        FROM (SELECT n, GROUPING__ID FROM (SELECT explode(array(1, 2)) n) s GROUP BY n WITH CUBE) c
        JOIN (SELECT 0 AS least) l ON c.grouping__id >= l.least GROUP BY grouping__id""")
    assert sorted(map(tuple, counts)) == [(0, 2), (1, 1)]


def test_loading_an_empty_file_adds_no_row(engine):
    file = engine.data / "export"
    file.write_text("")
    engine.run("CREATE TABLE t (m DECIMAL(1,1))")
    loaded = engine.run(f"LOAD DATA INPATH '{file}' INTO TABLE t")
    assert "is empty" in loaded.notices[0]
    assert not file.exists()
    file.write_text(".1\n1e-1\n")
    engine.run(f"LOAD DATA INPATH '{file}' INTO TABLE t")
    assert [m for (m,) in engine.rows("SELECT m FROM t")] == ["0.1", "0.1"]
