"""What files mean. Unless a test says otherwise, the rows are those that Apache Hive 4.0.1 gave."""

import io
import re
from decimal import Decimal
from pathlib import Path

import pyarrow
import pyarrow.orc
import pyarrow.parquet
import pytest

from querybeat.errors import QuerybeatError

WRITTEN = Path(__file__).parent / "written_by_hive"
CSV = "ROW FORMAT DELIMITED FIELDS TERMINATED BY ','"
NESTED = "COLLECTION ITEMS TERMINATED BY '|' MAP KEYS TERMINATED BY ':'"
OPEN_CSV = "ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'"
JSON = "ROW FORMAT SERDE 'org.apache.hive.hcatalog.data.JsonSerDe' STORED AS TEXTFILE"
FORMATS = {
    "orc": "STORED AS ORC",
    "parquet": "STORED AS PARQUETFILE",
    "json": "STORED AS JSONFILE",
    "text": rf"{CSV} ESCAPED BY '\\'",
}
EVERY_TYPE = """(n INT, y TINYINT, big BIGINT, f FLOAT, d DOUBLE, m DECIMAL(20, 4), b BOOLEAN,
    s STRING, c CHAR(5), v VARCHAR(4), x BINARY, day DATE, t TIMESTAMP, a ARRAY<STRING>,
    p MAP<STRING, INT>, r STRUCT<i: INT, t: TIMESTAMP, l: ARRAY<DECIMAL(4, 1)>>)"""
EVERY_COLUMN = "SELECT n, y, big, f, d, m, b, s, CAST(c AS STRING), v, x, day, t, a, p, r FROM t"
ROWS = (
    (
        *(1, -2, 9007199254740993, 1.5, 12300000.0, "1234567890123456.0125", True, 'Malmö, "x"'),
        *("ab", "abc", "bytes", "2027-01-04", "2027-07-04 03:04:05.123456", '["a",null]'),
        *('{"k":1}', '{"i":1,"t":"1969-12-31 23:59:58.5","l":[1.5]}'),
    ),
    (2, *[None] * 10, "9999-12-31", "9999-12-31 23:59:59", None, None, None),
)


def parquet(**columns):
    pyarrow.parquet.write_table(pyarrow.table(columns), file := io.BytesIO())
    return file.getvalue()


def orc(**columns):
    pyarrow.orc.write_table(pyarrow.table(columns), file := io.BytesIO())
    return file.getvalue()


def having(key, value):
    return f"TBLPROPERTIES ('{key}' = \"{value}\")"


@pytest.mark.parametrize("name", FORMATS)
def test_what_hive_wrote_is_read_and_written_back(table_on, name):
    rig = table_on(f"{EVERY_TYPE} {FORMATS[name]}", (WRITTEN / f"hive.{name}").read_bytes())
    result = rig.sql(EVERY_COLUMN)
    assert (result.rows, result.notices) == (ROWS, ())
    rig.sql("INSERT OVERWRITE TABLE t SELECT * FROM t")
    assert rig.sql(EVERY_COLUMN).rows == ROWS
    if name == "json":
        (file,) = (rig.home.data / "t").iterdir()
        assert file.read_bytes() == (WRITTEN / "hive.json").read_bytes()


def test_a_timestamp_is_shown_in_the_zone_that_hive_wrote_it_in(table_on):
    in_paris = (WRITTEN / "hive.parquet").read_bytes().replace(b"\x03UTC", b"\x03CET")
    rig = table_on("(n INT, t TIMESTAMP) STORED AS PARQUET", in_paris)
    assert rig.rows("SELECT t FROM t WHERE n = 1") == [("2027-07-04 05:04:05.123456",)]


@pytest.mark.parametrize("name", ["orc", "parquet"])
def test_hives_dates_before_1582_are_julian(table_on, name):
    rig = table_on(
        f"(day DATE, t TIMESTAMP) {FORMATS[name]}", (WRITTEN / f"julian.{name}").read_bytes()
    )
    assert rig.rows("SELECT * FROM t") == [
        ("0001-01-01", "0001-01-01 00:00:00"),
        ("1500-03-01", "1000-02-28 12:00:00"),
        ("1582-10-15", "1582-10-04 23:00:00"),
    ]


# Each has a definition, the files, the rows, and a pattern for each notice.
CASES = {
    "quotes": (
        f"(s STRING, n STRING) {OPEN_CSV}",
        ['"a,b",1\n"q""r",2\n"q\\"r",3\n3, "x,y"\n4,C:\\d\\\n5,\n'],
        [("a,b", "1"), ('q"r', "2"), ('q"r', "3"), ("3", "x,y"), ("4", "C:d"), ("5", "")],
        ["1 line.* lost an escape.*f0, line 5.*escapeChar"],
    ),
    "the last takes the rest": (
        f"(n INT, s STRING) {CSV} {having('serialization.last.column.takes.rest', 'true')}",
        ["1,a,b,,c\n3,\\N\n4,\\N,x\n"],
        [(1, "a,b,,c"), (3, None), (4, "\\N,x")],
        [],
    ),
    "misfits": (
        f"(n INT, m DECIMAL(5, 2)) {CSV} {having('skip.header.line.count', 1)}",
        ["n,m\n1,1.005\n,\\N\n", "n,m\n2,1234.5\n1e3,1\nx\n3,4,5\n"],
        [(1, "1.01"), (None, None), (2, None), (None, "1.00"), (None, None), (3, "4.00")],
        [
            "1 line.* fewer than 2.*f1, line 4",
            "1 line.* more than 2.*f1, line 5",
            "2 value.* of n do not fit int.*f1, line 3",
            "1 value.* of m .*f1, line 2",
        ],
    ),
    "nested misfits": (
        f"(a ARRAY<INT>, m MAP<STRING, INT>) {CSV} {NESTED}",
        [",\n1|x|3,a:1|a:2|b|c:z\n"],
        [("[]", "{}"), ("[1,null,3]", '{"a":1,"b":null,"c":null}')],
        ["of a .*line 2", "of m .*line 2"],
    ),
    "escapes within nested values": (
        rf"(a ARRAY<STRING>, m MAP<STRING, INT>) {CSV} ESCAPED BY '\\' {NESTED}",
        ["x\\|y|z:z,a\\:b:1|c\n\\N|q,\n"],
        [('["x|y","z:z"]', '{"a:b":1,"c":null}'), ('[null,"q"]', "{}")],
        [],
    ),
    "not UTF-8": (
        "(s STRING)",
        ["\ufffd\n".encode() + b"Malm\xf6\n"],
        [("\ufffd",), ("Malm\ufffd",)],
        ["1 line.* not UTF-8.*f0, line 2.*serialization.encoding"],
    ),
    "timestamp formats": (
        "(t TIMESTAMP) "
        + having("timestamp.formats", r"millis,yyyy-MM-dd'T'HH:mm:ssXXX,MMM d\\, yyyy"),
        ["1800000000123\n2027-01-04T03:04:05+02:00\nJan 4, 2027\n2027-1-4 3:4:5\nbad\n"],
        [
            *[("2027-01-15 08:00:00.123",), ("2027-01-04 01:04:05",), ("2027-01-04 00:00:00",)],
            *[("2027-01-04 03:04:05",), (None,)],
        ],
        ["of t .*line 5.*timestamp.formats"],
    ),
    "JSON": (
        f"(n INT, s STRING, b BOOLEAN) {JSON}",
        ['\ufeff{"N":"2","s":{"a":[1.5,"é"]},"b":1,"z":0}\r\n{"n":1e3,"s":true},\n{"_col0":1.9}'],
        [(2, '{"a":[1.5,"é"]}', True), (1000, "true", None), (1, None, None)],
        [],
    ),
    "JSON with blank lines": (
        f"(n INT) {JSON} {having('text.null.empty.line', 'true')}",
        ['{"n":1}\n\n{"m":2}\n'],
        [(1,), (None,), (None,)],
        ["no key that names a column.*line 3"],
    ),
    "Parquet of two types, with unmarked text": (
        "(s STRING, n BIGINT) STORED AS PARQUET",
        [parquet(s=["Malmö".encode()], n=[2**53 + 1]), parquet(N=[3.0, 1.7], s=["é", "x"])],
        [("Malmö", 2**53 + 1), ("é", 3), ("x", None)],
        ["1 value.* of n .*f1, row 2"],
    ),
    "Parquet by name": (
        "(a INT, s STRUCT<y: STRING, x: INT, z: INT>, n INT) STORED AS PARQUET",
        [parquet(s=[{"X": 1, "y": b"b"}], n=[Decimal("1.5")])],
        [(None, '{"y":"b","x":1,"z":null}', None)],
        ["lack the column.* a,.*f0", "of n .*row 1"],
    ),
    "Parquet by position": (
        "(a INT, b STRUCT<p: INT>) STORED AS PARQUET "
        + having("parquet.column.index.access", True),
        [parquet(b=[1], y=[{"x": 2}])],
        [(1, '{"p":2}')],
        [],
    ),
    "ORC by position": (
        "(n INT, d BIGINT, s STRING) STORED AS ORC",
        [orc(d=[2**40], n=[1.7], s=[12300000.0])],
        [(None, 1, "1.23E7")],
        ["another order.*orc.force.positional.evolution", "of n .*f0, row 1"],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_hives_rows_come_with_notices_of_damage(table_on, name):
    definition, files, rows, patterns = CASES[name]
    result = table_on(definition, *files).sql("SELECT * FROM t")
    assert list(result.rows) == rows
    assert len(result.notices) == len(patterns), result.notices
    for pattern, notice in zip(patterns, result.notices, strict=True):
        assert re.search(pattern, notice)


@pytest.mark.parametrize(
    ("definition", "content", "rows"),
    [
        (
            f"(s STRING) {OPEN_CSV} {having('escapeChar', chr(92) + chr(34))}",
            '"C:\\d\\"',
            "C:\\d\\",
        ),
        (f"(s STRING) {OPEN_CSV}", '"two\r\nlines"\r\n', "two\nlines"),
        (f"(m DECIMAL(20, 4)) {JSON}", '{"m":1234567890123456.0125}\n\n', "1234567890123456.0125"),
        (f"(n INT) {JSON}", '{"n":3000000000}', None),
        (
            f"(a STRING) STORED AS ORC {having('orc.force.positional.evolution', False)}",
            orc(b=["B"], a=["A"]),
            "A",
        ),
    ],
    ids=["no escape", "a cell with two lines", "exact decimal", "no wrapping", "ORC by name"],
)
def test_where_hive_would_garble_a_value_it_is_kept_or_null(table_on, definition, content, rows):
    assert table_on(definition, content).rows("SELECT * FROM t") == [(rows,)]


@pytest.mark.parametrize("damaged", ['2,"C:\\data\\"', '2,"open'])
@pytest.mark.parametrize("others", ['{0},"x"', "{0},x"])
def test_a_stray_quote_never_swallows_the_rows_after_it(table_on, damaged, others):
    lines = [damaged if number == 2 else others.format(number) for number in range(1, 1001)]
    rig = table_on(f"(n INT, s STRING) {OPEN_CSV}", "\n".join(lines))
    with pytest.raises(QuerybeatError, match="t/f0, line 2: a quote is not closed"):
        rig.sql("SELECT count(*) FROM t")


def test_two_stray_quotes_that_pair_up_are_told_of(table_on):
    rig = table_on(f"(n INT, s STRING) {OPEN_CSV}", '1,a\n2,"open\n3,b\n4,12"\n')
    (notice,) = rig.sql("SELECT count(*) FROM t").notices
    assert re.search("several lines.*f0, line 2", notice)


@pytest.mark.parametrize(
    ("storage", "content", "error"),
    [
        (JSON, '{"n":1}\n{"n":2} {"n":3}\n', "f0, line 2: it is not JSON at column 9"),
        (JSON, '[{"n":1}]', "line 1: it is not an object.*jq"),
        (JSON, '{"n":[1]}', "line 1: 'n' holds an array"),
        (f"{JSON} {having('text.ignore.extra.fields', False)}", '{"z":1}', "no field 'z'"),
        ("STORED AS PARQUET", parquet(n=[1])[:-9], "f0: it is not a whole Parquet file"),
        ("STORED AS ORC", orc(n=[1])[:-9], "f0 as ORC"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_is_named(table_on, storage, content, error):
    with pytest.raises(QuerybeatError, match=error):
        table_on(f"(n INT) {storage}", content).sql("SELECT * FROM t")


def test_a_spreadsheets_unicode_text_needs_its_encoding_named(table_on):
    rig = table_on("(s STRING)", "Malmö\r\n".encode("utf-16"))
    assert "serialization.encoding" in rig.sql("SELECT * FROM t").notices[0]
    rig.sql(f"ALTER TABLE t SET {having('serialization.encoding', 'UTF-16')}")
    result = rig.sql("SELECT * FROM t")
    assert (result.rows, result.notices) == ((("Malmö",),), ())


def test_a_header_in_another_order_is_told_of(table_on):
    definition = f"(a STRING, b STRING) {OPEN_CSV} {having('skip.header.line.count', 1)}"
    (notice,) = table_on(definition, "a,b\n", '"B","A"\n').sql("SELECT a FROM t").notices
    assert re.search("1 file.* header.*f1, line 1", notice)


def test_a_notice_is_only_about_the_columns_that_are_used(table_on):
    assert table_on(f"(n INT, m INT) {CSV}", "1,x\n").sql("SELECT n FROM t").notices == ()


def test_a_char_loses_its_padding_when_it_is_loaded(table_on):
    rig = table_on("(c CHAR(5))", "ab\nab \n")
    rig.sql("CREATE TABLE chars (c CHAR(5)); LOAD DATA INPATH 't' INTO TABLE chars")
    assert rig.rows("SELECT count(*), count(DISTINCT c), max(length(c)) FROM chars") == [(2, 1, 2)]
    assert not list((rig.home.data / "t").iterdir())


def test_every_property_is_in_the_statement_that_makes_the_table_again(table_on):
    given = having("timestamp.formats", "dd'T'MM yyyy").replace("TBL", "WITH SERDE")
    rig = table_on(
        f"(t TIMESTAMP) {JSON.replace('STORED', given + ' STORED')}", '{"t":"04T01 2027"}'
    )
    statement = "\n".join(line for (line,) in rig.rows("SHOW CREATE TABLE t"))
    rig.sql(f"DROP TABLE t; {statement}")
    assert rig.rows("SELECT * FROM t") == [("2027-01-04 00:00:00",)]
    rig.sql("ALTER TABLE t UNSET TBLPROPERTIES ('timestamp.formats')")
    assert rig.rows("SELECT * FROM t") == [(None,)]


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("discover.partitions", "true"),
        ("partition.retention.period", "7d"),
        ("textinputformat.record.delimiter", "|"),
        ("orc.encrypt", "pii:n"),
        ("timestamp.formats", "yyyy[-MM]"),
        ("immutable", "yes"),
    ],
)
def test_a_property_that_cannot_take_effect_is_refused_by_name(table_on, key, value):
    definition = "(n INT) PARTITIONED BY (day INT)"
    with pytest.raises(QuerybeatError, match=f"'{key}'"):
        table_on(f"{definition} {having(key, value)}")
    with pytest.raises(QuerybeatError, match=f"'{key}'"):
        table_on(definition).sql(f"ALTER TABLE t SET {having(key, value)}")


def test_a_property_that_only_tunes_hive_gets_a_notice(shared_rig):
    properties = "'orc.stripe.size' = '1', 'transactional' = 'true', 'team' = 'ops'"
    (notice,) = shared_rig.sql(f"CREATE TABLE tuned (n INT) TBLPROPERTIES ({properties})").notices
    assert "'orc.stripe.size' has no effect" in notice


@pytest.mark.parametrize("kind", ["EXTERNAL", "MANAGED"])
def test_an_immutable_partition_takes_one_insert(shared_rig, kind):
    rig, insert = shared_rig, f"INSERT INTO once_{kind} PARTITION"
    rig.sql(f"""CREATE {kind} TABLE once_{kind} (n INT) PARTITIONED BY (day INT)
        {having("immutable", "true")}; {insert} (day = 1) VALUES (1); {insert} (day = 2) VALUES (2);
        INSERT OVERWRITE TABLE once_{kind} PARTITION (day = 2) VALUES (3)""")
    for again in ("(day = 1) VALUES (4)", "(day) VALUES (4, 3)"):
        with pytest.raises(QuerybeatError, match="immutable"):
            rig.sql(f"{insert} {again}")
    assert rig.rows(f"SELECT n FROM once_{kind} ORDER BY n") == [(1,), (3,)]
